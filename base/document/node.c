#include "base/document/node.h"

#include <assert.h>

#include "base/expr/literal.h"
#include "base/util/hash.h"

ktune_status kt_node_append(kt_node *parent, kt_node item, kt_arena *arena, ktune_error *err)
{
    assert(parent->kind != KT_NODE_TEXT);
    assert(parent->kind != KT_NODE_MAP || item.key);
    KT_TRY(KT_GROW(parent->items, parent->count, arena, err));
    parent->items[parent->count++] = item;
    return KTUNE_OK;
}

ktune_status kt_node_append_text(kt_node *parent, const char *key, const char *text,
                                 kt_arena *arena, ktune_error *err)
{
    kt_node item = kt_node_at(KT_NODE_TEXT, key, parent->place);
    KT_TRY(KT_GOT(item.text = text, err));
    return kt_node_append(parent, item, arena, err);
}

ktune_status kt_node_append_value(kt_node *parent, const char *key, const kt_value *value,
                                  kt_place place, kt_arena *arena, ktune_error *err)
{
    const bool is_wrapped = value->kind == KT_STRING && kt_string_is_ambiguous(value->string);
    kt_node item = kt_node_at(is_wrapped ? KT_NODE_MAP : KT_NODE_TEXT, key, place);
    const char *text = kt_arena_strdup(arena, kt_value_format(value, &(kt_value_text){0}));
    KT_TRY(is_wrapped ? kt_node_append_text(&item, "string", text, arena, err)
                      : KT_GOT(item.text = text, err));
    return kt_node_append(parent, item, arena, err);
}

const kt_node *kt_node_find(const kt_node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == KT_NODE_MAP && i < map->count; i++)
        if (kt_streq(map->items[i].key, key))
            return &map->items[i];
    return NULL;
}

const kt_node *kt_node_as_list(const kt_node *node, size_t *count)
{
    const bool is_list = node && node->kind == KT_NODE_LIST;
    *count = is_list ? node->count : node != NULL;
    return is_list ? node->items : node;
}

uint64_t kt_node_hash(uint64_t hash, const kt_node *node)
{
    if (!node)
        return kt_hash_string(hash, "absent");
    hash = kt_hash_number(hash, node->kind);
    bool truth;
    if (node->kind == KT_NODE_TEXT && kt_bool_parse(&truth, node->text))
        return kt_hash_string(hash, truth ? "true" : "false");
    if (node->kind == KT_NODE_TEXT)
        return kt_hash_string(hash, node->text);
    uint64_t content = 0;
    for (size_t i = 0; i < node->count; i++) {
        const kt_node *item = &node->items[i];
        if (node->kind == KT_NODE_MAP)
            content += kt_node_hash(kt_hash_string(0, item->key), item);
        else
            content = kt_node_hash(content, item);
    }
    return kt_hash_number(hash, content);
}

static void add_json_string(kt_text *json, const char *string)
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
        add_json_string(json, node->text);
        return;
    }
    const bool is_map = node->kind == KT_NODE_MAP;
    kt_text_puts(json, is_map ? "{" : "[");
    for (size_t i = 0; i < node->count; i++) {
        kt_text_puts(json, i > 0 ? ", " : "");
        if (is_map) {
            add_json_string(json, node->items[i].key);
            kt_text_puts(json, ": ");
        }
        kt_json_add_node(json, &node->items[i]);
    }
    kt_text_puts(json, is_map ? "}" : "]");
}
