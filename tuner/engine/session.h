/*
 * The GPUs of one command; most often there is one. Each model has a task for each problem, and
 * each GPU takes the next one of its model that is free.
 */
#ifndef KT_TUNER_ENGINE_SESSION_H
#define KT_TUNER_ENGINE_SESSION_H

#include "tuner/engine/task.h"

typedef struct kt_fleet {
    const kt_space *space;
    kt_tuning *tunings; /* one for each GPU */
    size_t tuning_count;
    kt_task *tasks; /* model by model */
    size_t task_count;
    bool *is_rule_excluding; /* for each of the space's rules */
    bool has_bad_input;      /* which no other GPU need meet again */
    kt_progress progress;
    kt_arena arena;
} kt_fleet;

/*
 * Tune each problem on each model, and store what is found. A problem that is left without a winner
 * is no failure of this call; nor is a GPU's, if a like one takes its work over. `*out` needs
 * freeing either way.
 */
ktune_status kt_fleet_tune(kt_fleet *out, kt_backend *const *backends, size_t count,
                           const kt_problems *problems, const kt_tuning_options *options,
                           ktune_error *err);
void kt_fleet_free(kt_fleet *fleet);

#endif
