/* The latest result of each config that has been tried on one problem. */
#ifndef KT_TUNER_SEARCH_TRIALS_H
#define KT_TUNER_SEARCH_TRIALS_H

#include "base/trial/trial.h"
#include "base/util/map.h"
#include "tuner/domain/domain.h"

/*
 * Times from elsewhere: another size, GPU or revision, or a recording. It may hold anything from
 * one winner to a whole table, its configs may be illegal here, and it may mislead.
 */
typedef struct kt_prior {
    const kt_choice *configs;
    const double *times; /* in any unit; INFINITY where the config failed */
    size_t count;
} kt_prior;

/* Set `width`, and leave the rest zero. */
typedef struct kt_trials {
    size_t width; /* of a config */
    size_t count;
    kt_choice *configs;
    double *times_us; /* INFINITY for a failure */
    kt_result *results;
    kt_map places;
    kt_arena arena;
} kt_trials;

/* Add a config's result, or replace it. The detail is copied. */
ktune_status kt_trials_put(kt_trials *trials, const kt_choice *config, const kt_result *result,
                           ktune_error *err);

/* Make it as if the config had not been tried. The last one takes its index. */
void kt_trials_remove(kt_trials *trials, const kt_choice *config);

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

/* The indexes of the configs that passed and are in `domain`, the fastest first. */
ktune_status kt_trials_rank(size_t **out, size_t *count, const kt_trials *trials,
                            const kt_domain *domain, kt_arena *arena, ktune_error *err);

#endif
