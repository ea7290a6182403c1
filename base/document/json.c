#include "base/document/json.h"

#include <math.h>
#include <string.h>

void kt_json_add_bytes(kt_text *json, const char *string, size_t size)
{
    kt_text_puts(json, "\"");
    for (const char *at = string; at < string + size; at++) {
        if (*at == '"' || *at == '\\')
            kt_text_printf(json, "\\%c", *at);
        else if ((unsigned char)*at < ' ')
            kt_text_printf(json, "\\u%04x", (unsigned)*at);
        else
            kt_text_add(json, at, 1);
    }
    kt_text_puts(json, "\"");
}

void kt_json_add_string(kt_text *json, const char *string)
{
    kt_json_add_bytes(json, string, strlen(string));
}

void kt_json_add_name(kt_text *json, const char *name, bool is_first)
{
    kt_text_puts(json, is_first ? "" : ", ");
    kt_json_add_string(json, name);
    kt_text_puts(json, ": ");
}

void kt_json_add_value(kt_text *json, kt_value value)
{
    if (value.kind == KT_STRING)
        kt_json_add_string(json, value.string);
    else if (value.kind == KT_FLOAT && !isfinite(value.real))
        kt_text_puts(json, "null");
    else
        kt_text_puts(json, kt_value_format(&value, &(kt_value_text){0}));
}

void kt_json_add_node(kt_text *json, const kt_node *node)
{
    if (node->kind == KT_NODE_TEXT) {
        kt_json_add_string(json, node->text);
        return;
    }
    const bool is_map = node->kind == KT_NODE_MAP;
    kt_text_puts(json, is_map ? "{" : "[");
    for (size_t i = 0; i < node->count; i++) {
        if (is_map)
            kt_json_add_name(json, node->items[i].key, i == 0);
        else if (i > 0)
            kt_text_puts(json, ", ");
        kt_json_add_node(json, &node->items[i]);
    }
    kt_text_puts(json, is_map ? "}" : "]");
}
