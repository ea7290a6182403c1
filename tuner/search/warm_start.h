/*
 * How the model uses its priors (transfer learning): they supply the first configs to try, and
 * their rating of a config becomes an extra feature of it.
 */
#ifndef KT_TUNER_SEARCH_WARM_START_H
#define KT_TUNER_SEARCH_WARM_START_H

#include "tuner/search/features.h"
#include "tuner/search/search.h"

enum { KT_MAX_INITIAL_CONFIGS = 16 };

typedef struct kt_warm_start {
    kt_features features;          /* of a config's own values */
    struct kt_prior_model *priors; /* those with enough trials to rate any config */
    size_t prior_count;
    struct kt_cached_ratings *cache;
    kt_covariance defaults; /* over `features`, followed by each prior's rating */
    kt_choice initial[KT_MAX_INITIAL_CONFIGS][KT_MAX_PARAMS]; /* legal configs to try first */
    size_t initial_count;
} kt_warm_start;

/* `warm` must start zeroed, and be freed even if this fails. The domain must not be empty. */
ktune_status kt_warm_start_init(kt_warm_start *warm, const kt_search_setup *setup,
                                kt_random *random, kt_arena *arena, ktune_error *err);
void kt_warm_start_free(kt_warm_start *warm);

/* Encode a config as the model's input, a point of `defaults.features` floats. */
void kt_warm_start_encode(float *point, const kt_warm_start *warm, const kt_choice *config);

/* The score that the priors alone predict for a point, in standard deviations above the mean. */
float kt_warm_start_mean(const kt_warm_start *warm, const float *point);

/* Whether any prior's ratings of `points` correlate well with their standardised `scores`. */
bool kt_warm_start_correlates(const kt_warm_start *warm, const float *points,
                              const kt_vector *scores, size_t count);

/* The config that a prior ranks at `rank`, where 0 is its fastest. NULL past its last. */
const kt_choice *kt_warm_start_ranked(const kt_warm_start *warm, size_t prior, size_t rank);

#endif
