/*
 * A table's defaults: those that the space lists, or else its configs in order, as far as needed.
 */
#include "runtime/table/loader.h"

/* Rules that tie sizes and params closely could otherwise make every config a default. */
enum { MAX_FOUND = 64, MAX_STEPS_TO_FIRST = 1 << 24, MAX_STEPS_AFTER_FIRST = 1 << 12 };

typedef struct finder {
    kt_loader *loader;
    kt_match_row *rows;
    size_t steps_left;
    size_t deciding_count; /* of the first params: the later ones do not bear on sizes */
    bool has_legal;        /* a legal config has been seen with the deciding params as they are */
} finder;

static bool is_same_config(const kt_value *a, const kt_value *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!kt_value_equal(&a[i], &b[i]))
            return false;
    return true;
}

static ktune_status find_config(uint32_t *index, ktune_table *table, const kt_value *values,
                                ktune_error *err)
{
    const size_t count = table->space->param_count;
    for (*index = 0; *index < table->config_count; ++*index)
        if (is_same_config(table->configs[*index].values, values, count))
            return KTUNE_OK;
    const void *copy = kt_arena_copy(&table->arena, values, count * sizeof *values);
    KT_TRY(KT_GOT(copy, err));
    return kt_table_add_config(index, table, copy, err);
}

/* Offer the config at the guard maker's point as the next default. */
static ktune_status offer(finder *f)
{
    kt_loader *loader = f->loader;
    ktune_table *table = loader->table;
    const size_t position = table->matcher.default_count;
    kt_match_row row = {.rank = (uint32_t)position};
    KT_TRY(kt_guard_make(&row.guard, &loader->guards, loader->err));
    if (row.guard && f->steps_left > MAX_STEPS_AFTER_FIRST)
        f->steps_left = MAX_STEPS_AFTER_FIRST;
    if (!row.guard || kt_default_is_unreachable(table, row.guard, position, NULL))
        return KTUNE_OK;
    KT_TRY(
        find_config(&row.config, table, &loader->guards.point.slots[KT_PARAM_SLOTS], loader->err));
    f->rows[table->matcher.default_count++] = row;
    return KTUNE_OK;
}

/* Whether the rules hold that the first `count` params settle, and no fewer. */
static bool is_legal_so_far(const kt_guard_maker *guards, size_t count)
{
    for (const kt_rule_use *use = guards->uses; use < guards->uses + guards->use_count; use++)
        if (!use->reads_axis && use->param_count == count && !kt_rule_use_holds(guards, use))
            return false;
    return true;
}

static bool is_done(const finder *f, size_t count)
{
    return f->steps_left == 0 || f->loader->table->matcher.default_count == MAX_FOUND ||
           (f->has_legal && count >= f->deciding_count);
}

/* Offer the configs whose first `count` params are as they stand. */
static ktune_status walk(finder *f, size_t count)
{
    kt_guard_maker *guards = &f->loader->guards;
    const kt_space *space = f->loader->table->space;
    if (count == f->deciding_count)
        f->has_legal = false;
    if (!is_legal_so_far(guards, count))
        return KTUNE_OK;
    if (count == space->param_count) {
        f->has_legal = true;
        return offer(f);
    }
    const kt_values *values = &space->params[count].values;
    for (size_t i = 0; i < values->count && !is_done(f, count); i++) {
        f->steps_left--;
        guards->point.slots[KT_PARAM_SLOTS + count] = values->items[i];
        KT_TRY(walk(f, count + 1));
    }
    return KTUNE_OK;
}

ktune_status kt_load_defaults(kt_loader *loader)
{
    ktune_table *table = loader->table;
    const kt_space *space = table->space;
    const bool is_listed = space->default_count > 0;
    if (loader->query->is_exact_only || loader->lacks_instructions ||
        (!is_listed && kt_space_is_bare(space)))
        return KTUNE_OK;
    finder f = {.loader = loader, .steps_left = MAX_STEPS_TO_FIRST};
    KT_TRY(
        KT_NEW(f.rows, is_listed ? space->default_count : MAX_FOUND, &table->arena, loader->err));
    table->matcher.defaults = f.rows;
    for (size_t i = 0; i < space->default_count; i++) {
        kt_point_set_params(&loader->guards.point, space, space->defaults[i].items);
        KT_TRY(offer(&f));
    }
    for (size_t i = 0; i < space->param_count; i++)
        if (loader->guards.shapes_guard[KT_PARAM_SLOTS + i])
            f.deciding_count = i + 1;
    return is_listed ? KTUNE_OK : walk(&f, 0);
}
