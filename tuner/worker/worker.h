/* The process that runs kernels, and the messages that it exchanges with the tuner. */
#ifndef KT_TUNER_WORKER_WORKER_H
#define KT_TUNER_WORKER_WORKER_H

#include "tuner/process/wire.h"
#include "tuner/worker/job.h"

#define KT_WORKER_ROLE "ktune-worker"

enum {
    /* To the worker: */
    KT_MESSAGE_SETUP,   /* a kt_worker_setup; the first message */
    KT_MESSAGE_JOB,     /* a kt_job */
    KT_MESSAGE_CODE,    /* what was asked for */
    KT_MESSAGE_NO_CODE, /* a ktune_error */
    /* From the worker: */
    KT_MESSAGE_NEED_CODE,   /* a program */
    KT_MESSAGE_READY,       /* for its first job */
    KT_MESSAGE_RUNNING,     /* the job is set up, and its time limit starts */
    KT_MESSAGE_MEASUREMENT, /* a kt_measurement */
    KT_MESSAGE_FAILURE,     /* a ktune_error; the worker then ends */
};

typedef struct kt_worker_setup {
    int device;
    const char *cache_folder;
    kt_node document; /* these two make the space */
    kt_sources sources;
    kt_call_pattern call_pattern; /* which a flag may have changed */
} kt_worker_setup;

void kt_wire_worker_setup(kt_message *message, kt_worker_setup *setup);
void kt_wire_job(kt_message *message, kt_job *job);

/* The process's main(): do jobs until the tuner hangs up. */
int kt_worker_main(void);

#endif
