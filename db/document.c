/* Reading a space's document back from its JSON. SQLite parses it, so libktune needs no other. */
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

static ktune_status add_node(void *context, kt_row *row)
{
    enum { ID, PARENT, IS_MAP, IS_LIST, KEY, ATOM };
    builder *b = context;
    row->arena = b->arena;
    kt_node node = {kt_row_int(row, IS_MAP)    ? KT_NODE_MAP
                    : kt_row_int(row, IS_LIST) ? KT_NODE_LIST
                                               : KT_NODE_TEXT,
                    .place = b->place, .key_place = b->place};
    if (node.kind == KT_NODE_TEXT)
        node.text = kt_row_text(row, ATOM);
    kt_node *added = b->root;
    if (b->depth == 0) {
        *added = node;
    } else {
        while (b->depth > 1 && b->open[b->depth - 1].id != kt_row_int(row, PARENT))
            b->depth--;
        kt_node *parent = b->open[b->depth - 1].node;
        if (parent->kind == KT_NODE_MAP)
            node.key = kt_row_text(row, KEY);
        KT_TRY(kt_node_append(parent, node, b->arena, row->err));
        added = &parent->items[parent->count - 1];
    }
    row->is_damaged |= node.kind != KT_NODE_TEXT && b->depth == KT_COUNT(b->open);
    if (node.kind != KT_NODE_TEXT && !row->is_damaged) {
        b->open[b->depth].id = kt_row_int(row, ID);
        b->open[b->depth++].node = added;
    }
    return KTUNE_OK;
}

ktune_status kt_document_read(kt_db *db, kt_node *out, const char *json, kt_place place,
                              kt_arena *arena, ktune_error *err)
{
    builder b = {.root = out, .place = place, .arena = arena};
    *out = (kt_node){.kind = KT_NODE_LIST, .place = place};
    const kt_sql select =
        SQL("SELECT id, parent, type = 'object', type = 'array', key, atom FROM json_tree(?)",
            SQL_TEXT(json));
    const ktune_status status = kt_sql_each(db, select, add_node, &b, err);
    /* Not asked first, since json_valid() also answers no when memory runs out. */
    int64_t is_valid = true;
    if (status == KTUNE_ERROR_UNSUPPORTED)
        KT_TRY(kt_sql_int(db, &is_valid, SQL("SELECT json_valid(?)", SQL_TEXT(json)), err));
    return is_valid ? status : kt_db_damaged(db, err, "a space's document is not JSON");
}
