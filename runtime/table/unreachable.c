/* Rows that never answer. Knowing them spares plans and exports the code of their configs. */
#include "runtime/table/loader.h"

static bool reaches_all(const ktune_table *table, const kt_table_winner *winner,
                        const int64_t *largest)
{
    for (size_t axis = 0; axis < table->open_count; axis++) {
        const kt_reach reach = table->matcher.axes[axis].reach;
        const int64_t most = largest ? largest[axis] : INT64_MAX;
        if (reach == KT_REACH_OWN ||
            !kt_reaches(reach, winner->sizes[table->open_keys[axis]], most))
            return false;
    }
    return true;
}

/* Whether one of `count` winners may serve all sizes that the guard admits, however far. */
static bool is_served_by_any(const ktune_table *table, size_t count, const kt_guard *guard,
                             const int64_t *largest)
{
    for (const kt_table_winner *w = table->winners; w < table->winners + count; w++)
        if (reaches_all(table, w, largest) &&
            kt_guard_covers(w->row.guard, guard, table->open_count, largest))
            return true;
    return false;
}

/* Whether some region of the range table is always as near as the winner, and as legal. */
static bool is_within_range(const ktune_table *table, const kt_table_range *range,
                            const kt_table_winner *winner, const int64_t *largest)
{
    bool is_within =
        !range->has_holes && range != winner->range && range->regions->row.rank < winner->row.rank;
    for (size_t key = 0; key < table->space->key_count && is_within; key++) {
        const kt_span *span = &range->range.box.spans[key];
        is_within = span->least <= winner->least[key] && winner->sizes[key] <= span->most;
    }
    for (size_t i = 0; i < range->region_count && is_within; i++)
        is_within = kt_guard_covers(range->regions[i].row.guard, winner->row.guard,
                                    table->open_count, largest);
    return is_within;
}

bool kt_winner_is_unreachable(const ktune_table *table, const kt_table_winner *winner,
                              const int64_t *largest)
{
    if (!kt_guard_is_live(winner->row.guard, table->open_count, largest))
        return true;
    for (const kt_table_winner *better = winner->outranked_by; better;
         better = better->outranked_by)
        if (kt_guard_covers(better->row.guard, winner->row.guard, table->open_count, largest))
            return true;
    for (size_t i = 0; i < table->range_count; i++)
        if (is_within_range(table, table->ranges[i], winner, largest))
            return true;
    return kt_is_fallback(winner) &&
           is_served_by_any(table, table->fallback_rank, winner->row.guard, largest);
}

bool kt_default_is_unreachable(const ktune_table *table, const kt_guard *guard, size_t position,
                               const int64_t *largest)
{
    if (!kt_guard_is_live(guard, table->open_count, largest))
        return true;
    for (size_t i = 0; i < position; i++)
        if (kt_guard_covers(table->matcher.defaults[i].guard, guard, table->open_count, largest))
            return true;
    return is_served_by_any(table, table->winner_count, guard, largest);
}

void kt_table_mark_needed(const ktune_table *table, const int64_t *largest, bool *is_needed)
{
    const kt_matcher *matcher = &table->matcher;
    for (const kt_group *group = matcher->groups; group < matcher->groups + matcher->group_count;
         group++)
        for (size_t i = 0; i < group->row_count; i++)
            if (!kt_winner_is_unreachable(table, &table->winners[group->rows[i].rank], largest))
                is_needed[group->rows[i].config] = true;
    for (size_t i = 0; i < matcher->default_count; i++)
        if (!kt_default_is_unreachable(table, matcher->defaults[i].guard, i, largest))
            is_needed[matcher->defaults[i].config] = true;
}
