#include "tuner/domain/group.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* A step tries one value of one param. */
enum {
    MAX_STEPS = 1 << 25,
    MAX_ROWS = 1 << 20,
    PROBING_STEPS = 1 << 19,
    DRAWING_STEPS = 1 << 14,
    REJECTION_DRAWS = 256,
    BACKTRACKING_DRAWS = 16,
};

#define EVERY_PARAM (~(kt_param_set)0)

static size_t count_values(const kt_param_group *group, size_t level)
{
    return group->space->params[group->params[level]].values.count;
}

static bool is_listed(const kt_param_group *group)
{
    return group->rows.size > 0;
}

static const kt_choice *row_at(const kt_param_group *group, size_t index)
{
    return (const kt_choice *)(const void *)group->rows.data + index * group->width;
}

static void gather(kt_choice *row, const kt_param_group *group, const kt_choice *config)
{
    for (size_t level = 0; level < group->width; level++)
        row[level] = config[group->params[level]];
}

static void scatter(kt_choice *config, const kt_param_group *group, const kt_choice *row)
{
    for (size_t level = 0; level < group->width; level++)
        config[group->params[level]] = row[level];
}

static void copy_own(kt_choice *to, const kt_param_group *group, const kt_choice *from)
{
    for (size_t level = 0; level < group->width; level++)
        to[group->params[level]] = from[group->params[level]];
}

ktune_status kt_param_group_init(kt_param_group *group, const kt_space *space, kt_param_set params,
                                 const kt_predicates *predicates, kt_arena *arena, ktune_error *err)
{
    size_t taken = 0;
    *group = (kt_param_group){.space = space};
    KT_TRY(KT_NEW(group->predicates, predicates->count, arena, err));
    for (; params; params &= params - 1) {
        const size_t param = kt_lowest_param(params);
        for (size_t i = 0; i < predicates->count; i++)
            if (predicates->items[i].params >> param == 1)
                group->predicates[taken++] = &predicates->items[i];
        group->params[group->width++] = (uint8_t)param;
        group->first_predicate[group->width] = taken;
    }
    return KTUNE_OK;
}

/* The first predicate of these levels that fails, or NULL. One that faults is put in `*fault`. */
static kt_predicate *find_failure(const kt_param_group *group, const kt_choice *config, size_t from,
                                  size_t to, const kt_predicate **fault)
{
    for (size_t i = group->first_predicate[from]; i < group->first_predicate[to]; i++) {
        const kt_predicate_result result =
            kt_predicate_test(group->predicates[i], group->space, config);
        if (result == KT_FAILS)
            return group->predicates[i];
        if (result == KT_FAULTS && !*fault)
            *fault = group->predicates[i];
    }
    return NULL;
}

/* Count a combination that no predicate fails. */
static void count_combination(kt_param_group *group, const kt_choice *config,
                              const kt_predicate *fault)
{
    if (fault && !group->fault) {
        group->fault = fault;
        copy_own(group->faulty, group, config);
    }
    if (!fault && group->size++ == 0)
        copy_own(group->first, group, config);
}

/* A backtracking search over the combinations, which tests each predicate as early as it can. */
typedef struct walk {
    const kt_param_group *group;
    kt_param_group *counted; /* the same group, to count into; NULL to stop at the first */
    kt_random *random;       /* if given, each level starts at a random value and wraps round */
    size_t steps_left;
    bool has_found;
    kt_choice config[KT_MAX_PARAMS];
} walk;

static void reach_leaf(walk *w, const kt_predicate *fault)
{
    if (!w->counted) {
        w->has_found = !fault;
        return;
    }
    count_combination(w->counted, w->config, fault);
    if (!fault && w->counted->size <= MAX_ROWS) {
        kt_choice row[KT_MAX_PARAMS];
        gather(row, w->group, w->config);
        kt_text_add(&w->counted->rows, row, w->group->width * sizeof *row);
    }
}

