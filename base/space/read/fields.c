#include "base/space/read/reader.h"

#include "base/util/suggest.h"

static size_t index_of(const char *text, const char *const *list)
{
    size_t index = 0;
    while (list[index] && !kt_streq(list[index], text))
        index++;
    return index;
}

ktune_status kt_read_map(kt_reader *r, const kt_node *node, const char *what,
                         const char *const *known)
{
    if (node->kind != KT_NODE_MAP)
        return kt_fail_at(r->err, node->place, "%s must be a map, with keys such as '%s'", what,
                          known[0]);
    for (size_t i = 0; i < node->count; i++) {
        const kt_node *entry = &node->items[i];
        if (known[index_of(entry->key, known)])
            continue;
        if (r->is_stored)
            return kt_fail(r->err, KTUNE_ERROR_TOO_NEW, "unknown key '%s' in %s", entry->key, what);
        const ktune_status status =
            kt_fail_at(r->err, entry->key_place, "unknown key '%s' in %s", entry->key, what);
        kt_suggest(r->err, entry->key, known);
        return status;
    }
    return KTUNE_OK;
}

ktune_status kt_read_required(kt_reader *r, const kt_node **out, const kt_node *map,
                              const char *key, const char *what)
{
    *out = kt_node_find(map, key);
    return *out ? KTUNE_OK : kt_fail_at(r->err, map->place, "%s needs '%s'", what, key);
}

ktune_status kt_read_section(kt_reader *r, const kt_node **out, const char *key, size_t limit)
{
    static const kt_node empty = {.kind = KT_NODE_MAP};
    const kt_node *section = kt_read_top(r, key);
    *out = section ? section : &empty;
    if ((*out)->kind != KT_NODE_MAP)
        return kt_fail_at(r->err, (*out)->place, "'%s' must be a map from names", key);
    if ((*out)->count > limit)
        return kt_fail_at(r->err, (*out)->place, "'%s' has over %zu entries", key, limit);
    return KTUNE_OK;
}

ktune_status kt_read_text(kt_reader *r, const char **out, const kt_node *node)
{
    if (node->kind != KT_NODE_TEXT)
        return kt_fail_at(r->err, node->place, "expected a single value, not a %s",
                          node->kind == KT_NODE_LIST ? "list" : "map");
    *out = node->text;
    return KTUNE_OK;
}

ktune_status kt_read_value(kt_reader *r, kt_value *out, const kt_node *node)
{
    const char *text;
    KT_TRY(kt_read_text(r, &text, node));
    KT_TRY(kt_value_parse(out, text, node->place, r->err));
    /* YAML splits [1,024] in two, and to some readers 010 is eight. */
    if (out->kind != KT_STRING && text[0] == '0' && kt_is_digit(text[1]))
        return kt_fail_at(r->err, node->place,
                          "'%s' starts with a zero; write numbers as 1024 or 1_024", text);
    return KTUNE_OK;
}

ktune_status kt_read_listed_value(kt_reader *r, kt_value *out, const kt_node *node)
{
    const kt_node *string = node->count == 1 ? kt_node_find(node, "string") : NULL;
    if (!string)
        return kt_read_value(r, out, node);
    *out = kt_string("");
    return kt_read_text(r, &out->string, string);
}

ktune_status kt_read_choice(kt_reader *r, size_t *out, const kt_node *node,
                            const char *const *choices)
{
    const char *text;
    if (!node)
        return KTUNE_OK;
    KT_TRY(kt_read_text(r, &text, node));
    *out = index_of(text, choices);
    if (choices[*out])
        return KTUNE_OK;
    const ktune_status status = kt_fail_at(r->err, node->place, "unknown %s '%s'", node->key, text);
    kt_suggest(r->err, text, choices);
    return status;
}
