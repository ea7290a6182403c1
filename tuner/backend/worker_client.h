/*
 * The tuner's end of a worker. A crash or a hang costs one job: it becomes that job's reading, and
 * the next job gets a new process.
 */
#ifndef KT_TUNER_BACKEND_WORKER_CLIENT_H
#define KT_TUNER_BACKEND_WORKER_CLIENT_H

#include "tuner/compile/pool.h"
#include "tuner/process/child.h"
#include "tuner/worker/job.h"

typedef enum kt_remote_state {
    KT_REMOTE_ABSENT,
    KT_REMOTE_STARTING,
    KT_REMOTE_IDLE,
    KT_REMOTE_SETTING_UP,
    KT_REMOTE_RUNNING,
} kt_remote_state;

/* Set the first four, and leave the rest zero. */
typedef struct kt_remote {
    const kt_space *space;
    int device;
    kt_pool *pool;             /* which gives the worker its code */
    const kt_wrapper *wrapper; /* or NULL */

    kt_child child;
    kt_remote_state state;
    double limit_s; /* of the job at hand */
    double deadline;
} kt_remote;

/* Start a worker if there is none. It is idle some waits later. */
ktune_status kt_remote_start(kt_remote *remote, ktune_error *err);
void kt_remote_stop(kt_remote *remote);

/* Give an idle worker a job. */
ktune_status kt_remote_send(kt_remote *remote, const kt_job *job, ktune_error *err);

/*
 * Wait as kt_pool_wait() does, and attend to the worker. `*is_done` tells whether that ended a job
 * and filled in `reading`.
 */
ktune_status kt_remote_wait(kt_remote *remote, double seconds, bool *is_done, kt_reading *reading,
                            ktune_error *err);

/* Start a worker that has no job, and see one job through. An interruption fails this. */
ktune_status kt_remote_run(kt_remote *remote, const kt_job *job, kt_reading *reading,
                           ktune_error *err);

#endif