/*
 * Search on from `level`, with conflict-directed backjumping. At a dead end, return the params that
 * caused it: changing any other param cannot help, so the search jumps back past those.
 */
static kt_param_set descend(walk *w, size_t level, size_t least, const kt_predicate *fault)
{
    if (level == w->group->width) {
        reach_leaf(w, fault);
        return EVERY_PARAM;
    }
    const size_t param = w->group->params[level];
    const size_t count = count_values(w->group, level);
    const size_t start = w->random ? kt_random_below(w->random, count) : 0;
    kt_param_set conflicts = 0;
    for (size_t i = start + least; i < start + count && w->steps_left > 0 && !w->has_found; i++) {
        const kt_predicate *first_fault = fault;
        w->steps_left--;
        w->config[param] = (kt_choice)(i < count ? i : i - count);
        kt_predicate *failure = find_failure(w->group, w->config, level, level + 1, &first_fault);
        if (failure && w->counted)
            failure->has_failed = true;
        const kt_param_set cause =
            failure ? failure->params : descend(w, level + 1, 0, first_fault);
        if (!(cause & kt_param_bit(param)))
            return cause;
        conflicts |= cause;
    }
    return conflicts;
}

typedef struct estimate {
    double size;
    double steps; /* of a whole walk */
} estimate;

/*
 * Knuth's estimate of a tree's size from one random path, which assumes that every node has as many
 * children as the path's node on its level. Returns the steps taken.
 */
static size_t probe(estimate *sum, kt_param_group *group, kt_random *random)
{
    kt_choice config[KT_MAX_PARAMS] = {0};
    const kt_predicate *fault = NULL;
    double nodes = 1;
    size_t steps = 0;
    for (size_t level = 0; level < group->width && nodes > 0; level++) {
        kt_choice *choice = &config[group->params[level]];
        kt_choice chosen = 0;
        size_t children = 0;
        for (*choice = 0; *choice < count_values(group, level); ++*choice, steps++) {
            kt_predicate *failure = find_failure(group, config, level, level + 1, &fault);
            if (failure)
                failure->has_failed = true;
            else if (kt_random_below(random, ++children) == 0)
                chosen = *choice;
        }
        *choice = chosen;
        sum->steps += nodes * (double)count_values(group, level);
        nodes *= (double)children;
    }
    fault = NULL;
    if (nodes > 0 && !find_failure(group, config, 0, group->width, &fault)) {
        count_combination(group, config, fault);
        sum->size += nodes;
    }
    return steps;
}

/* Leaves a legal combination in `group->first`, if it meets one. */
static estimate estimate_group(kt_param_group *group)
{
    kt_random random = {0};
    estimate sum = {0};
    size_t probes = 0;
    for (size_t steps = 0; steps < PROBING_STEPS; probes++)
        steps += probe(&sum, group, &random);
    group->size = 0;
    return (estimate){sum.size / (double)probes, sum.steps / (double)probes};
}

static double count_unpruned_steps(const kt_param_group *group)
{
    double steps = 0;
    for (size_t level = group->width; level-- > 0;)
        steps = (steps + 1) * (double)count_values(group, level);
    return steps;
}

ktune_status kt_param_group_enumerate(kt_param_group *group, ktune_error *err)
{
    const estimate guess =
        count_unpruned_steps(group) < MAX_STEPS ? (estimate){0} : estimate_group(group);
    if (guess.size == 0 || guess.steps < MAX_STEPS) {
        walk w = {.group = group, .counted = group, .steps_left = MAX_STEPS};
        descend(&w, 0, 0, NULL);
        group->is_exact = w.steps_left > 0;
    }
    if (group->rows.failed)
        return kt_no_memory(err);
    if (!group->is_exact || group->size > MAX_ROWS)
        kt_text_free(&group->rows);
    if (!group->is_exact && guess.size > group->size) {
        group->size = guess.size < 1 ? 1 : round(guess.size);
        kt_param_group_seek(group, group->first, 0, 0);
    }
    return KTUNE_OK;
}

