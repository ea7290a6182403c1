#include "tuner/search/trials.h"

#include <math.h>
#include <stdlib.h>

#define REMOVED SIZE_MAX /* as a place, since a map cannot drop a key */

static size_t *find_place(const kt_trials *trials, const kt_choice *config)
{
    size_t *place = kt_map_get(&trials->places, kt_choices_hash(config, trials->width));
    return place && *place != REMOVED ? place : NULL;
}

static ktune_status append(kt_trials *trials, size_t **place, const kt_choice *config,
                           ktune_error *err)
{
    kt_arena *arena = &trials->arena;
    const size_t row = (trials->width > 0 ? trials->width : 1) * sizeof *config;
    KT_TRY(
        KT_GOT(trials->configs = kt_arena_grow(arena, trials->configs, trials->count, row), err));
    KT_TRY(KT_GROW(trials->times_us, trials->count, arena, err));
    KT_TRY(KT_GROW(trials->results, trials->count, arena, err));
    KT_TRY(KT_NEW(*place, 1, arena, err));
    kt_choices_copy(trials->configs + trials->count * trials->width, config, trials->width);
    **place = trials->count++;
    return kt_map_put(&trials->places, kt_choices_hash(config, trials->width), *place, err);
}

ktune_status kt_trials_put(kt_trials *trials, const kt_choice *config, const kt_result *result,
                           ktune_error *err)
{
    size_t *place = find_place(trials, config);
    if (!place)
        KT_TRY(append(trials, &place, config, err));
    kt_result *kept = &trials->results[*place];
    *kept = *result;
    trials->times_us[*place] = result->outcome == KT_OUTCOME_OK ? result->time_us : HUGE_VAL;
    if (!result->detail)
        return KTUNE_OK;
    return KT_GOT(kept->detail = kt_arena_strdup(&trials->arena, result->detail), err);
}

void kt_trials_remove(kt_trials *trials, const kt_choice *config)
{
    size_t *place = find_place(trials, config);
    if (!place)
        return;
    const size_t last = --trials->count;
    if (*place != last) {
        const kt_choice *moved = kt_trials_config(trials, last);
        *find_place(trials, moved) = *place;
        kt_choices_copy(trials->configs + *place * trials->width, moved, trials->width);
        trials->times_us[*place] = trials->times_us[last];
        trials->results[*place] = trials->results[last];
    }
    *place = REMOVED;
}

const kt_result *kt_trials_find(const kt_trials *trials, const kt_choice *config)
{
    const size_t *place = find_place(trials, config);
    return place ? &trials->results[*place] : NULL;
}

void kt_trials_free(kt_trials *trials)
{
    kt_map_free(&trials->places);
    kt_arena_free(&trials->arena);
}

/* Ties go by the file's order, so that a ranking does not depend on the order of the trials. */
static int compare_places(const void *a, const void *b, void *context)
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
    qsort_r(*out, *count, sizeof **out, compare_places, (void *)trials);
    return KTUNE_OK;
}
