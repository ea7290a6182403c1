/* Advice: what a search makes of its priors. They say where to start, and give more features. */
#ifndef KT_TUNER_SEARCH_PRIORS_H
#define KT_TUNER_SEARCH_PRIORS_H

#include "tuner/search/features.h"
#include "tuner/search/history.h"
#include "tuner/search/search.h"

enum { KT_MAX_OPENINGS = 16 };

typedef struct kt_advice {
    kt_features features;        /* of a config's own values */
    struct kt_adviser *advisers; /* the priors that hold enough to rate any config */
    size_t adviser_count;
    kt_covariance guess; /* over those features, and then each adviser's rating */
    kt_choice openings[KT_MAX_OPENINGS][KT_MAX_PARAMS]; /* of the domain; to be tried first */
    size_t opening_count;
} kt_advice;

/* `advice` must start zeroed, and be freed even if this fails. The domain must not be empty. */
ktune_status kt_advice_init(kt_advice *advice, const kt_search_setup *setup, kt_random *random,
                            kt_arena *arena, ktune_error *err);
void kt_advice_free(kt_advice *advice);

/* A config as a point for the model: `guess.features` numbers. */
void kt_advice_describe(float *point, const kt_advice *advice, const kt_choice *config);

/* How good a point is thought to be before any result, in standard deviations above the mean. */
float kt_advice_expect(const kt_advice *advice, const float *point);

/* Whether some adviser's ratings of `points` go with their `scores`, of mean 0 and variance 1. */
bool kt_advice_is_borne_out(const kt_advice *advice, const float *points, const kt_vector *scores,
                            size_t count);

/* An adviser's trials, the fastest first. */
const kt_attempts *kt_advice_ranking(const kt_advice *advice, size_t adviser);

#endif
