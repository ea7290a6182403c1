/* A problem key's `range` and `multiple_of`, and the document without them. */
#include "base/space/read/reader.h"

#include "base/space/range.h"

bool kt_entry_is_range_alone(const kt_node *entry)
{
    return kt_node_find(entry, "range") && !kt_node_find(entry, "values") &&
           !kt_node_find(entry, "from");
}

/* Give the point the first value of each key that the end reads. */
static ktune_status read_end(kt_reader *r, kt_formula *out, kt_point *point, const kt_shape *shape,
                             size_t key, const kt_node *node)
{
    bool used[KT_SLOT_COUNT] = {0};
    KT_TRY(kt_read_formula(r, out, node));
    kt_expr_mark_slots(out->tree, used);
    for (size_t other = 0; other < r->space->key_count; other++) {
        if (!used[KT_KEY_SLOTS + other])
            continue;
        if (other >= key || shape->ranges[other] || shape->values[other].count == 0)
            return kt_fail_at(r->err, node->place,
                              "a range may depend only on listed keys above it, and not on '%s'",
                              r->space->keys[other].name);
        point->slots[KT_KEY_SLOTS + other] = shape->values[other].items[0];
    }
    return KTUNE_OK;
}

static ktune_status read_step(kt_reader *r, int64_t *out, const kt_node *node)
{
    kt_value value;
    *out = 1;
    if (!node)
        return KTUNE_OK;
    KT_TRY(kt_read_value(r, &value, node));
    if (value.kind == KT_BOOL || !kt_value_to_int(out, &value) || *out < 1)
        return kt_fail_at(r->err, node->place, "'multiple_of' must be a whole number above 0");
    return KTUNE_OK;
}

static ktune_status list_ends(kt_reader *r, kt_values *out, kt_span span)
{
    KT_TRY(KT_NEW(out->items, 2, r->arena, r->err));
    out->items[0] = kt_int(span.least);
    out->items[1] = kt_int(span.most);
    out->count = span.least < span.most ? 2 : 1;
    return KTUNE_OK;
}

ktune_status kt_read_key_range(kt_reader *r, kt_shape *shape, size_t key, const kt_node *entry)
{
    const kt_node *ends = kt_node_find(entry, "range");
    const kt_node *step = kt_node_find(entry, "multiple_of");
    kt_key_range *range;
    kt_point first = {0};
    kt_span span;
    if (!ends)
        return step ? kt_fail_at(r->err, step->key_place, "'multiple_of' needs a 'range'")
                    : KTUNE_OK;
    if (ends->kind != KT_NODE_LIST || ends->count != 2)
        return kt_fail_at(r->err, ends->place,
                          "'range' takes the least and the greatest size, as in [1, 2^30]");
    KT_TRY(KT_NEW(range, 1, r->arena, r->err));
    range->is_alone = kt_entry_is_range_alone(entry);
    KT_TRY(read_end(r, &range->least, &first, shape, key, &ends->items[0]));
    KT_TRY(read_end(r, &range->most, &first, shape, key, &ends->items[1]));
    KT_TRY(read_step(r, &range->step, step));
    KT_TRY(kt_span_evaluate(&span, range, &r->space->keys[key], &first, r->err));
    shape->ranges[key] = range;
    return range->is_alone ? list_ends(r, &shape->values[key], span) : KTUNE_OK;
}

/* The stored document. */

/* Give the node its own copy of its items, so that they can be changed. */
static ktune_status copy_items(kt_node *node, kt_arena *arena, ktune_error *err)
{
    return KT_GOT(node->items =
                      (void *)kt_arena_copy(arena, node->items, node->count * sizeof *node->items),
                  err);
}

static ktune_status remove_range(kt_node *entry, const kt_values *values, kt_arena *arena,
                                 ktune_error *err)
{
    const kt_node given = *entry;
    kt_node list = kt_node_at(KT_NODE_LIST, "values", entry->place);
    *entry = kt_node_at(KT_NODE_MAP, given.key, given.place);
    for (const kt_node *item = given.items; item < given.items + given.count; item++)
        if (!kt_streq(item->key, "range") && !kt_streq(item->key, "multiple_of"))
            KT_TRY(kt_node_append(entry, *item, arena, err));
    if (!kt_entry_is_range_alone(&given))
        return KTUNE_OK;
    for (size_t i = 0; i < values->count; i++)
        KT_TRY(kt_node_append_value(&list, NULL, &values->items[i], list.place, arena, err));
    return kt_node_append(entry, list, arena, err);
}

ktune_status kt_space_stored_document(kt_node *out, const kt_space *space, kt_arena *arena,
                                      ktune_error *err)
{
    const kt_node *document = space->document;
    *out = kt_node_at(KT_NODE_MAP, document->key, document->place);
    for (const kt_node *item = document->items; item < document->items + document->count; item++)
        if (!kt_streq(item->key, "call_pattern"))
            KT_TRY(kt_node_append(out, *item, arena, err));
    kt_node *problem = (kt_node *)kt_node_find(out, "problem");
    if (!problem || space->key_count == 0)
        return KTUNE_OK;
    KT_TRY(copy_items(problem, arena, err));
    for (size_t i = 0; i < space->shape_count; i++) {
        const kt_shape *shape = &space->shapes[i];
        kt_node *map = problem->kind == KT_NODE_LIST ? &problem->items[i] : problem;
        KT_TRY(copy_items(map, arena, err));
        for (size_t key = 0; key < space->key_count; key++)
            if (shape->ranges[key])
                KT_TRY(remove_range((kt_node *)kt_node_find(map, space->keys[key].name),
                                    &shape->values[key], arena, err));
    }
    return KTUNE_OK;
}
