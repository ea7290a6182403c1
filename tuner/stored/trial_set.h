/* The trials of one problem on one GPU: what recordings and other tuners' files hold. */
#ifndef KT_TUNER_STORED_TRIAL_SET_H
#define KT_TUNER_STORED_TRIAL_SET_H

#include "tuner/search/trials.h"
#include "tuner/stored/snapshot.h"

typedef struct kt_set_trial {
    kt_value values[KT_MAX_PARAMS];
    const kt_result *result;
} kt_set_trial;

typedef struct kt_trial_set {
    kt_space *space;
    const kt_gpu *gpu;
    const kt_series *series;
    kt_point problem;   /* with the GPU */
    const char *winner; /* its config; NULL if these trials gave none */
    size_t count;       /* of configs; at least 1 */

    kt_values *values; /* of each param, sorted */
    kt_trials trials;  /* with indexes of those as configs */
    size_t *order;
} kt_trial_set;

/* `space` and `gpu` may be NULL and `problem` may leave keys out, as long as just one set fits.
 * Free `out` even after a failure. */
ktune_status kt_trial_set_read(kt_trial_set *out, kt_db *db, const char *space, const char *gpu,
                               const kt_settings *problem, kt_arena *arena, ktune_error *err);
void kt_trial_set_free(kt_trial_set *set);

/* The latest trial of a config. They are numbered in order of their values. */
void kt_trial_set_get(kt_set_trial *out, const kt_trial_set *set, size_t number);

#endif
