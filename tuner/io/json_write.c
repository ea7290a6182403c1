#include "tuner/io/json_write.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/printable.h"

/* A database may hold strings from before they were checked. */
static json_t *string_to_json(const char *text)
{
    KT_SCOPED(kt_arena) scratch = {0};
    json_t *string = json_string(text);
    return string ? string : json_string(kt_printable(text, &scratch));
}

json_t *kt_json_value(const kt_value *value)
{
    switch (value->kind) {
    case KT_INT:
        return json_integer(value->integer);
    case KT_FLOAT:
        return isfinite(value->real) ? json_real(value->real) : json_null();
    case KT_BOOL:
        return json_boolean(value->integer);
    default:
        return string_to_json(value->string);
    }
}

json_t *kt_json_problem(const kt_space *space, const kt_value *values)
{
    json_t *object = json_object();
    for (size_t i = 0; i < space->key_count; i++)
        kt_json_set(&object, space->keys[i].name, kt_json_value(&values[i]));
    return object;
}

json_t *kt_json_config(const kt_space *space, const kt_value *values)
{
    json_t *object = json_object();
    for (size_t i = 0; i < space->param_count; i++)
        kt_json_set(&object, space->params[i].name, kt_json_value(&values[i]));
    return object;
}

json_t *kt_json_if_known(double number)
{
    return number > 0 && isfinite(number) ? json_real(number) : json_null();
}

void kt_json_append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) == 0)
        return;
    json_decref(*array);
    *array = NULL;
}

void kt_json_set(json_t **object, const char *name, json_t *item)
{
    if (json_object_set_new(*object, name, item) == 0)
        return;
    json_decref(*object);
    *object = NULL;
}

/* By default Jansson writes 17 digits, which turns 0.1 into 0.10000000000000001. */
static size_t digits_needed(json_t *json, size_t digits)
{
    for (char text[32]; json_is_real(json) && digits < DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", (int)digits, json_real_value(json));
        if (strtod(text, NULL) == json_real_value(json))
            break;
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        digits = digits_needed(json_array_get(json, i), digits);
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        digits = digits_needed(json_object_iter_value(at), digits);
    return digits;
}

ktune_status kt_json_add_members(kt_text *out, const char *before, json_t *object,
                                 const char *separator, size_t indent, ktune_error *err)
{
    if (!object && errno == ENOMEM)
        return kt_no_memory(err);
    /* A name from a flag, or from a file's name, may be in any encoding. */
    if (!object)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, "JSON cannot hold a name that is not UTF-8");
    kt_text_puts(out, before);
    for (void *at = json_object_iter(object); at;) {
        json_auto_t *member =
            json_pack("{sO}", json_object_iter_key(at), json_object_iter_value(at));
        const size_t digits = digits_needed(member, DBL_DIG);
        char *text =
            json_dumps(member, JSON_INDENT(indent) | JSON_EMBED | JSON_REAL_PRECISION(digits));
        at = json_object_iter_next(object, at);
        out->failed |= !text;
        if (text) /* Jansson ends an indented member with a new line, before any comma */
            kt_text_add(out, text, strlen(text) - (indent > 0));
        kt_text_puts(out, at ? separator : "");
        free(text);
    }
    json_decref(object);
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}
