#include "tuner/domain/group.h"

#include <assert.h>
#include <stdlib.h>

/* These decide which config a seed draws, so a change alters every seeded search. */
enum {
    REJECTION_DRAWS = 256,
    MAX_SPARSITY = 64, /* combinations for each legal one, if rejection sampling is to pay */
};

static size_t count_values(const kt_param_group *group, size_t level)
{
    return group->space->params[group->params[level]].values.count;
}

void kt_param_group_gather(kt_choice *row, const kt_param_group *group, const kt_choice *config)
{
    for (size_t level = 0; level < group->width; level++)
        row[level] = config[group->params[level]];
}

void kt_param_group_scatter(kt_choice *config, const kt_param_group *group, const kt_choice *row)
{
    for (size_t level = 0; level < group->width; level++)
        config[group->params[level]] = row[level];
}

void kt_param_group_scatter_reordered(kt_choice *config, const kt_param_group *group,
                                      const kt_choice *row)
{
    for (size_t level = 0; level < group->width; level++)
        config[group->order[level]] = row[level];
}

ktune_status kt_param_group_init(kt_param_group *group, const kt_space *space, kt_param_set params,
                                 const kt_predicates *predicates, kt_arena *arena, ktune_error *err)
{
    *group = (kt_param_group){.space = space,
                              .combinations = kt_count_combinations(params, space),
                              .diagram = &kt_diagram_empty};
    KT_TRY(KT_NEW(group->predicates, predicates->count, arena, err));
    for (; params; params &= params - 1) {
        const size_t param = kt_lowest_param(params);
        for (size_t i = 0; i < predicates->count; i++)
            if (predicates->items[i].params >> param == 1)
                group->predicates[group->predicate_count++] = &predicates->items[i];
        group->params[group->width++] = (uint8_t)param;
    }
    return KTUNE_OK;
}

/* The first predicate that fails, or NULL. The first that faults is put in `*fault`. */
static kt_predicate *find_failure(const kt_param_group *group, const kt_choice *config,
                                  const kt_predicate **fault)
{
    *fault = NULL;
    for (size_t i = 0; i < group->predicate_count; i++) {
        const kt_predicate_result result =
            kt_predicate_test(group->predicates[i], group->space, config);
        if (result == KT_FAILS)
            return group->predicates[i];
        if (result == KT_FAULTS && !*fault)
            *fault = group->predicates[i];
    }
    return NULL;
}

bool kt_param_group_admit(kt_param_group *group, const kt_choice *config)
{
    const kt_predicate *fault;
    kt_predicate *failure = find_failure(group, config, &fault);
    if (failure) {
        failure->has_failed = true;
    } else if (fault && !group->fault) {
        group->fault = fault;
        kt_choices_copy(group->faulty, config, group->space->param_count);
    }
    return !failure && !fault;
}

static int compare_rows(const void *a, const void *b, void *width)
{
    return kt_choices_compare(a, b, *(const size_t *)width);
}

ktune_status kt_param_group_index(kt_param_group *group, ktune_error *err)
{
    const size_t row_size = group->width * sizeof(kt_choice);
    const size_t count = kt_param_group_row_count(group);
    if (group->rows.failed)
        return kt_no_memory(err);
    if (count > 0)
        qsort_r(group->rows.data, count, row_size, compare_rows, &group->width);
    group->rows.size = 0;
    for (size_t i = 0; i < count; i++) {
        const kt_choice *row = kt_param_group_row(group, i);
        if (i + 1 < count && memcmp(row, row + group->width, row_size) == 0)
            continue;
        memmove(group->rows.data + group->rows.size, row, row_size);
        group->rows.size += row_size;
    }
    group->has_first = kt_param_group_seek(group, group->first, 0, 0);
    return KTUNE_OK;
}

ktune_status kt_param_group_list(kt_param_group *group, const kt_choice *configs, size_t count,
                                 ktune_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (kt_param_group_admit(group, &configs[i * group->width]))
            kt_text_add(&group->rows, &configs[i * group->width], group->width * sizeof *configs);
    KT_TRY(kt_param_group_index(group, err));
    group->is_exact = true;
    group->size = (double)kt_param_group_row_count(group);
    return KTUNE_OK;
}

/* The first row whose first `length` levels are not below those of `key`, or NULL. */
static const kt_choice *find_row(const kt_param_group *group, const kt_choice *key, size_t length)
{
    if (group->rows.size == 0)
        return NULL;
    const size_t count = kt_param_group_row_count(group);
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (kt_choices_compare(kt_param_group_row(group, middle), key, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? kt_param_group_row(group, low) : NULL;
}

bool kt_param_group_contains(const kt_param_group *group, const kt_choice *config)
{
    if (!group->is_exact || group->reordered) {
        const kt_predicate *fault;
        return !find_failure(group, config, &fault) && !fault;
    }
    kt_choice key[KT_MAX_PARAMS] = {0};
    kt_param_group_gather(key, group, config);
    const kt_choice *row = find_row(group, key, group->width);
    return row ? kt_choices_compare(row, key, group->width) == 0
               : kt_diagram_contains(group->diagram, key);
}

bool kt_param_group_seek(const kt_param_group *group, kt_choice *config, size_t level, size_t least)
{
    if (least >= count_values(group, level))
        return false;
    kt_choice key[KT_MAX_PARAMS] = {0};
    kt_param_group_gather(key, group, config);
    key[level] = (kt_choice)least;
    /* The diagram has the first combinations, so no listed row comes between two of its own. */
    const kt_choice *row =
        kt_diagram_seek(group->diagram, key, level) ? key : find_row(group, key, level + 1);
    if (!row || kt_choices_compare(row, key, level) != 0)
        return false;
    kt_param_group_scatter(config, group, row);
    return true;
}

void kt_param_group_draw_any(const kt_param_group *group, kt_choice *config, kt_random *random)
{
    for (size_t level = 0; level < group->width; level++)
        config[group->params[level]] =
            (kt_choice)kt_random_below(random, count_values(group, level));
}

void kt_param_group_draw(const kt_param_group *group, kt_choice *config, kt_random *random)
{
    assert(group->has_first);
    const bool is_indexed = group->is_exact && group->size <= KT_MAX_LISTED;
    const bool is_dense = group->size * MAX_SPARSITY >= group->combinations;
    for (int i = 0; i < REJECTION_DRAWS && is_dense && !is_indexed; i++) {
        kt_param_group_draw_any(group, config, random);
        if (kt_param_group_contains(group, config))
            return;
    }
    kt_choice drawn[KT_MAX_PARAMS] = {0};
    if (group->reordered) {
        kt_diagram_draw(group->reordered, drawn, random);
        kt_param_group_scatter_reordered(config, group, drawn);
        return;
    }
    const kt_choice *row = drawn;
    if (group->rows.size > 0)
        row = kt_param_group_row(group, kt_random_below(random, kt_param_group_row_count(group)));
    else if (is_indexed)
        kt_diagram_row_at(group->diagram, drawn, kt_random_below(random, (size_t)group->size));
    else
        kt_diagram_draw(group->diagram, drawn, random);
    kt_param_group_scatter(config, group, row);
}
