#include "base/document/json.h"

static void add_string(kt_text *json, const char *string)
{
    kt_text_puts(json, "\"");
    for (const char *at = string; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\')
            kt_text_printf(json, "\\%c", *at);
        else if ((unsigned char)*at < ' ')
            kt_text_printf(json, "\\u%04x", (unsigned)*at);
        else
            kt_text_add(json, at, 1);
    }
    kt_text_puts(json, "\"");
}

void kt_json_add_node(kt_text *json, const kt_node *node)
{
    if (node->kind == KT_NODE_TEXT) {
        add_string(json, node->text);
        return;
    }
    const bool is_map = node->kind == KT_NODE_MAP;
    kt_text_puts(json, is_map ? "{" : "[");
    for (size_t i = 0; i < node->count; i++) {
        kt_text_puts(json, i > 0 ? ", " : "");
        if (is_map) {
            add_string(json, node->items[i].key);
            kt_text_puts(json, ": ");
        }
        kt_json_add_node(json, &node->items[i]);
    }
    kt_text_puts(json, is_map ? "}" : "]");
}
