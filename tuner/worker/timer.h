/*
 * Timing calls without their launch overhead: a graph of back-to-back calls, each on its own copy
 * of the data, is timed as a whole after L2 has been flushed.
 */
#ifndef KT_TUNER_WORKER_TIMER_H
#define KT_TUNER_WORKER_TIMER_H

#include "tuner/worker/buffers.h"

typedef struct kt_stopwatch {
    CUevent start;
    CUevent stop;
    double idle_since;
} kt_stopwatch;

/* `*out` must be zeroed, and needs closing even after a failure. */
ktune_status kt_stopwatch_open(kt_stopwatch *out, ktune_error *err);
void kt_stopwatch_close(kt_stopwatch *watch);

/* Queue one plain call on the first copy. Its time can be read once the stream has been waited on.
 */
ktune_status kt_stopwatch_call(const kt_stopwatch *watch, const kt_stage *stage,
                               const kt_runnable *runnable, ktune_error *err);
ktune_status kt_stopwatch_read(const kt_stopwatch *watch, double *out_us, ktune_error *err);

typedef struct kt_race {
    unsigned calls;  /* in the graph */
    double plain_us; /* what a plain call took, launch overhead and all */
    double rival_us; /* 0 if there is none */
    double deadline; /* no sample is begun that would end after it */
} kt_race;

/* Fill in the reading's samples: few if the rival is clearly faster. The buffers keep the last. */
ktune_status kt_stopwatch_race(kt_stopwatch *watch, kt_stage *stage, const kt_runnable *runnable,
                               kt_race race, kt_reading *reading, ktune_error *err);

/* Whether the plain call already tells all that is worth knowing, or all that there is time for. */
bool kt_race_is_needless(kt_race race);

#endif
