#include "tuner/t1/translator.h"

#include <strings.h>

const kt_node *kt_t1_find(const kt_node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == KT_NODE_MAP && i < map->count; i++)
        if (strcasecmp(map->items[i].key, key) == 0)
            return &map->items[i];
    return NULL;
}

bool kt_t1_is(const kt_node *map, const char *key, const char *choice)
{
    const kt_node *node = kt_t1_find(map, key);
    return node && node->text && strcasecmp(node->text, choice) == 0;
}

ktune_status kt_t1_optional(kt_translator *t, const kt_node **out, const kt_node *map,
                            const char *key, kt_node_kind kind)
{
    static const char *const kinds[] = {[KT_NODE_TEXT] = "a string or a number",
                                        [KT_NODE_LIST] = "an array",
                                        [KT_NODE_MAP] = "an object"};
    if (map && map->kind != KT_NODE_MAP)
        return kt_fail_at(t->err, map->place, "expected an object with '%s'", key);
    *out = kt_t1_find(map, key);
    if (*out && (*out)->kind != kind)
        return kt_fail_at(t->err, (*out)->place, "'%s' must be %s", key, kinds[kind]);
    return KTUNE_OK;
}

ktune_status kt_t1_required(kt_translator *t, const kt_node **out, const kt_node *map,
                            const char *key, kt_node_kind kind)
{
    KT_TRY(kt_t1_optional(t, out, map, key, kind));
    return *out ? KTUNE_OK
                : kt_fail_at(t->err, map->place, "%s needs '%s'",
                             map->key ? map->key : "this object", key);
}

static bool is_empty(const kt_node *node)
{
    return node->text ? node->text[0] == '\0' || kt_streq(node->text, "false") : node->count == 0;
}

ktune_status kt_t1_list_unused(kt_translator *t, const kt_node *map, const char *const *used)
{
    for (size_t i = 0; map && map->kind == KT_NODE_MAP && i < map->count; i++) {
        const kt_node *member = &map->items[i];
        const char *const *match = used;
        while (*match && strcasecmp(*match, member->key) != 0)
            match++;
        if (!*match && !is_empty(member))
            KT_TRY(kt_leave_out(&t->left_out, member->key, t->arena, t->err));
    }
    return KTUNE_OK;
}

ktune_status kt_t1_add(kt_translator *t, kt_node *parent, kt_node item)
{
    return kt_node_append(parent, item, t->arena, t->err);
}

ktune_status kt_t1_add_text(kt_translator *t, kt_node *parent, const char *key, const char *text,
                            kt_place place)
{
    kt_node node = kt_node_at(KT_NODE_TEXT, key, place);
    KT_TRY(KT_GOT(node.text = text, t->err));
    return kt_t1_add(t, parent, node);
}
