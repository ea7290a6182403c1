/* A map from configs to their latest results on one problem, in the order of insertion. */
#ifndef KT_TUNER_SEARCH_TRIALS_H
#define KT_TUNER_SEARCH_TRIALS_H

#include "base/trial/trial.h"
#include "base/util/map.h"
#include "tuner/search/config_index.h"

/*
 * A prior: times that were measured for another size, GPU or revision, or read from a recording. It
 * may hold one config or all of them. Its configs may be illegal here, and it may be misleading.
 */
typedef struct kt_prior {
    const kt_choice *configs;
    const double *times; /* in any unit; INFINITY where the config failed */
    size_t count;
} kt_prior;

/*
 * Set `width`, and perhaps `keeps_times_only`, and zero the rest. The three arrays have one entry
 * for each trial. They may move when a config is added, so a pointer into them lasts until then.
 */
typedef struct kt_trials {
    size_t width;          /* params in a config */
    bool keeps_times_only; /* `results` stays NULL, and kt_trials_find() gives a blank result */
    size_t count;
    size_t capacity;
    kt_choice *configs;
    double *times_us; /* INFINITY for a failure */
    kt_result *results;
    kt_config_index index;
    kt_map strings; /* by hash: many configs fail with the same words */
    kt_arena arena;
} kt_trials;

/* Add a config's result, or replace it. Its strings are copied. */
ktune_status kt_trials_put(kt_trials *trials, const kt_choice *config, const kt_result *result,
                           ktune_error *err);

/* Remove a config if it is present. The last trial moves to its index. */
void kt_trials_remove(kt_trials *trials, const kt_choice *config);

/* The config's index, or `count` if it has not been tried. */
size_t kt_trials_index(const kt_trials *trials, const kt_choice *config);

/* NULL if the config has not been tried. */
const kt_result *kt_trials_find(const kt_trials *trials, const kt_choice *config);
void kt_trials_free(kt_trials *trials);

static inline const kt_choice *kt_trials_config(const kt_trials *trials, size_t index)
{
    return trials->configs + index * trials->width;
}

static inline kt_prior kt_trials_prior(const kt_trials *trials)
{
    return (kt_prior){trials->configs, trials->times_us, trials->count};
}

/* The least time; INFINITY if no trial has passed. */
double kt_trials_best_us(const kt_trials *trials);

/*
 * The fastest trial that passed and later failed, if it was clearly faster than `winner_us`.
 * Otherwise `count`.
 */
size_t kt_trials_fastest_rejected(const kt_trials *trials, double winner_us);

/* Sort trial indexes by time, the fastest first. Of equal times, the lower index comes first. */
void kt_trials_sort(const kt_trials *trials, size_t *indexes, size_t count);

/* The indexes of the configs that passed and are in `domain`, the fastest first. */
ktune_status kt_trials_rank(size_t **out, size_t *count, const kt_trials *trials,
                            const kt_domain *domain, kt_arena *arena, ktune_error *err);

#endif
