/*
 * The time and energy of work under a steady load. The work is queued in short batches, so that the
 * GPU never waits, and the events between the batches are the clock.
 *
 * NVML's energy counter moves only every 10 to 100 ms. So a window begins and ends just after it
 * has moved, and holds the work whose energy that is.
 */
#ifndef KT_TUNER_WORKER_STEADY_H
#define KT_TUNER_WORKER_STEADY_H

#include "base/trial/trial.h"
#include "gpu/driver.h"
#include "tuner/worker/nvml.h"

enum { KT_QUEUED_BATCHES = 3 };

/* Set `device`, and leave the rest zero. The first measurement opens it. */
typedef struct kt_steady_meter {
    int device;
    bool is_open;
    kt_nvml nvml;
    CUevent start;
    CUevent ends[KT_QUEUED_BATCHES + 1]; /* of the batches, in turn */
    double warm_until;                   /* by kt_now(): a later load must warm the GPU up again */
} kt_steady_meter;

void kt_steady_meter_free(kt_steady_meter *meter);

typedef struct kt_steady_work {
    ktune_status (*launch)(const void *context, ktune_error *err); /* queue it once */
    const void *context;
    CUstream stream;
    double launch_us; /* roughly */
} kt_steady_work;

/* The figures of one launch. The energy is 0 if the counter is missing or stuck. */
ktune_status kt_steady_measure(kt_steady_meter *meter, kt_sustained *out, kt_steady_work work,
                               ktune_error *err);

#endif
