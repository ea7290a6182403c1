#include "db/document.h"

#include "base/util/text.h"
#include "db/sql.h"

/* json_tree() gives each node before its items, so a node's parent is always on this stack. */
typedef struct builder {
    struct {
        int64_t id;
        kt_node *node;
    } open[KT_MAX_NODE_DEPTH + 2];
    size_t depth;
    kt_node *root;
    kt_place place;
    kt_arena *arena;
} builder;

enum { ID, PARENT, TYPE, KEY, ATOM };

static ktune_status attach(builder *b, kt_node **out, kt_node node, kt_row *row)
{
    *out = b->root;
    if (b->depth == 0) {
        *b->root = node;
        return KTUNE_OK;
    }
    while (b->depth > 1 && b->open[b->depth - 1].id != kt_row_int(row, PARENT))
        b->depth--;
    kt_node *parent = b->open[b->depth - 1].node;
    if (parent->kind == KT_NODE_MAP)
        KT_TRY(kt_row_keep(row, &node.key, KEY, b->arena));
    KT_TRY(kt_node_append(parent, node, b->arena, row->err));
    *out = &parent->items[parent->count - 1];
    return KTUNE_OK;
}

static ktune_status add_node(void *context, kt_row *row)
{
    builder *b = context;
    const char *type = kt_row_text(row, TYPE);
    const kt_node_kind kind = kt_streq(type, "object")  ? KT_NODE_MAP
                              : kt_streq(type, "array") ? KT_NODE_LIST
                                                        : KT_NODE_TEXT;
    kt_node *node;
    KT_TRY(attach(b, &node, (kt_node){kind, .place = b->place, .key_place = b->place}, row));
    if (kind == KT_NODE_TEXT)
        return KT_GOT(node->text = kt_arena_strdup(b->arena, kt_row_text(row, ATOM)), row->err);
    row->is_damaged |= b->depth == KT_COUNT(b->open);
    if (!row->is_damaged) {
        b->open[b->depth].id = kt_row_int(row, ID);
        b->open[b->depth++].node = node;
    }
    return KTUNE_OK;
}

ktune_status kt_document_read(kt_db *db, kt_node *out, const char *json, kt_place place,
                              kt_arena *arena, ktune_error *err)
{
    builder b = {.root = out, .place = place, .arena = arena};
    *out = (kt_node){.kind = KT_NODE_LIST, .place = place};
    const ktune_status status =
        kt_sql_each(db, SQL("SELECT id, parent, type, key, atom FROM json_tree(?)", SQL_TEXT(json)),
                    add_node, &b, err);
    /* Not asked first, since json_valid() also answers no when memory runs out. */
    int64_t is_valid = true;
    if (status == KTUNE_ERROR_UNSUPPORTED)
        KT_TRY(kt_sql_int(db, &is_valid, SQL("SELECT json_valid(?)", SQL_TEXT(json)), err));
    return is_valid ? status : kt_db_damaged(db, err, "a space's document is not JSON");
}
