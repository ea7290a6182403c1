/* The executor verifies and times configs on the GPU, in this process. */
#ifndef KT_TUNER_WORKER_EXECUTOR_H
#define KT_TUNER_WORKER_EXECUTOR_H

#include "tuner/worker/job.h"
#include "tuner/worker/modules.h"

typedef struct kt_executor kt_executor;

/*
 * The thread must have a context of that device. A reference command's outputs are kept in
 * `cache_folder`, unless that is NULL, for later executors. It and the space must outlive this one.
 */
ktune_status kt_executor_open(kt_executor **out, const kt_space *space, int device,
                              kt_code_source source, const char *cache_folder, ktune_error *err);
void kt_executor_close(kt_executor *executor);

/*
 * A job is done in two steps, since only the second is the config's own time. Setting up loads the
 * code, fills the inputs and runs the reference; if the measurement is still OK, the job can be
 * run.
 *
 * A config's failure is in the measurement. A failed status is the space's fault, or the machine's.
 * After a crash the context is dead, and only a new process can go on.
 */
ktune_status kt_executor_set_up(kt_executor *executor, const kt_job *job,
                                kt_measurement *measurement, ktune_error *err);
ktune_status kt_executor_run(kt_executor *executor, const kt_job *job, kt_measurement *measurement,
                             ktune_error *err);

typedef struct kt_array {
    const char *name;
    bool is_expected; /* it is what the reference gave for that output */
    kt_type type;
    size_t count;
    const void *elements;
} kt_array;

typedef ktune_status (*kt_array_visitor)(void *context, const kt_array *array, ktune_error *err);

/* Fetch each buffer as the last job left it, and each expected output. */
ktune_status kt_executor_each_array(kt_executor *executor, kt_array_visitor visit, void *context,
                                    ktune_error *err);

#endif
