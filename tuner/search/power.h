/*
 * Choosing the configs whose energy is worth measuring. Their times are known, so what is left to
 * learn is their power. A Gaussian process models that, and the next config is the one that could
 * well cost least: a fast one, or a slower one that is unlike those measured so far.
 */
#ifndef KT_TUNER_SEARCH_POWER_H
#define KT_TUNER_SEARCH_POWER_H

#include "tuner/search/trials.h"

typedef struct kt_power_candidates {
    const kt_space *space;
    const kt_trials *trials;
    const size_t *indexes; /* of trials, the fastest first; any that have failed are passed over */
    size_t count;
    kt_objective objective; /* energy or EDP */
} kt_power_candidates;

/* The trial to measure next; `trials->count` if no other is likely to beat those that have been. */
ktune_status kt_power_propose(size_t *out, const kt_power_candidates *candidates, ktune_error *err);

#endif
