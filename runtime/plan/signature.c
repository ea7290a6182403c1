#include "runtime/plan/signature.h"

#include <stdio.h>
#include <string.h>

#include "base/util/suggest.h"

/* One parameter, as it is written. */
typedef struct declaration {
    char type[64]; /* its words, separated by single spaces */
    const char *name;
    size_t stars;
    bool is_const; /* it points at const */
} declaration;

#define fail(err, ...) kt_fail(err, KTUNE_ERROR_INVALID, __VA_ARGS__)

static bool is_passed_by_caller(const kt_arg *arg)
{
    if (arg->role == KT_ROLE_SCALAR)
        return arg->is_launched && arg->is_test_data;
    return arg->is_launched && (arg->role == KT_ROLE_IN || kt_arg_is_output(arg));
}

/* The last word is the name, so each new one moves the one before it into the type. */
static void add_word(declaration *d, const char *word)
{
    if (kt_streq(word, "const")) {
        d->is_const |= d->stars == 0;
    } else if (!kt_streq(word, "restrict") && !kt_starts_with(word, "__restrict")) {
        const size_t used = strlen(d->type);
        if (d->name)
            snprintf(d->type + used, sizeof d->type - used, "%s%s", used > 0 ? " " : "", d->name);
        d->name = word;
    }
}

static ktune_status scan_declaration(declaration *out, const char *text, kt_arena *arena,
                                     ktune_error *err)
{
    const char *at = text;
    *out = (declaration){0};
    for (size_t length; *at != '\0'; at += length) {
        length = kt_name_length(at);
        if (kt_starts_with(at, "std::")) {
            length = strlen("std::");
        } else if (length > 0) {
            const char *word = kt_arena_copy(arena, at, length);
            KT_TRY(KT_GOT(word, err));
            add_word(out, word);
        } else if (*at == '*' || kt_is_space(*at)) {
            out->stars += *at == '*';
            length = 1;
        } else {
            break;
        }
    }
    if (*at != '\0' || !out->name || out->type[0] == '\0' || out->stars > 1)
        return fail(err, "expected a type and a name, as in 'float *x', but found '%s'",
                    text + strspn(text, " "));
    return KTUNE_OK;
}

static ktune_status find_arg(size_t *out, const kt_space *space, const char *name, ktune_error *err)
{
    kt_suggestion suggestion = {.typed = name};
    for (*out = 0; *out < space->arg_count; ++*out) {
        if (kt_streq(space->args[*out].name, name))
            return KTUNE_OK;
        if (is_passed_by_caller(&space->args[*out]))
            kt_suggestion_add(&suggestion, space->args[*out].name);
    }
    return kt_fail_unknown(err, KT_NOWHERE, suggestion, "there is no argument '%s'", name);
}

static ktune_status check_use(const declaration *d, const kt_arg *arg, ktune_error *err)
{
    const bool is_symbol = arg->symbol.pieces != NULL;
    if (!arg->is_launched && !is_symbol)
        return fail(err, "no step of 'launch' takes '%s', so leave it out", arg->name);
    if (arg->descriptor)
        return fail(err, "the plan makes '%s' from its buffer, so pass that instead", arg->name);
    if (arg->role == KT_ROLE_STRUCT)
        return d->stars == 0 ? KTUNE_OK : fail(err, "'%s' is a struct, not a pointer", arg->name);
    if (!is_passed_by_caller(arg) && !is_symbol)
        return fail(err, "the plan supplies '%s', so leave it out", arg->name);
    if ((d->stars > 0) == (arg->role == KT_ROLE_SCALAR))
        return fail(err, "'%s' is a %s", arg->name,
                    d->stars > 0 ? "scalar, not a pointer" : "buffer, so it needs a '*'");
    if (d->is_const && kt_arg_is_output(arg))
        return fail(err, "'%s' is written to, so it cannot be const", arg->name);
    return KTUNE_OK;
}

bool kt_signature_has(const kt_signature *signature, size_t arg)
{
    for (size_t i = 0; i < signature->count; i++)
        if (signature->items[i].arg == arg)
            return true;
    return false;
}

