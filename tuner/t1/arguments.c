/* A T1 file's `Arguments`. */
#include "tuner/t1/translator.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/expr/type.h"

/* Both tuners pass what cudaMalloc() gave, and kernels count on that for their wide loads. */
#define BUFFER_ALIGNMENT "256"

typedef struct argument {
    const kt_node *entry;
    kt_node out;
    kt_type type;
    int64_t width; /* elements of `type` in one of the file's: 4 for float4 */
} argument;

static bool find_type(argument *a, const char *name)
{
    static const char *const names[] = {
        [KT_I8] = "int8",  [KT_I16] = "int16",  [KT_I32] = "int32",  [KT_I64] = "int64",
        [KT_U8] = "uint8", [KT_U16] = "uint16", [KT_U32] = "uint32", [KT_U64] = "uint64",
        [KT_F16] = "half", [KT_F32] = "float",  [KT_F64] = "double"};
    for (size_t type = 0; type < KT_COUNT(names); type++) {
        if (!names[type] || strncasecmp(name, names[type], strlen(names[type])) != 0)
            continue;
        const char *suffix = name + strlen(names[type]);
        char *end;
        a->type = (kt_type)type;
        a->width = *suffix ? strtol(suffix, &end, 10) : 1;
        if (!*suffix || (kt_type_is_float(a->type) && !*end && a->width > 1 && a->width <= 16))
            return true;
    }
    if (!kt_type_find(&a->type, kt_streq(name, "bool") ? "u8" : name))
        return false;
    a->width = kt_type_width(a->type);
    a->type = kt_type_component(a->type);
    return true;
}

static ktune_status read_type(kt_translator *t, argument *a)
{
    const kt_node *type;
    const kt_node *size;
    kt_value bytes;
    KT_TRY(kt_t1_required(t, &type, a->entry, "Type", KT_NODE_TEXT));
    if (kt_t1_is(a->entry, "Type", "custom")) {
        KT_TRY(kt_t1_required(t, &size, a->entry, "TypeSize", KT_NODE_TEXT));
        KT_TRY(kt_value_parse(&bytes, size->text, size->place, t->err));
        a->type = KT_U8;
        if (!kt_value_to_int(&a->width, &bytes) || a->width < 1)
            return kt_fail_at(t->err, size->place, "'TypeSize' must be a number of bytes");
    } else if (!find_type(a, type->text)) {
        return kt_fail_at(t->err, type->place,
                          "unknown Type '%s'; there are int32, uint8, float, double2 and the like",
                          type->text);
    }
    return kt_t1_add_text(t, &a->out, "type", kt_type_name(a->type), type->place);
}

static ktune_status read_count(kt_translator *t, const char **out, const argument *a)
{
    const kt_node *size;
    KT_TRY(kt_t1_required(t, &size, a->entry, "Size", KT_NODE_TEXT));
    KT_TRY(kt_t1_size(t, out, size));
    if (a->width > 1)
        *out = kt_arena_printf(t->arena, "(%s) * %lld", *out, (long long)a->width);
    return KT_GOT(*out, t->err);
}

/* `FillValue`, which is 0 if it is left out. */
static ktune_status add_fill_value(kt_translator *t, kt_node *parent, const char *key,
                                   const argument *a)
{
    const kt_node *value = kt_t1_find(a->entry, "FillValue");
    const char *text = "0";
    if (value)
        KT_TRY(kt_t1_expression(t, &text, value));
    return kt_t1_add_text(t, parent, key, text, value ? value->place : a->entry->place);
}