static int compare_rows(const void *a, const void *b, void *width)
{
    return kt_choices_compare(a, b, *(const size_t *)width);
}

ktune_status kt_param_group_list(kt_param_group *group, const kt_choice *configs, size_t count,
                                 ktune_error *err)
{
    const size_t row_size = group->width * sizeof *configs;
    kt_text_add(&group->rows, configs, count * row_size);
    if (group->rows.failed)
        return kt_no_memory(err);
    if (count > 0)
        qsort_r(group->rows.data, count, row_size, compare_rows, &group->width);

    group->rows.size = 0;
    group->is_exact = true;
    for (size_t i = 0; i < count; i++) {
        const kt_choice *row = row_at(group, i);
        if (i + 1 < count && memcmp(row, row_at(group, i + 1), row_size) == 0)
            continue;
        const kt_predicate *fault = NULL;
        kt_predicate *failure = find_failure(group, row, 0, group->width, &fault);
        if (failure)
            failure->has_failed = true;
        else
            count_combination(group, row, fault);
        if (!failure && !fault) {
            memmove(group->rows.data + group->rows.size, row, row_size);
            group->rows.size += row_size;
        }
    }
    return KTUNE_OK;
}

/* The first row whose first `length` levels are not below those of `key`, or NULL. */
static const kt_choice *find_row(const kt_param_group *group, const kt_choice *key, size_t length)
{
    size_t low = 0;
    size_t high = (size_t)group->size;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (kt_choices_compare(row_at(group, middle), key, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < (size_t)group->size ? row_at(group, low) : NULL;
}

bool kt_param_group_contains(const kt_param_group *group, const kt_choice *config)
{
    if (!is_listed(group)) {
        const kt_predicate *fault = NULL;
        return !find_failure(group, config, 0, group->width, &fault) && !fault;
    }
    kt_choice key[KT_MAX_PARAMS] = {0};
    gather(key, group, config);
    const kt_choice *row = find_row(group, key, group->width);
    return row && kt_choices_compare(row, key, group->width) == 0;
}

static bool seek_row(const kt_param_group *group, kt_choice *config, size_t level, size_t least)
{
    kt_choice key[KT_MAX_PARAMS] = {0};
    gather(key, group, config);
    key[level] = (kt_choice)least;
    const kt_choice *row = find_row(group, key, level + 1);
    if (!row || kt_choices_compare(row, key, level) != 0)
        return false;
    scatter(config, group, row);
    return true;
}

static bool walk_to_legal(walk *w, kt_choice *config, size_t level, size_t least)
{
    copy_own(w->config, w->group, config);
    descend(w, level, least, NULL);
    if (w->has_found)
        copy_own(config, w->group, w->config);
    return w->has_found;
}

bool kt_param_group_seek(const kt_param_group *group, kt_choice *config, size_t level, size_t least)
{
    if (least >= count_values(group, level))
        return false;
    if (is_listed(group))
        return seek_row(group, config, level, least);
    return walk_to_legal(&(walk){.group = group, .steps_left = MAX_STEPS}, config, level, least);
}

/* Backtracking favours isolated combinations, so it is used only if rejection sampling fails. */
void kt_param_group_draw(const kt_param_group *group, kt_choice *config, kt_random *random)
{
    assert(group->size > 0);
    if (is_listed(group)) {
        scatter(config, group, row_at(group, kt_random_below(random, (size_t)group->size)));
        return;
    }
    for (int i = 0; i < REJECTION_DRAWS; i++) {
        for (size_t level = 0; level < group->width; level++)
            config[group->params[level]] =
                (kt_choice)kt_random_below(random, count_values(group, level));
        if (kt_param_group_contains(group, config))
            return;
    }
    for (int i = 0; i < BACKTRACKING_DRAWS; i++) {
        walk w = {.group = group, .random = random, .steps_left = DRAWING_STEPS};
        if (walk_to_legal(&w, config, 0, 0))
            return;
    }
    copy_own(config, group, group->first);
}
