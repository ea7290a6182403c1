#include "base/space/read/reader.h"

#include <string.h>

#include "base/expr/type.h"
#include "base/util/suggest.h"

ktune_status kt_read_arg_name(kt_reader *r, size_t *out, const char *name, kt_place place)
{
    const kt_arg *arg = kt_space_find_arg(r->space, name);
    if (!arg)
        return kt_fail_unknown(r->err, place, KT_NEAREST(name, r->space->args, r->space->arg_count),
                               "'%s' is not in 'args'", name);
    *out = (size_t)(arg - r->space->args);
    return KTUNE_OK;
}

ktune_status kt_read_arg_names(kt_reader *r, size_t **out, size_t *count, const kt_node *node)
{
    const kt_node *items = kt_node_as_list(node, count);
    if (*count > KT_MAX_ARGS)
        return kt_fail_at(r->err, node->place, "'%s' has over %d names", node->key, KT_MAX_ARGS);
    KT_TRY(KT_NEW(*out, *count, r->arena, r->err));
    for (size_t i = 0; i < *count; i++) {
        const char *name;
        KT_TRY(kt_read_text(r, &name, &items[i]));
        KT_TRY(kt_read_arg_name(r, &(*out)[i], name, items[i].place));
    }
    return KTUNE_OK;
}

/* Buffers are filled in the order of `args`, so a fill can read only those above its own. */
static ktune_status check_fill_arg(kt_reader *r, bool *takes_buffer, size_t index, size_t filled,
                                   kt_place place)
{
    const kt_arg *arg = &r->space->args[index];
    *takes_buffer |= index == filled;
    for (size_t i = 0; i < arg->member_count; i++)
        KT_TRY(check_fill_arg(r, takes_buffer, arg->members[i], filled, place));
    if (!kt_arg_is_buffer(arg) || index == filled || (index < filled && arg->role == KT_ROLE_IN))
        return KTUNE_OK;
    return kt_fail_at(r->err, place,
                      "a fill can take '%s' only if that is an 'in' buffer above '%s'", arg->name,
                      r->space->args[filled].name);
}

static ktune_status read_kernel_fill(kt_reader *r, kt_fill *out, const kt_node *node, size_t filled)
{
    out->kind = KT_FILL_KERNEL;
    KT_TRY(kt_read_step(r, &out->step, node));
    bool takes_buffer = false;
    for (size_t i = 0; i < out->step.arg_count; i++)
        KT_TRY(check_fill_arg(r, &takes_buffer, out->step.args[i], filled, node->place));
    if (!takes_buffer)
        return kt_fail_at(r->err, node->place, "this step must take '%s', which it fills",
                          r->space->args[filled].name);
    return KTUNE_OK;
}

static ktune_status read_map_fill(kt_reader *r, kt_fill *out, const kt_node *map, size_t arg)
{
    const kt_node *step = kt_node_find(map, "kernel");
    if (step) /* `{kernel: STEP}`, or the step itself */
        return read_kernel_fill(r, out, map->count == 1 ? step : map, arg);
    const kt_node *ends;
    KT_TRY(kt_read_map(r, map, "a fill", KT_LIST("uniform", "kernel")));
    KT_TRY(kt_read_required(r, &ends, map, "uniform", "this fill"));
    if (ends->kind != KT_NODE_LIST || ends->count != 2)
        return kt_fail_at(r->err, ends->place, "'uniform' must be [low, high]");
    out->kind = KT_FILL_UNIFORM;
    KT_TRY(kt_read_formula(r, &out->low, &ends->items[0]));
    return kt_read_formula(r, &out->high, &ends->items[1]);
}

ktune_status kt_read_fill(kt_reader *r, kt_fill *out, const kt_node *node, size_t arg)
{
    const kt_role role = r->space->args[arg].role;
    const char *text;
    if (!node)
        return KTUNE_OK;
    if (role != KT_ROLE_IN && role != KT_ROLE_INOUT)
        return kt_fail_at(r->err, node->place, "only 'in' and 'inout' buffers take a fill");
    if (node->kind == KT_NODE_MAP)
        return read_map_fill(r, out, node, arg);
    KT_TRY(kt_read_text(r, &text, node));
    if (kt_streq(text, "random") || kt_streq(text, "iota")) {
        out->kind = kt_streq(text, "iota") ? KT_FILL_IOTA : KT_FILL_RANDOM;
        return KTUNE_OK;
    }
    if (strchr(text, '{')) {
        out->kind = KT_FILL_NAMED;
        return kt_read_template(r, &out->name, node);
    }
    out->kind = KT_FILL_NUMBER;
    const ktune_status status = kt_read_formula(r, &out->low, node);
    if (status == KTUNE_ERROR_INVALID && text[kt_name_length(text)] == '\0') {
        kt_error_set(r->err, status, node->place, "unknown fill '%s'", text);
        kt_suggest(r->err, text, KT_LIST("random", "iota", "a number"));
    }
    return status;
}

static ktune_status read_scalar(kt_reader *r, kt_arg *arg, const kt_node *map)
{
    bool used[KT_SLOT_COUNT] = {0};
    const kt_node *role = kt_node_find(map, "role");
    KT_TRY(kt_read_map(r, map, "a scalar", KT_LIST("type", "value", "role")));
    if (role)
        KT_TRY(kt_read_choice(r, &(size_t){0}, role, KT_LIST("in")));
    KT_TRY(kt_read_formula(r, &arg->value, kt_node_find(map, "value")));
    kt_expr_mark_slots(arg->value.tree, used);
    arg->is_test_data = role || !memchr(used, true, sizeof used);
    return KTUNE_OK;
}

