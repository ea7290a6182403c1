/*
 * What each param does to the time.
 *
 * A search tries good values together, so the mean time of a value mostly reflects the values that
 * it was tried with. No figure here is such a mean: two are single trials, and the third is from a
 * model that holds the other params equal.
 */
#ifndef KT_TUNER_REPORT_EFFECTS_H
#define KT_TUNER_REPORT_EFFECTS_H

#include "tuner/search/trials.h"

enum { KT_MAX_LEVELS = 16 };

typedef struct kt_observations {
    const kt_space *space;
    const kt_trials *trials;
    size_t leader;    /* the trial that the others are compared with; it passed */
    bool is_complete; /* every legal config is there */
} kt_observations;

/*
 * A value that was tried or, for a param with many, a run of neighbours. Ratios are 0 if unknown.
 */
typedef struct kt_level {
    const char *label;
    size_t passed;
    size_t failed;
    double best;    /* its fastest trial, over the leader */
    double alone;   /* the same, of the trials that differ from the leader in nothing else */
    double typical; /* the model's factor, over that of the leader's level */
} kt_level;

typedef struct kt_effect {
    size_t param;
    kt_level levels[KT_MAX_LEVELS];
    size_t level_count;
    size_t leading; /* the leader's level */
    double swing;   /* the worst level over the best: by `typical` with a model, else by `best` */
    uint8_t *level_of; /* for each of the param's choices */
} kt_effect;

#define KT_CELL_FAILED (-1.0)

typedef struct kt_effects {
    kt_effect *items; /* of the params that varied, the largest swing first */
    size_t count;
    bool has_model; /* false if there were too few trials */
    double fit;     /* the share of the variance of log time that the model accounts for */

    /* For the first two, if there are two: `best` of each pair of levels, or KT_CELL_FAILED. */
    double pairs[KT_MAX_LEVELS][KT_MAX_LEVELS];
} kt_effects;

ktune_status kt_effects_find(kt_effects *out, const kt_observations *sample, kt_arena *arena,
                             ktune_error *err);

#endif
