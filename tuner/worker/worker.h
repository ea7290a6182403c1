/* The process that runs kernels, and the messages that it exchanges with the tuner. */
#ifndef KT_TUNER_WORKER_WORKER_H
#define KT_TUNER_WORKER_WORKER_H

#define KT_WORKER_ROLE "ktune-worker"

enum {
    /* To the worker: */
    KT_MESSAGE_SPACE,   /* a device, a cache folder and a space; the first message */
    KT_MESSAGE_JOB,     /* a kt_job, and its two points */
    KT_MESSAGE_CODE,    /* what was asked for */
    KT_MESSAGE_NO_CODE, /* a ktune_error */
    /* From the worker: */
    KT_MESSAGE_NEED_CODE,   /* a program */
    KT_MESSAGE_READY,       /* for its first job */
    KT_MESSAGE_RUNNING,     /* the job is set up, and its time limit starts */
    KT_MESSAGE_MEASUREMENT, /* a kt_measurement */
    KT_MESSAGE_FAILURE,     /* a ktune_error; the worker then ends */
};

/* The process's main(): do jobs until the tuner hangs up. */
int kt_worker_main(void);

#endif