/* From 0 up to `FillValue`, as KTT draws. Values of one sign keep sums easy to compare. */
static ktune_status add_random_fill(kt_translator *t, argument *a)
{
    const kt_node *bound = kt_t1_find(a->entry, "FillValue");
    kt_node fill = kt_node_at(KT_NODE_MAP, "fill", a->entry->place);
    kt_node ends = kt_node_at(KT_NODE_LIST, "uniform", a->entry->place);
    kt_value value = kt_int(0);
    if (bound && bound->text)
        KT_TRY(kt_value_parse(&value, bound->text, bound->place, t->err));
    if (value.kind != KT_STRING && kt_as_float(&value) <= 0)
        return kt_t1_add_text(t, &a->out, "fill", "random", fill.place);
    KT_TRY(kt_t1_add_text(t, &ends, NULL, "0", ends.place));
    KT_TRY(add_fill_value(t, &ends, NULL, a));
    KT_TRY(kt_t1_add(t, &fill, ends));
    return kt_t1_add(t, &a->out, fill);
}

static ktune_status add_fill(kt_translator *t, argument *a)
{
    const kt_node *kind;
    const kt_node *source;
    KT_TRY(kt_t1_optional(t, &kind, a->entry, "FillType", KT_NODE_TEXT));
    if (!kind || kt_t1_is(a->entry, "FillType", "Constant"))
        return add_fill_value(t, &a->out, "fill", a);
    if (kt_t1_is(a->entry, "FillType", "Random"))
        return add_random_fill(t, a);
    const bool is_file = kt_t1_is(a->entry, "FillType", "BinaryRaw");
    if (!is_file && !kt_t1_is(a->entry, "FillType", "Generator"))
        return kt_fail_at(t->err, kind->place,
                          "FillType '%s' is not supported; use Constant, Random, Generator or "
                          "BinaryRaw",
                          kind->text);
    KT_TRY(kt_t1_required(t, &source, a->entry, "DataSource", KT_NODE_TEXT));
    if (is_file)
        return kt_t1_add_text(t, &a->out, "file", source->text, source->place);
    if (kt_streq(source->text, "i"))
        return kt_t1_add_text(t, &a->out, "fill", "iota", source->place);
    return kt_t1_generator(t, &a->out, "fill", &a->out, source);
}

static ktune_status read_buffer(kt_translator *t, argument *a)
{
    const kt_place place = a->entry->place;
    const kt_node *size = kt_t1_find(a->entry, "Size");
    const bool is_symbol =
        kt_t1_is(a->entry, "MemoryType", "Symbol") || kt_t1_is(a->entry, "MemType", "Constant");
    const char *count = "1";
    if (size || !(is_symbol || kt_t1_is(a->entry, "FillType", "BinaryRaw")))
        KT_TRY(read_count(t, &count, a));
    if (size || !kt_t1_is(a->entry, "FillType", "BinaryRaw"))
        KT_TRY(kt_t1_add_text(t, &a->out, "count", count, size ? size->place : place));
    if (is_symbol) {
        const kt_node *name;
        KT_TRY(kt_t1_required(t, &name, a->entry, "Name", KT_NODE_TEXT));
        KT_TRY(kt_t1_add_text(t, &a->out, "symbol", name->text, name->place));
    }
    /* Both tuners fill their outputs too, and a kernel may add to them or leave parts alone. */
    const bool is_written = kt_t1_is(a->entry, "Output", "1") ||
                            kt_t1_is(a->entry, "Output", "true") ||
                            !kt_t1_is(a->entry, "AccessType", "ReadOnly");
    KT_TRY(kt_t1_add_text(t, &a->out, "role", is_written && !is_symbol ? "inout" : "in", place));
    KT_TRY(kt_t1_add_text(t, &a->out, "align", BUFFER_ALIGNMENT, place));
    return add_fill(t, a);
}

static ktune_status read_scalar(kt_translator *t, argument *a)
{
    const kt_node *kind = kt_t1_find(a->entry, "FillType");
    if (a->width > 1)
        return kt_fail_at(t->err, a->entry->place,
                          "'%s' is a scalar of several parts, which needs a 'struct' in a space of "
                          "ktune's own",
                          a->out.key);
    if (kind && !kt_t1_is(a->entry, "FillType", "Constant"))
        KT_TRY(kt_t1_note(t, kind->place, "the scalar '%s' is just its FillValue", a->out.key));
    return add_fill_value(t, &a->out, "value", a);
}

