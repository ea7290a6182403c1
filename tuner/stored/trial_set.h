/* The trials of one problem on one GPU: what recordings and other tuners' files hold. */
#ifndef KT_TUNER_STORED_TRIAL_SET_H
#define KT_TUNER_STORED_TRIAL_SET_H

#include "tuner/stored/snapshot.h"

typedef struct kt_set_trial {
    const char *config;
    const kt_value *values; /* one for each param */
    size_t value_count;
    size_t age_order;
    kt_result result;
} kt_set_trial;

typedef struct kt_trial_set {
    kt_space *space;
    const kt_gpu *gpu;
    const kt_series *series;
    kt_point problem;     /* with the GPU */
    const char *winner;   /* its config; NULL if these trials gave none */
    kt_set_trial *trials; /* the latest of each config, in order of their values */
    size_t count;         /* at least 1 */
} kt_trial_set;

/* `space` and `gpu` may be NULL and `problem` may leave keys out, as long as just one set fits. */
ktune_status kt_trial_set_read(kt_trial_set *out, kt_db *db, const char *space, const char *gpu,
                               const kt_settings *problem, kt_arena *arena, ktune_error *err);

#endif
