#include "tuner/t1/translator.h"

#include <string.h>
#include <strings.h>

#include "tuner/io/json_fields.h"

/* Jansson keeps no places, but it keeps the order: a cursor follows it through the valid text. */
typedef struct cursor {
    const char *at;
    kt_place place;
} cursor;

static void advance(cursor *c, size_t length)
{
    for (; length > 0; length--, c->at++) {
        c->place.line += *c->at == '\n';
        c->place.column = *c->at == '\n' ? 1 : c->place.column + 1;
    }
}

/* Pass the next name, scalar or opening bracket, and say where its content starts. */
static kt_place pass_token(cursor *c)
{
    advance(c, strspn(c->at, " \t\r\n,:]}"));
    kt_place place = c->place;
    size_t length = *c->at == '{' || *c->at == '[' ? 1 : strcspn(c->at, " \t\r\n,]}");
    if (*c->at == '"') {
        for (length = 1; c->at[length++] != '"';)
            length += c->at[length - 1] == '\\';
        place.column++;
    }
    advance(c, length);
    return place;
}

static ktune_status convert(kt_translator *t, kt_node *out, kt_field field, cursor *c, int depth);

static ktune_status convert_item(kt_translator *t, kt_node *parent, kt_field field, cursor *c,
                                 int depth)
{
    kt_node item = {0};
    if (field.name) {
        item.key_place = pass_token(c);
        KT_TRY(KT_GOT(item.key = kt_arena_strdup(t->arena, field.name), t->err));
    }
    KT_TRY(convert(t, &item, field, c, depth + 1));
    return field.name && json_is_null(field.json) ? KTUNE_OK : kt_t1_add(t, parent, item);
}

static ktune_status convert(kt_translator *t, kt_node *out, kt_field field, cursor *c, int depth)
{
    json_t *json = field.json;
    kt_value value = kt_string("None");
    out->place = pass_token(c);
    if (depth > KT_MAX_NODE_DEPTH)
        return kt_fail_at(t->err, out->place, "this nests over %d deep", KT_MAX_NODE_DEPTH);
    out->kind = json_is_object(json)  ? KT_NODE_MAP
                : json_is_array(json) ? KT_NODE_LIST
                                      : KT_NODE_TEXT;
    for (size_t i = 0; i < json_array_size(json); i++)
        KT_TRY(convert_item(t, out, kt_field_item(&field, i), c, depth));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        KT_TRY(convert_item(t, out, kt_field_member(&field, json_object_iter_key(at)), c, depth));
    if (out->kind != KT_NODE_TEXT)
        return KTUNE_OK;
    if (!json_is_null(json))
        KT_TRY(kt_field_value(&value, field));
    return KT_GOT(out->text =
                      kt_arena_strdup(t->arena, kt_value_format(&value, &(kt_value_text){0})),
                  t->err);
}

ktune_status kt_t1_parse(kt_translator *t, kt_node *out, const char *text)
{
    kt_field root;
    *out = (kt_node){0};
    KT_TRY(kt_field_parse(&root, text, t->path, t->arena, t->err));
    const ktune_status status = convert(t, out, root, &(cursor){text, {t->path, 1, 1}}, 0);
    json_decref(root.json);
    return status;
}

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

static bool says_nothing(const kt_node *node)
{
    return node->text ? node->text[0] == '\0' || kt_streq(node->text, "false") : node->count == 0;
}

ktune_status kt_t1_leave_rest(kt_translator *t, const kt_node *map, const char *const *used)
{
    for (size_t i = 0; map && map->kind == KT_NODE_MAP && i < map->count; i++) {
        const kt_node *member = &map->items[i];
        const char *const *match = used;
        while (*match && strcasecmp(*match, member->key) != 0)
            match++;
        if (!*match && !says_nothing(member))
            KT_TRY(kt_leave_out(&t->left_out, member->key, t->arena, t->err));
    }
    return KTUNE_OK;
}

kt_node kt_t1_node(kt_node_kind kind, const char *key, kt_place place)
{
    return (kt_node){.kind = kind, .place = place, .key = key, .key_place = place};
}

ktune_status kt_t1_add(kt_translator *t, kt_node *parent, kt_node item)
{
    return kt_node_append(parent, item, t->arena, t->err);
}

ktune_status kt_t1_add_text(kt_translator *t, kt_node *parent, const char *key, const char *text,
                            kt_place place)
{
    kt_node node = kt_t1_node(KT_NODE_TEXT, key, place);
    KT_TRY(KT_GOT(node.text = text, t->err));
    return kt_t1_add(t, parent, node);
}
