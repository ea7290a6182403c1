/*
 * A session tunes one space's problems on one or more back ends, and stores what it finds. It
 * prints nothing and shares nothing with other sessions, so several may run in one process:
 *
 *     kt_session session = {.space = space, .options = options, .control.helper = helper};
 *     status = kt_gpu_backends_open(&session.backends, space, gpu_options, &notes, arena, err);
 *     if (status == KTUNE_OK)
 *         status = kt_session_run(&session, &problems, err);
 *     ... read session.tasks ...
 *     kt_session_close(&session);
 */
#ifndef KT_TUNER_ENGINE_SESSION_H
#define KT_TUNER_ENGINE_SESSION_H

#include "tuner/backend/backend.h"
#include "tuner/domain/problems.h"
#include "tuner/engine/range_task.h"
#include "tuner/process/control.h"

typedef enum kt_event_kind {
    KT_EVENT_PROGRESS, /* at least ten times a second during a search */
    KT_EVENT_TASK_END,
    KT_EVENT_WARNING,
} kt_event_kind;

/* It is valid during the callback only. */
typedef struct kt_event {
    kt_event_kind kind;
    int device;
    const kt_task *task; /* NULL for a warning. For a range, it is the range's own. */
    const char *message; /* of a warning */

    /* Of progress: */
    kt_stage stage;
    double share;   /* of the task that is done, from 0 to 1: an estimate */
    size_t tried;   /* configs, reused ones included */
    double best_us; /* or 0 */
} kt_event;

typedef struct kt_session_options {
    const char *db_path;
    const char *space_path; /* absolute, to tell later whether winners are stale; or NULL */
    bool has_strategy;      /* else each task gets the one that suits its domain */
    kt_strategy strategy;
    size_t budget_trials;   /* for each problem; 0 for no such limit */
    double budget_fraction; /* of a problem's legal configs; likewise */
    double budget_s;
    uint64_t seed;
    kt_objective objective; /* a problem gets its winner for time whatever this is */
    bool is_sustained;      /* that winner is ranked under a steady load */
    kt_shard shard;
    bool retunes;      /* reuse no stored trial */
    bool keeps_stored; /* tune only what has no winner or table under today's checks */
    bool renews;       /* search only where an earlier revision's winner is missing or now fails */
    bool uses_shipped; /* the shipped winners serve as priors */
    bool leaves_gaps;  /* make no range tables for the sizes between listed ones */
    const kt_prior *priors;
    size_t prior_count;

    /* May be NULL. With several GPUs it is called from their threads, but by one at a time. */
    void (*on_event)(void *context, const kt_event *event);
    void *event_context;
} kt_session_options;

/* Whether some configs are to be measured under a steady load. */
static inline bool kt_session_options_need_load(const kt_session_options *options)
{
    return options->is_sustained || options->objective != KT_TIME;
}

/* Set the first group, and leave the rest zero. */
typedef struct kt_session {
    const kt_space *space;
    kt_session_options options;
    kt_control control;
    kt_backends backends; /* opened with that control */

    kt_task *tasks; /* one for each problem, GPU model by GPU model */
    size_t task_count;
    kt_range_task **ranges; /* likewise for each range, and for the gaps between the problems */
    size_t range_count;
    bool *is_rule_excluding; /* for each of the space's rules: whether it excluded some config */
    double searching_s;      /* that the searches' own computing took, on all GPUs together */
    bool has_warned_of_nan;
    bool has_warned_of_energy;
    kt_arena arena;
} kt_session;

/* "exhaustive", "random" and "model", in the order of kt_strategy; then "auto" and NULL. */
extern const char *const kt_strategy_names[];

/*
 * Tune each problem on each model of GPU; identical GPUs share the work. Call it once. A task that
 * ends without a winner is no failure of this call, nor is a stop, nor a GPU's failure if an
 * identical one takes its work over. The tasks can be read whatever the status.
 */
ktune_status kt_session_run(kt_session *session, const kt_problems *problems, ktune_error *err);

/*
 * Make a run store what it has and return. Any thread may call this, and so may a signal handler.
 */
static inline void kt_session_stop(kt_session *session)
{
    session->control.is_stopped = true;
}

/* A back end's marks so far. A steady load is meant to meet the GPU's limits of power and heat. */
static inline unsigned kt_session_marks(const kt_session *session, const kt_backend *backend)
{
    const bool expects_throttling = kt_session_options_need_load(&session->options);
    return backend->marks & ~(expects_throttling ? (unsigned)KT_MARK_THROTTLED : 0);
}

/* The problems' tasks come first, and then those of the ranges. */
static inline const kt_task *kt_session_task(const kt_session *session, size_t index)
{
    return index < session->task_count ? &session->tasks[index]
                                       : &session->ranges[index - session->task_count]->task;
}

/* End the back ends' processes, which frees their GPU memory. The tasks can still be read. */
void kt_session_release(kt_session *session);

/* Close the back ends, and free the tasks. */
void kt_session_close(kt_session *session);

/* The problems and ranges that were tuned, in any revision of the space, on one of the session's
 * GPUs. */
ktune_status kt_session_list_tuned(kt_session *session, kt_problems *out, ktune_error *err);

/*
 * A search or a fit works on its own data, so the other GPUs need not wait for it. The first gives
 * the time to pass to the second, which counts it as searching and returns `status`.
 */
double kt_session_start_computing(kt_session *session);
ktune_status kt_session_end_computing(kt_session *session, double began, ktune_status status);

#endif
