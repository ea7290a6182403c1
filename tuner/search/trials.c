#include "tuner/search/trials.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#define REMOVED SIZE_MAX /* stored as the index, since a kt_map cannot remove a key */

static size_t *find_index(const kt_trials *trials, const kt_choice *config)
{
    size_t *index = kt_map_get(&trials->indexes, kt_choices_hash(config, trials->width));
    return index && *index != REMOVED ? index : NULL;
}

ktune_status kt_trials_put(kt_trials *trials, const kt_choice *config, const kt_result *result,
                           ktune_error *err)
{
    kt_arena *arena = &trials->arena;
    size_t *index = find_index(trials, config);
    if (!index) {
        const size_t row = (trials->width > 0 ? trials->width : 1) * sizeof *config;
        KT_TRY(kt_arena_grow(arena, &trials->configs, trials->count, row, err));
        KT_TRY(KT_GROW(trials->times_us, trials->count, arena, err));
        KT_TRY(KT_GROW(trials->results, trials->count, arena, err));
        KT_TRY(KT_NEW(index, 1, arena, err));
        KT_TRY(kt_map_put(&trials->indexes, kt_choices_hash(config, trials->width), index, err));
        kt_choices_copy(trials->configs + trials->count * trials->width, config, trials->width);
        *index = trials->count++;
    }
    kt_result *kept = &trials->results[*index];
    *kept = *result;
    trials->times_us[*index] = result->outcome == KT_OUTCOME_OK ? result->time_us : HUGE_VAL;
    if (result->failure.problem)
        KT_TRY(
            KT_GOT(kept->failure.problem = kt_arena_strdup(arena, result->failure.problem), err));
    if (!result->detail)
        return KTUNE_OK;
    return KT_GOT(kept->detail = kt_arena_strdup(arena, result->detail), err);
}

void kt_trials_remove(kt_trials *trials, const kt_choice *config)
{
    size_t *index = find_index(trials, config);
    if (!index)
        return;
    const size_t last = --trials->count;
    assert(*index <= last);
    if (*index != last) {
        const kt_choice *moved = kt_trials_config(trials, last);
        *find_index(trials, moved) = *index;
        kt_choices_copy(trials->configs + *index * trials->width, moved, trials->width);
        trials->times_us[*index] = trials->times_us[last];
        trials->results[*index] = trials->results[last];
    }
    *index = REMOVED;
}

size_t kt_trials_index(const kt_trials *trials, const kt_choice *config)
{
    const size_t *index = find_index(trials, config);
    return index ? *index : trials->count;
}

const kt_result *kt_trials_find(const kt_trials *trials, const kt_choice *config)
{
    const size_t *index = find_index(trials, config);
    return index ? &trials->results[*index] : NULL;
}

void kt_trials_free(kt_trials *trials)
{
    kt_map_free(&trials->indexes);
    kt_arena_free(&trials->arena);
}

static int compare_time_then_index(const void *a, const void *b, void *times_us)
{
    const size_t first = *(const size_t *)a;
    const size_t second = *(const size_t *)b;
    const double *times = times_us;
    const int order = kt_compare_doubles(&times[first], &times[second]);
    return order != 0 ? order : (first > second) - (first < second);
}

void kt_trials_sort(const kt_trials *trials, size_t *indexes, size_t count)
{
    qsort_r(indexes, count, sizeof *indexes, compare_time_then_index, trials->times_us);
}

/* Ties go by the space file's order, so that a ranking does not depend on the order of trials. */
static int compare_time_then_config(const void *a, const void *b, void *context)
{
    const kt_trials *trials = context;
    const size_t first = *(const size_t *)a;
    const size_t second = *(const size_t *)b;
    if (trials->times_us[first] != trials->times_us[second])
        return trials->times_us[first] < trials->times_us[second] ? -1 : 1;
    return kt_choices_compare(kt_trials_config(trials, first), kt_trials_config(trials, second),
                              trials->width);
}

ktune_status kt_trials_rank(size_t **out, size_t *count, const kt_trials *trials,
                            const kt_domain *domain, kt_arena *arena, ktune_error *err)
{
    *count = 0;
    KT_TRY(KT_NEW(*out, trials->count + 1, arena, err));
    for (size_t i = 0; i < trials->count; i++)
        if (isfinite(trials->times_us[i]) &&
            kt_domain_contains(domain, kt_trials_config(trials, i)))
            (*out)[(*count)++] = i;
    qsort_r(*out, *count, sizeof **out, compare_time_then_config, (void *)trials);
    return KTUNE_OK;
}
