/* A document: lists and maps of untyped text. YAML files and stored spaces both become one. */
#ifndef KT_BASE_DOCUMENT_NODE_H
#define KT_BASE_DOCUMENT_NODE_H

#include "base/expr/value.h"
#include "base/util/text.h"

enum { KT_MAX_NODE_DEPTH = 32 };

typedef enum kt_node_kind { KT_NODE_TEXT, KT_NODE_LIST, KT_NODE_MAP } kt_node_kind;

typedef struct kt_node {
    kt_node_kind kind;
    kt_place place;
    const char *key; /* of a map's entry, else NULL */
    kt_place key_place;
    const char *text;      /* of a text */
    struct kt_node *items; /* of a list or map, in the document's order */
    size_t count;
} kt_node;

/* An empty node. `key` is NULL unless it is to be a map's entry. */
static inline kt_node kt_node_at(kt_node_kind kind, const char *key, kt_place place)
{
    return (kt_node){.kind = kind, .place = place, .key = key, .key_place = place};
}

/* Append `item` to a list or map. That moves its earlier items. */
ktune_status kt_node_append(kt_node *parent, kt_node item, kt_arena *arena, ktune_error *err);

/* Append a text, at its parent's place. A NULL `text` counts as memory that ran out. */
ktune_status kt_node_append_text(kt_node *parent, const char *key, const char *text,
                                 kt_arena *arena, ktune_error *err);

/* Append a param's value. A string that looks like a number becomes `{string: TEXT}`. */
ktune_status kt_node_append_value(kt_node *parent, const char *key, const kt_value *value,
                                  kt_place place, kt_arena *arena, ktune_error *err);

/* A map's entry. NULL if there is none, or if `map` is NULL or not a map. */
const kt_node *kt_node_find(const kt_node *map, const char *key);

/* The items of a list; anything else counts as a list of itself, and NULL as an empty one. */
const kt_node *kt_node_as_list(const kt_node *node, size_t *count);

/* Chain the node's content onto `hash`. Places, and the order of a map's entries, do not count. */
uint64_t kt_node_hash(uint64_t hash, const kt_node *node);

/* The one line of JSON that a database stores. libktune must not depend on Jansson for it. */
void kt_json_add_node(kt_text *json, const kt_node *node);

#endif