const char *kt_t1_argument_name(kt_translator *t, const char *name)
{
    char *plain = kt_arena_printf(t->arena, "%s%s", kt_name_length(name) > 0 ? "" : "_", name);
    for (char *at = plain; at && *at != '\0'; at++)
        *at = (char)(kt_is_name_char(*at) ? *at : '_');
    return plain;
}

/* T1 passes arguments by position: a name may be missing, repeated, or any text. */
static ktune_status choose_name(kt_translator *t, argument *a, size_t position)
{
    const kt_node *name;
    KT_TRY(kt_t1_optional(t, &name, a->entry, "Name", KT_NODE_TEXT));
    const char *key = kt_t1_argument_name(t, name ? name->text : "argument");
    while (key && kt_node_find(&t->args, key))
        key = kt_arena_printf(t->arena, "%s_%zu", key, position + 1);
    a->out = kt_node_at(KT_NODE_MAP, key, a->entry->place);
    return KT_GOT(key, t->err);
}

static ktune_status add_argument(kt_translator *t, kt_node *passed, const kt_node *entry,
                                 size_t position)
{
    argument a = {.entry = entry};
    const kt_node *memory;
    KT_TRY(choose_name(t, &a, position));
    KT_TRY(read_type(t, &a));
    KT_TRY(kt_t1_required(t, &memory, entry, "MemoryType", KT_NODE_TEXT));
    KT_TRY(
        kt_t1_list_unused(t, entry,
                          KT_LIST("Name", "Type", "TypeSize", "MemoryType", "MemType", "Size",
                                  "AccessType", "Output", "FillType", "FillValue", "DataSource")));
    if (kt_t1_find(entry, "MemType") && !kt_t1_is(entry, "MemType", "Constant"))
        KT_TRY(kt_leave_out(&t->left_out, "MemType", t->arena, t->err));
    if (kt_t1_is(entry, "MemoryType", "Local")) { /* dynamic shared memory, which is no parameter */
        const char *count;
        KT_TRY(read_count(t, &count, &a));
        return kt_t1_format(t, &t->shared_bytes, "(%s) + (%s) * %u", t->shared_bytes, count,
                            kt_type_size(a.type));
    }
    const bool is_passed = !kt_t1_is(entry, "MemoryType", "Symbol");
    const bool is_scalar = kt_t1_is(entry, "MemoryType", "Scalar");
    if (is_passed && !is_scalar && !kt_t1_is(entry, "MemoryType", "Vector"))
        return kt_fail_at(t->err, memory->place,
                          "unknown MemoryType '%s'; use Scalar, Vector, Local or Symbol",
                          memory->text);
    KT_TRY(is_scalar ? read_scalar(t, &a) : read_buffer(t, &a));
    KT_TRY(kt_t1_add(t, &t->args, a.out));
    return is_passed ? kt_t1_add_text(t, passed, NULL, a.out.key, entry->place) : KTUNE_OK;
}

ktune_status kt_t1_arguments(kt_translator *t)
{
    const kt_node *list;
    KT_TRY(kt_t1_required(t, &list, t->kernel, "Arguments", KT_NODE_LIST));
    if (list->count == 0 || list->count > KT_MAX_ARGS)
        return kt_fail_at(t->err, list->place, "list the kernel's 'Arguments', at most %d",
                          KT_MAX_ARGS);
    kt_node passed = kt_node_at(KT_NODE_LIST, "args", list->place);
    t->args = kt_node_at(KT_NODE_MAP, "args", list->place);
    for (size_t i = 0; i < list->count; i++)
        KT_TRY(add_argument(t, &passed, &list->items[i], i));
    return kt_t1_add(t, &t->step, passed);
}
