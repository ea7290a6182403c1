#include "tuner/io/json_fields.h"

#include <errno.h>
#include <string.h>

#include "base/util/hash.h"
#include "tuner/io/input_file.h"

/* Jansson reports most failed allocations with no text, or as an invalid token. */
bool kt_json_ran_out_of_memory(const json_error_t *fault)
{
    return errno == ENOMEM || fault->text[0] == '\0' ||
           json_error_code(fault) == json_error_out_of_memory;
}

ktune_status kt_json_fail(const json_error_t *fault, kt_place place, ktune_error *err)
{
    const enum json_error_code code = json_error_code(fault);
    if (kt_json_ran_out_of_memory(fault))
        return kt_no_memory(err);
    return kt_fail_at(err, place, "not valid JSON: %s%s", fault->text,
                      code == json_error_invalid_utf8 ? "; " KT_SAVE_AS_UTF8 : "");
}

kt_field kt_field_member(const kt_field *parent, const char *name)
{
    return (kt_field){
        json_object_get(parent->json, name), parent, name, 0, parent->arena, parent->err};
}

kt_field kt_field_item(const kt_field *parent, size_t index)
{
    return (kt_field){
        json_array_get(parent->json, index), parent, NULL, index, parent->arena, parent->err};
}

ktune_status kt_field_locate(kt_field field, ktune_status status)
{
    const kt_field *at = &field;
    if (status != KTUNE_ERROR_INVALID)
        return status;
    if (at->parent)
        kt_error_prefix(field.err, ": ");
    for (; at->parent; at = at->parent) {
        if (at->name)
            kt_error_prefix(field.err, "%s%s", at->parent->parent ? "." : "", at->name);
        else
            kt_error_prefix(field.err, "[%zu]", at->index);
    }
    kt_error_prefix(field.err, "%s: ", at->name);
    return status;
}

static ktune_status fail_expected(kt_field field, const char *wanted)
{
    return kt_field_fail(field, field.json ? "expected %s" : "missing; expected %s", wanted);
}

ktune_status kt_field_expect(kt_field field, json_type object_or_array)
{
    if (field.json && json_typeof(field.json) == object_or_array)
        return KTUNE_OK;
    return fail_expected(field, object_or_array == JSON_OBJECT ? "an object" : "an array");
}

ktune_status kt_field_text(const char **out, kt_field field)
{
    if (!json_is_string(field.json))
        return fail_expected(field, "a string");
    return KT_GOT(*out = kt_arena_strdup(field.arena, json_string_value(field.json)), field.err);
}

ktune_status kt_field_hash(uint64_t *out, kt_field field)
{
    if (!json_is_string(field.json) || !kt_hash_parse(out, json_string_value(field.json)))
        return fail_expected(field, "a string of 16 hexadecimal digits");
    return KTUNE_OK;
}

ktune_status kt_field_amount(double *out, kt_field field)
{
    *out = json_number_value(field.json);
    const bool is_absent = !field.json || json_is_null(field.json);
    if (is_absent || (json_is_number(field.json) && *out >= 0))
        return KTUNE_OK;
    return fail_expected(field, "a number that is not negative");
}

ktune_status kt_field_count(int64_t *out, kt_field field)
{
    kt_value value = kt_int(0);
    if (json_is_number(field.json))
        KT_TRY(kt_field_value(&value, field));
    else if (field.json && !json_is_null(field.json))
        return fail_expected(field, "an integer");
    if (!kt_value_to_int(out, &value) || *out < 0)
        return fail_expected(field, "an integer that is not negative");
    return KTUNE_OK;
}

ktune_status kt_field_value(kt_value *out, kt_field field)
{
    if (json_is_string(field.json)) {
        *out = kt_string(NULL);
        return kt_field_text(&out->string, field);
    }
    if (json_is_integer(field.json))
        *out = kt_int(json_integer_value(field.json));
    else if (json_is_real(field.json))
        *out = kt_float(json_real_value(field.json));
    else if (json_is_boolean(field.json))
        *out = kt_bool(json_is_true(field.json));
    else
        return fail_expected(field, "a number, a string or a boolean");
    return KTUNE_OK;
}

/* Jansson keeps no positions, but it keeps the order, so a cursor can follow it in the text. */
typedef struct cursor {
    const char *at; /* NULL if there is no text */
    kt_place place;
} cursor;

/* Skip the next name, scalar or opening bracket, and say where its content starts. */
static kt_place skip_token(cursor *c)
{
    if (!c->at)
        return KT_NOWHERE;
    const char *token = c->at + strspn(c->at, " \t\r\n,:]}");
    size_t length = *token == '{' || *token == '[' ? 1 : strcspn(token, " \t\r\n,]}");
    if (*token == '"')
        for (length = 1; token[length++] != '"';)
            length += token[length - 1] == '\\';
    const kt_place place =
        kt_place_after(c->place, c->at, (size_t)(token - c->at) + (*token == '"'));
    c->place = kt_place_after(c->place, c->at, (size_t)(token - c->at) + length);
    c->at = token + length;
    return place;
}

static ktune_status read_node(kt_node *out, kt_field field, cursor *c, int depth);

static ktune_status add_item(kt_node *parent, kt_field field, cursor *c, int depth)
{
    kt_node item = {0};
    if (field.name) {
        item.key_place = skip_token(c);
        KT_TRY(KT_GOT(item.key = kt_arena_strdup(field.arena, field.name), field.err));
    }
    KT_TRY(read_node(&item, field, c, depth + 1));
    if (field.name && json_is_null(field.json))
        return KTUNE_OK;
    return kt_node_append(parent, item, field.arena, field.err);
}

static ktune_status read_node(kt_node *out, kt_field field, cursor *c, int depth)
{
    json_t *json = field.json;
    out->place = skip_token(c);
    if (depth > KT_MAX_NODE_DEPTH)
        return kt_field_fail(field, "this nests over %d deep", KT_MAX_NODE_DEPTH);
    if (!json_is_object(json) && !json_is_array(json)) {
        kt_value value = kt_string("None");
        if (!json_is_null(json))
            KT_TRY(kt_field_value(&value, field));
        out->text = kt_arena_strdup(field.arena, kt_value_format(&value, &(kt_value_text){0}));
        return KT_GOT(out->text, field.err);
    }
    out->kind = json_is_array(json) ? KT_NODE_LIST : KT_NODE_MAP;
    for (size_t i = 0; i < json_array_size(json); i++)
        KT_TRY(add_item(out, kt_field_item(&field, i), c, depth));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        KT_TRY(add_item(out, kt_field_member(&field, json_object_iter_key(at)), c, depth));
    return KTUNE_OK;
}

ktune_status kt_field_node(kt_node *out, kt_field field)
{
    *out = (kt_node){0};
    return read_node(out, field, &(cursor){0}, 0);
}

ktune_status kt_json_parse(kt_node *out, const char *text, const char *path, kt_arena *arena,
                           ktune_error *err)
{
    json_error_t fault;
    errno = 0;
    json_auto_t *json = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    if (!json)
        return kt_json_fail(&fault,
                            (kt_place){path, fault.line, fault.column > 0 ? fault.column : 1}, err);
    *out = (kt_node){0};
    const kt_field root = {json, .name = path, .arena = arena, .err = err};
    return read_node(out, root, &(cursor){text, {path, 1, 1}}, 0);
}
