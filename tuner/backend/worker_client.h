/*
 * The session's side of a worker process. A crash or a hang costs one job: it becomes that job's
 * measurement, and the next job gets a new process.
 */
#ifndef KT_TUNER_BACKEND_WORKER_CLIENT_H
#define KT_TUNER_BACKEND_WORKER_CLIENT_H

#include "tuner/compile/pool.h"
#include "tuner/process/child.h"
#include "tuner/worker/job.h"

typedef enum kt_worker_client_state {
    KT_WORKER_ABSENT,
    KT_WORKER_STARTING,
    KT_WORKER_IDLE,
    KT_WORKER_SETTING_UP,
    KT_WORKER_RUNNING,
} kt_worker_client_state;

/* Set the first group, and leave the rest zero. */
typedef struct kt_worker_client {
    const kt_space *space;
    int device;
    double timeout_s; /* of each trial */
    const kt_control *control;
    kt_pool *pool;             /* which gives the worker its code */
    const kt_wrapper *wrapper; /* or NULL */

    kt_child child;
    kt_worker_client_state state;
    double limit_s; /* of the job at hand */
    double deadline;
} kt_worker_client;

/* Start a worker if there is none. It is idle some waits later. */
ktune_status kt_worker_client_start(kt_worker_client *client, ktune_error *err);
void kt_worker_client_stop(kt_worker_client *client);

/* Give an idle worker a job, with the client's time limit. */
ktune_status kt_worker_client_send(kt_worker_client *client, const kt_job *job, ktune_error *err);

/*
 * Wait as kt_pool_wait() does, and handle the worker's messages. `*is_done` tells whether that
 * ended a job and filled in `measurement`.
 */
ktune_status kt_worker_client_wait(kt_worker_client *client, double seconds, bool *is_done,
                                   kt_measurement *measurement, ktune_error *err);

/* Start a worker that has no job, and see one job through. A stop request fails this. */
ktune_status kt_worker_client_run(kt_worker_client *client, const kt_job *job,
                                  kt_measurement *measurement, ktune_error *err);

#endif
