#include "tuner/space/yaml_fixup.h"

#include <string.h>

#include "base/util/text.h"

/* How many more parentheses `text` opens than it closes. In a kernel's name, <> count too. */
static int unclosed(const char *text, bool is_kernel)
{
    int depth = 0;
    for (; *text != '\0'; text++)
        depth += (*text == '(' || (is_kernel && *text == '<')) -
                 (*text == ')' || (is_kernel && *text == '>'));
    return depth;
}

/* The text of an item that may be the rest of the one before it, or NULL. */
static const char *fragment(const kt_node *item)
{
    if (item->key)
        return kt_node_is_missing(item) ? item->key : NULL;
    return item->kind == KT_NODE_TEXT ? item->text : NULL;
}

/* Join to `*item` the fragments from `*next` on that close its parentheses. */
static ktune_status rejoin(kt_node *item, const kt_node **next, const kt_node *end, kt_arena *arena,
                           ktune_error *err)
{
    const bool is_kernel = item->key && kt_streq(item->key, "kernel");
    int depth = unclosed(item->text, is_kernel);
    if (depth <= 0)
        return KTUNE_OK;
    kt_text joined = {0};
    kt_text_puts(&joined, item->text);
    for (; depth > 0 && *next < end && fragment(*next); ++*next) {
        depth += unclosed(fragment(*next), is_kernel);
        kt_text_printf(&joined, ", %s", fragment(*next));
    }
    return KT_GOT(item->text = kt_text_finish(&joined, arena), err);
}

ktune_status kt_yaml_fix_up(kt_node *collection, kt_arena *arena, ktune_error *err)
{
    if (collection->count == 0)
        return KTUNE_OK;
    const kt_node *next = collection->items;
    const kt_node *end = next + collection->count;
    if (collection->kind == KT_NODE_MAP && collection->count == 1 && kt_node_is_missing(next) &&
        !strchr(next->key, ':')) {
        *collection = (kt_node){.kind = KT_NODE_TEXT, .place = collection->place};
        return KT_GOT(collection->text = kt_arena_printf(arena, "{%s}", next->key), err);
    }
    for (collection->count = 0; next < end;) {
        kt_node item = *next++;
        if (item.kind == KT_NODE_TEXT && item.text)
            KT_TRY(rejoin(&item, &next, end, arena, err));
        collection->items[collection->count++] = item;
    }
    return KTUNE_OK;
}
