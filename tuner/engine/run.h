/* A run: one GPU's part of a session, and one row of the database's table `runs`. */
#ifndef KT_TUNER_ENGINE_RUN_H
#define KT_TUNER_ENGINE_RUN_H

#include "tuner/engine/db_writer.h"
#include "tuner/engine/session.h"
#include "tuner/worker/caller_data.h"

/* Set the first group, and leave the rest zero. */
typedef struct kt_run {
    kt_session *session;
    kt_backend *backend;
    kt_task *tasks; /* identical GPUs share these */
    size_t task_count;
    kt_range_task **ranges; /* and these */
    size_t range_count;

    kt_map families; /* by kt_problem_family(), the last of the range tasks that were added */
    kt_run_row row;
    kt_db *db;
    kt_db_writer *writer;
    size_t winner_count;
    unsigned marks;    /* that the row has been given */
    ktune_error error; /* a failure ends the run */
    bool is_replaced;  /* it failed, and an identical GPU has taken its work over */
} kt_run;

/* Open the database. With `recalls`, which one run of each model needs, read what it has. */
ktune_status kt_run_begin(kt_run *run, bool recalls, ktune_error *err);

/* Commit the rest, and close the database. The run need not have begun. */
ktune_status kt_run_end(kt_run *run, ktune_error *err);

/* Store the marks that the back end has gained since the last call, and warn of them. */
ktune_status kt_run_update_marks(kt_run *run, ktune_error *err);

/* Store the cubin of the point's config, so that applications need no compiler. */
ktune_status kt_run_store_code(const kt_run *run, const kt_point *point, ktune_error *err);

/* The same for the default configs, which lookups fall back to. */
ktune_status kt_run_store_default_code(const kt_run *run, const kt_point *problem,
                                       ktune_error *err);

void kt_run_notify(const kt_run *run, kt_event event);
void kt_run_warn(const kt_run *run, const char *format, ...) KT_PRINTF(2);

/* The problems' tasks come first, and then those of the ranges. */
static inline kt_task *kt_run_task(const kt_run *run, size_t index)
{
    return index < run->task_count ? &run->tasks[index]
                                   : &run->ranges[index - run->task_count]->task;
}

static inline bool kt_run_is_shard(const kt_run *run)
{
    return run->session->options.shard.count > 0;
}

/* What a search that has run to its own end was of: the space's domain, on this data. */
static inline uint64_t kt_run_settled_hash(const kt_run *run)
{
    return kt_hash_caller_data(run->session->space->domain_hash, run->session->space);
}

/* Whether its searches learn from results, and so from priors. */
static inline bool kt_run_may_learn(const kt_run *run)
{
    const kt_session_options *options = &run->session->options;
    return !options->has_strategy || options->strategy == KT_STRATEGY_MODEL;
}

#endif
