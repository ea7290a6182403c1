#include "tuner/io/json_fields.h"

#include "base/util/hash.h"
#include "base/util/text.h"

ktune_status kt_field_parse(kt_field *out, const char *text, const char *path, kt_arena *arena,
                            ktune_error *err)
{
    json_error_t fault;
    *out = (kt_field){.name = path, .arena = arena, .err = err};
    out->json = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    if (out->json)
        return KTUNE_OK;
    if (json_error_code(&fault) == json_error_out_of_memory)
        return kt_no_memory(err);
    const kt_place place = {path, fault.line, fault.column > 0 ? fault.column : 1};
    return kt_fail_at(err, place, "not valid JSON: %s", fault.text);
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

void kt_field_locate(kt_field field)
{
    const kt_field *at = &field;
    if (at->parent)
        kt_error_prefix(field.err, ": ");
    for (; at->parent; at = at->parent) {
        if (at->name)
            kt_error_prefix(field.err, "%s%s", at->parent->parent ? "." : "", at->name);
        else
            kt_error_prefix(field.err, "[%zu]", at->index);
    }
    kt_error_prefix(field.err, "%s: ", at->name);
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
        return fail_expected(field, "a whole number");
    if (!kt_value_to_int(out, &value) || *out < 0)
        return fail_expected(field, "a whole number that is not negative");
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

static ktune_status read_node(kt_node *out, kt_field field, int depth);

static ktune_status add_item(kt_node *parent, kt_field field, int depth)
{
    kt_node item = {0};
    KT_TRY(read_node(&item, field, depth + 1));
    if (field.name)
        KT_TRY(KT_GOT(item.key = kt_arena_strdup(field.arena, field.name), field.err));
    return kt_node_append(parent, item, field.arena, field.err);
}

static ktune_status read_node(kt_node *out, kt_field field, int depth)
{
    if (depth > KT_MAX_NODE_DEPTH)
        return kt_field_fail(field, "nested over %d deep", KT_MAX_NODE_DEPTH);
    if (!json_is_array(field.json) && !json_is_object(field.json))
        return kt_field_text(&out->text, field);
    out->kind = json_is_array(field.json) ? KT_NODE_LIST : KT_NODE_MAP;
    for (size_t i = 0; i < json_array_size(field.json); i++)
        KT_TRY(add_item(out, kt_field_item(&field, i), depth));
    for (void *at = json_object_iter(field.json); at; at = json_object_iter_next(field.json, at))
        KT_TRY(add_item(out, kt_field_member(&field, json_object_iter_key(at)), depth));
    return KTUNE_OK;
}

ktune_status kt_field_node(kt_node *out, kt_field field)
{
    *out = (kt_node){0};
    return read_node(out, field, 0);
}