static ktune_status add_item(kt_signature *signature, kt_signature_item item, const kt_space *space,
                             ktune_error *err)
{
    if (kt_signature_has(signature, item.arg))
        return fail(err, "'%s' is given twice", space->args[item.arg].name);
    item.position = signature->position_count;
    item.is_buffer = kt_arg_is_buffer(&space->args[item.arg]);
    signature->has_symbols |= space->args[item.arg].symbol.pieces != NULL;
    signature->items[signature->count++] = item;
    return KTUNE_OK;
}

static ktune_status add_parameter(kt_signature *signature, const char *text, const kt_space *space,
                                  kt_arena *arena, ktune_error *err)
{
    declaration d;
    KT_TRY(scan_declaration(&d, text, arena, err));
    kt_signature_item parameter = {.is_void = d.stars > 0 && kt_streq(d.type, "void")};
    KT_TRY(find_arg(&parameter.arg, space, d.name, err));
    const kt_arg *arg = &space->args[parameter.arg];
    KT_TRY(check_use(&d, arg, err));
    for (size_t i = 0; i < arg->member_count; i++) {
        const kt_signature_item member = {
            .arg = arg->members[i], .parent = arg, .member = i, .is_void = true};
        if (is_passed_by_caller(&space->args[member.arg]))
            KT_TRY(add_item(signature, member, space, err));
    }
    if (arg->role == KT_ROLE_STRUCT)
        return KTUNE_OK;
    if (!parameter.is_void)
        KT_TRY(kt_type_parse(&parameter.type, d.type, KT_NOWHERE, err));
    return add_item(signature, parameter, space, err);
}

static ktune_status parse(kt_signature *out, const char *text, const kt_space *space,
                          kt_arena *arena, ktune_error *err)
{
    char *rest = kt_arena_strdup(arena, text);
    KT_TRY(KT_GOT(rest, err));
    out->count = 0;
    out->has_symbols = false;
    for (out->position_count = 0; rest && text[0] != '\0'; out->position_count++)
        KT_TRY(add_parameter(out, strsep(&rest, ","), space, arena, err));
    for (size_t i = 0; i < space->arg_count; i++)
        if (is_passed_by_caller(&space->args[i]) && !kt_signature_has(out, i))
            return fail(err, "'%s' is missing", space->args[i].name);
    return KTUNE_OK;
}

ktune_status kt_signature_parse(kt_signature *out, const char *text, const kt_space *space,
                                kt_arena *arena, ktune_error *err)
{
    const ktune_status status = parse(out, text ? text : "", space, arena, err);
    if (status != KTUNE_ERROR_INVALID)
        return status;
    kt_error_prefix(err, "in the signature, ");
    const char *separator = " (the arguments are ";
    for (size_t i = 0; i < space->arg_count; i++) {
        if (is_passed_by_caller(&space->args[i])) {
            kt_error_append(err, "%s%s", separator, space->args[i].name);
            separator = ", ";
        }
    }
    kt_error_append(err, ")");
    return status;
}

ktune_status kt_signature_bind(size_t **offsets, const kt_signature *signature,
                               const kt_recipe *recipe, const kt_space *space,
                               const kt_point *point, kt_arena *arena, ktune_error *err)
{
    KT_TRY(KT_NEW(*offsets, signature->count, arena, err));
    for (size_t i = 0; i < signature->count; i++) {
        const kt_signature_item *item = &signature->items[i];
        const kt_operand *operand = &recipe->operands[item->arg];
        kt_layout layout;
        if (operand->arg && !item->is_void && !kt_type_serves_as(item->type, operand->type))
            return fail(err, "in the signature, '%s' is %s (%u bytes), but the space has %s (%u)",
                        operand->arg->name, kt_type_name(item->type), kt_type_size(item->type),
                        kt_type_name(operand->type), kt_type_size(operand->type));
        if (!item->parent)
            continue;
        KT_TRY(kt_layout_make(&layout, space, item->parent, point, arena, err));
        (*offsets)[i] = layout.members[item->member].offset;
    }
    return KTUNE_OK;
}