static ktune_status read_role(kt_reader *r, kt_arg *arg, const kt_node *map)
{
    const kt_node *symbol = kt_node_find(map, "symbol");
    const kt_node *role = kt_node_find(map, "role");
    size_t choice = 0;
    if (!symbol)
        KT_TRY(kt_read_required(r, &role, map, "role", "a buffer"));
    KT_TRY(kt_read_choice(r, &choice, role, KT_LIST("in", "out", "inout", "scratch", "state")));
    arg->role = (kt_role)(KT_ROLE_IN + choice);
    if (symbol && arg->role != KT_ROLE_IN)
        return kt_fail_at(r->err, symbol->key_place, "only an 'in' buffer can fill a symbol");
    return kt_read_template(r, &arg->symbol, symbol);
}

static ktune_status read_file(kt_reader *r, kt_arg *arg, const kt_node *map, const kt_node *file)
{
    if (arg->role != KT_ROLE_IN && arg->role != KT_ROLE_INOUT)
        return kt_fail_at(r->err, file->key_place,
                          "only 'in' and 'inout' buffers take a file; the right contents of an "
                          "output go in 'expect' under 'verify'");
    if (kt_node_find(map, "fill"))
        return kt_fail_at(r->err, file->key_place, "a buffer takes 'fill' or 'file', not both");
    arg->fill.kind = KT_FILL_FILE;
    KT_TRY(kt_read_template(r, &arg->fill.name, file));
    if (arg->count.tree)
        return kt_read_files(r, NULL, map, file, KT_DATA_INPUT);
    const kt_node length = {.text = kt_arena_printf(r->arena, "len(%s)", arg->name),
                            .place = file->place};
    KT_TRY(KT_GOT(length.text, r->err));
    return kt_read_formula(r, &arg->count, &length);
}

static ktune_status read_buffer(kt_reader *r, kt_arg *arg, const kt_node *map)
{
    const kt_node *count = kt_node_find(map, "count");
    const kt_node *file = kt_node_find(map, "file");
    KT_TRY(kt_read_map(r, map, "an argument",
                       KT_LIST("type", "value", "count", "role", "fill", "file", "symbol", "align",
                               "when", "struct", "tensor_map", "texture")));
    if (!file)
        KT_TRY(kt_read_required(r, &count, map, "count", "an argument with no 'value' or 'file'"));
    KT_TRY(read_role(r, arg, map));
    KT_TRY(kt_read_formula(r, &arg->count, count));
    KT_TRY(kt_read_formula(r, &arg->align, kt_node_find(map, "align")));
    KT_TRY(kt_read_formula(r, &arg->when, kt_node_find(map, "when")));
    return file ? read_file(r, arg, map, file) : KTUNE_OK;
}

static ktune_status read_arg(kt_reader *r, kt_arg *arg, const kt_node *entry)
{
    const kt_node *type;
    *arg = (kt_arg){.name = entry->key, .place = entry->key_place};
    KT_TRY(kt_read_check_name(r, entry));
    if (kt_node_find(entry, "tensor_map") || kt_node_find(entry, "texture")) {
        arg->role = kt_node_find(entry, "texture") ? KT_ROLE_TEXTURE : KT_ROLE_TENSOR_MAP;
        return KTUNE_OK;
    }
    if (kt_node_find(entry, "struct")) {
        arg->role = KT_ROLE_STRUCT;
        return kt_read_map(r, entry, "a struct", KT_LIST("struct"));
    }
    KT_TRY(kt_node_find(entry, "value") ? read_scalar(r, arg, entry) : read_buffer(r, arg, entry));
    KT_TRY(kt_read_required(r, &type, entry, "type", "an argument"));
    KT_TRY(kt_read_template(r, &arg->type, type));
    if (arg->type.count == 1)
        KT_TRY(kt_type_parse(&(kt_type){0}, type->text, type->place, r->err));
    return KTUNE_OK;
}

static ktune_status read_members(kt_reader *r, kt_arg *arg, const kt_node *list)
{
    if (!list)
        return KTUNE_OK;
    KT_TRY(kt_read_arg_names(r, &arg->members, &arg->member_count, list));
    if (arg->member_count == 0)
        return kt_fail_at(r->err, list->place, "a struct needs a member");
    for (size_t i = 0; i < arg->member_count; i++) {
        const kt_arg *member = &r->space->args[arg->members[i]];
        if (member->descriptor)
            return kt_fail_at(r->err, list->place,
                              "a struct cannot hold '%s'; pass it as an argument of its own",
                              member->name);
        if (member->role == KT_ROLE_STRUCT)
            return kt_fail_at(r->err, list->place,
                              "'%s' is a struct within a struct; list its members instead",
                              member->name);
    }
    return KTUNE_OK;
}

ktune_status kt_read_args(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *section;
    KT_TRY(kt_read_section(r, &section, "args", KT_MAX_ARGS));
    KT_TRY(KT_NEW(space->args, section->count, r->arena, r->err));
    space->arg_count = section->count;
    for (size_t i = 0; i < section->count; i++)
        KT_TRY(read_arg(r, &space->args[i], &section->items[i]));
    /* Descriptors, structs and fills name other args, so they come once all are known. */
    for (size_t i = 0; i < section->count; i++)
        if (space->args[i].role == KT_ROLE_TENSOR_MAP || space->args[i].role == KT_ROLE_TEXTURE)
            KT_TRY(kt_read_descriptor(r, &space->args[i], &section->items[i]));
    for (size_t i = 0; i < section->count; i++)
        KT_TRY(read_members(r, &space->args[i], kt_node_find(&section->items[i], "struct")));
    for (size_t i = 0; i < section->count; i++)
        KT_TRY(kt_read_fill(r, &space->args[i].fill, kt_node_find(&section->items[i], "fill"), i));
    return KTUNE_OK;
}
