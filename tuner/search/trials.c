#include "tuner/search/trials.h"

#include <math.h>
#include <stdlib.h>

#include "base/util/hash.h"

/* Unlike an arena, realloc() keeps no smaller copies, and room that is unused is not resident. */
static ktune_status make_room(kt_trials *trials, ktune_error *err)
{
    if (trials->count < trials->capacity)
        return KTUNE_OK;
    const size_t capacity = trials->capacity > 0 ? 2 * trials->capacity : 8;
    kt_choice *configs = realloc(trials->configs, (capacity * trials->width + 1) * sizeof *configs);
    KT_TRY(KT_GOT(configs, err));
    trials->configs = configs;
    double *times_us = realloc(trials->times_us, capacity * sizeof *times_us);
    KT_TRY(KT_GOT(times_us, err));
    trials->times_us = times_us;
    if (!trials->keeps_times_only) {
        kt_result *results = realloc(trials->results, capacity * sizeof *results);
        KT_TRY(KT_GOT(results, err));
        trials->results = results;
    }
    trials->capacity = capacity;
    return KTUNE_OK;
}

static ktune_status intern(kt_trials *trials, const char **string, ktune_error *err)
{
    if (!*string)
        return KTUNE_OK;
    const uint64_t hash = kt_hash_string(0, *string);
    char *copy = kt_map_get(&trials->strings, hash);
    if (!copy)
        KT_TRY(KT_GOT(copy = kt_arena_strdup(&trials->arena, *string), err));
    *string = copy;
    return kt_map_put(&trials->strings, hash, copy, err);
}

ktune_status kt_trials_put(kt_trials *trials, const kt_choice *config, const kt_result *result,
                           ktune_error *err)
{
    kt_result kept = *result;
    const size_t index = kt_trials_index(trials, config);
    if (!trials->keeps_times_only) {
        KT_TRY(intern(trials, &kept.failure.problem, err));
        KT_TRY(intern(trials, &kept.detail, err));
    }
    kept.failure.passed_us = 0;
    if (index < trials->count && !trials->keeps_times_only && kept.outcome != KT_OUTCOME_OK) {
        const kt_result *old = &trials->results[index];
        kept.failure.passed_us = fmax(old->time_us, old->failure.passed_us);
    }
    if (index == trials->count) {
        KT_TRY(make_room(trials, err));
        kt_choices_copy(trials->configs + index * trials->width, config, trials->width);
        KT_TRY(kt_config_index_add(&trials->index, trials->configs, trials->width, err));
        trials->count++;
    }
    trials->times_us[index] = kept.outcome == KT_OUTCOME_OK ? kept.time_us : HUGE_VAL;
    if (!trials->keeps_times_only)
        trials->results[index] = kept;
    return KTUNE_OK;
}

void kt_trials_remove(kt_trials *trials, const kt_choice *config)
{
    const size_t index = kt_trials_index(trials, config);
    if (index == trials->count)
        return;
    kt_config_index_remove(&trials->index, trials->configs, trials->width, index);
    const size_t last = --trials->count;
    if (index == last)
        return;
    kt_choices_copy(trials->configs + index * trials->width, kt_trials_config(trials, last),
                    trials->width);
    trials->times_us[index] = trials->times_us[last];
    if (!trials->keeps_times_only)
        trials->results[index] = trials->results[last];
}

size_t kt_trials_index(const kt_trials *trials, const kt_choice *config)
{
    const size_t row = kt_config_index_find(&trials->index, trials->configs, trials->width, config);
    return row == KT_NO_ROW ? trials->count : row;
}

const kt_result *kt_trials_find(const kt_trials *trials, const kt_choice *config)
{
    static const kt_result blank = {0};
    const size_t index = kt_trials_index(trials, config);
    if (index == trials->count)
        return NULL;
    return trials->keeps_times_only ? &blank : &trials->results[index];
}

void kt_trials_free(kt_trials *trials)
{
    free(trials->configs);
    free(trials->times_us);
    free(trials->results);
    kt_config_index_free(&trials->index);
    kt_map_free(&trials->strings);
    kt_arena_free(&trials->arena);
    *trials = (kt_trials){.width = trials->width, .keeps_times_only = trials->keeps_times_only};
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

double kt_trials_best_us(const kt_trials *trials)
{
    double least = HUGE_VAL;
    for (size_t i = 0; i < trials->count; i++)
        least = fmin(least, trials->times_us[i]);
    return least;
}

size_t kt_trials_fastest_rejected(const kt_trials *trials, double winner_us)
{
    size_t fastest = trials->count;
    double limit_us = winner_us / 1.05; /* a single trial's time may be off by a few percent */
    for (size_t i = 0; i < trials->count; i++) {
        const double passed_us = trials->results[i].failure.passed_us;
        if (passed_us > 0 && passed_us < limit_us) {
            fastest = i;
            limit_us = passed_us;
        }
    }
    return fastest;
}
