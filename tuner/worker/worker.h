/* The process that runs kernels, and the messages that it exchanges with the tuner. */
#ifndef KT_TUNER_WORKER_WORKER_H
#define KT_TUNER_WORKER_WORKER_H

#include "tuner/process/wire.h"
#include "tuner/worker/caller_data.h"
#include "tuner/worker/job.h"

#define KT_WORKER_ROLE "ktune-worker"

enum {
    /* To the worker: */
    KT_MESSAGE_SETUP,   /* the first message: see kt_worker_send_setup() */
    KT_MESSAGE_JOB,     /* a kt_job */
    KT_MESSAGE_CODE,    /* what was asked for */
    KT_MESSAGE_NO_CODE, /* a ktune_error */
    KT_MESSAGE_OUTPUTS, /* a ktune_error, whose status is OK if the call's memory now has them */
    /* From the worker: */
    KT_MESSAGE_NEED_CODE,    /* a program */
    KT_MESSAGE_NEED_OUTPUTS, /* a kt_reference_call, followed by its memory */
    KT_MESSAGE_READY,        /* for its first job */
    KT_MESSAGE_RUNNING,      /* the job is set up, and its time limit starts */
    KT_MESSAGE_MEASUREMENT,  /* a kt_measurement */
    KT_MESSAGE_FAILURE,      /* a ktune_error; the worker then ends */
};

/* Send a new worker all that it needs to work on the space, with any data of the caller's. */
ktune_status kt_worker_send_setup(int socket, const kt_space *space, int device,
                                  const char *cache_folder, ktune_error *err);

void kt_wire_reference_call(kt_message *message, kt_reference_call *call); /* without its memory */
void kt_wire_job(kt_message *message, kt_job *job);

/* The process's main(): do jobs until the tuner hangs up. */
int kt_worker_main(void);

#endif
