/* Rows that never answer. Knowing them spares plans and exports the code of their configs. */
#include "runtime/table/loader.h"

bool kt_winner_is_unreachable(const ktune_table *table, const kt_table_winner *winner,
                              const int64_t *largest)
{
    if (!kt_guard_is_live(winner->row.guard, table->open_count, largest))
        return true;
    for (const kt_table_winner *better = winner->outranked_by; better;
         better = better->outranked_by)
        if (kt_guard_covers(better->row.guard, winner->row.guard, table->open_count, largest))
            return true;
    return false;
}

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

bool kt_default_is_unreachable(const ktune_table *table, const kt_guard *guard, size_t position,
                               const int64_t *largest)
{
    if (!kt_guard_is_live(guard, table->open_count, largest))
        return true;
    for (size_t i = 0; i < position; i++)
        if (kt_guard_covers(table->matcher.defaults[i].guard, guard, table->open_count, largest))
            return true;
    for (size_t i = 0; i < table->winner_count; i++)
        if (reaches_all(table, &table->winners[i], largest) &&
            kt_guard_covers(table->winners[i].row.guard, guard, table->open_count, largest))
            return true;
    return false;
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
