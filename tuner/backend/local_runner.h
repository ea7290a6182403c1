/*
 * Doing jobs in the session's own process, in the CUDA context of the calling thread. That is for
 * the baselines that are functions of the caller, which no worker can reach.
 */
#ifndef KT_TUNER_BACKEND_LOCAL_RUNNER_H
#define KT_TUNER_BACKEND_LOCAL_RUNNER_H

#include "runtime/plan/context.h"
#include "tuner/backend/worker_client.h"
#include "tuner/worker/executor.h"

/* Zeroed, it is ready for its first job. */
typedef struct kt_local_runner {
    kt_context context;
    kt_executor *executor;
} kt_local_runner;

/* Do a job as that client's worker would, except that nothing stops it at its time limit. */
ktune_status kt_local_runner_run(kt_local_runner *runner, const kt_worker_client *client,
                                 const kt_job *job, kt_measurement *measurement, ktune_error *err);

void kt_local_runner_free(kt_local_runner *runner);

#endif
