/*
 * Tuning one task on one GPU. tuning.c calls the stages in order, and it alone changes the task:
 * find the reference config, explore the domain, and then select and store the winner for time, and
 * that of any other objective.
 */
#ifndef KT_TUNER_ENGINE_TUNING_H
#define KT_TUNER_ENGINE_TUNING_H

#include "tuner/engine/run.h"
#include "tuner/stored/baselines.h"

/* Take a pending task to its final state. If it gets no winner, that is no failure of this call. */
ktune_status kt_task_tune(kt_task *task, kt_run *run, ktune_error *err);

/* Mark a task as running; and give it its final state, by the `status` of its tuning. */
void kt_task_begin(kt_task *task, const kt_run *run);
ktune_status kt_task_end(kt_task *task, const kt_run *run, kt_task_state state,
                         ktune_status status);

/* What the stages share. */
typedef struct kt_tuning {
    kt_run *run;
    kt_backend *backend;
    const kt_space *space;
    const kt_session_options *options;
    const kt_task *task;
    kt_domain *domain;
    size_t recalled_count; /* the task's first so many trials come from earlier runs */
    kt_arena arena;
    ktune_error *err;
} kt_tuning;

kt_tuning kt_tuning_of(kt_task *task, kt_run *run, ktune_error *err);
void kt_tuning_free(kt_tuning *t);

/* The GPU memory that a launch at this point needs; 0 if the launch is not valid. */
double kt_tuning_bytes_needed(kt_tuning *t, const kt_point *point);

/* Only the search, which gives the task trials but no winner. */
ktune_status kt_tuning_search(kt_tuning *t);

/* Keep a result, in the task and in the database. */
ktune_status kt_tuning_record(kt_tuning *t, const kt_point *point, const kt_result *result);

/* Remove the stored winner, from the task and from the database. */
ktune_status kt_tuning_drop_winner(kt_tuning *t, kt_objective objective);

/* Add a config's figures under a steady load to its trial, if it has one that passed. */
ktune_status kt_tuning_record_sustained(kt_tuning *t, const kt_point *point,
                                        kt_sustained sustained);

/* The latest result of the point's config, or NULL. */
const kt_result *kt_tuning_find(const kt_tuning *t, const kt_point *point);

/* The configs that this run has tried. */
static inline size_t kt_tuning_tried(const kt_tuning *t)
{
    return t->task->trials.count - t->recalled_count;
}

/* If no config has passed when a budget of time ends, the search goes on until this. */
static inline double kt_longest_search_s(const kt_session_options *options)
{
    return 2 * options->budget_s + 30;
}

/* reference_config.c. Configs that fail on the way are recorded. */
ktune_status kt_find_reference_config(kt_point *out, bool *is_substitute, kt_tuning *t);

typedef struct kt_exploration {
    size_t reused;   /* the recalled trials that count for this search */
    bool is_settled; /* the search ran to its own end, and not to a budget's */
} kt_exploration;

/* explore.c. Without `searches`, only the default, the former winner and the retries are tried. */
ktune_status kt_explore(kt_exploration *out, kt_tuning *t, bool searches);

typedef struct kt_selection {
    enum { KT_NONE_PASSED, KT_WINNER_KEPT, KT_WINNER_MEASURED } kind;

    /* Of a measured one: */
    kt_point point;
    kt_result result;
    double default_us; /* or 0 */
    bool bits_vary;
    bool is_sustained;
    kt_baseline_results baselines;
} kt_selection;

/* select.c */
ktune_status kt_select(kt_selection *out, kt_tuning *t, kt_exploration exploration,
                       kt_objective objective);

/*
 * survey.c. Measure the energy of the ranked trials that may be best at the session's objective, or
 * of all of them in an exhaustive search. Those that lacked it are added to `*measured`.
 */
ktune_status kt_survey(size_t *measured, kt_tuning *t, kt_job_runner runner);

static inline bool kt_tuning_is_exhaustive(const kt_tuning *t)
{
    return t->options->has_strategy && t->options->strategy == KT_STRATEGY_EXHAUSTIVE;
}

/* The failure of a task that needs energy and cannot have it. */
static inline ktune_status kt_fail_without_energy(const char *obstacle, ktune_error *err)
{
    return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, "energy cannot be measured: %s", obstacle);
}

#endif
