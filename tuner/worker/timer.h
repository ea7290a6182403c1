/*
 * Timing calls without their launch overhead: a graph of calls, each on its own copy of the data,
 * is timed as a whole after L2 has been flushed. The space's call pattern may put an ordinary
 * kernel before a call, and the time of those is then taken off.
 */
#ifndef KT_TUNER_WORKER_TIMER_H
#define KT_TUNER_WORKER_TIMER_H

#include "tuner/worker/buffers.h"
#include "tuner/worker/steady.h"

typedef struct kt_timer {
    CUevent start;
    CUevent stop;
    double idle_since;
    double ordinary_us; /* what one more ordinary kernel adds to a graph; 0 until it is needed */
    kt_steady_meter meter;
} kt_timer;

/* `*out` must be zeroed, and needs closing even after a failure. */
ktune_status kt_timer_open(kt_timer *out, int device, ktune_error *err);
void kt_timer_close(kt_timer *timer);

/*
 * Queue one plain call on the first copy. Its time can be read once the stream has been waited on.
 */
ktune_status kt_timer_call(const kt_timer *timer, const kt_buffers *buffers,
                           const kt_runnable *runnable, ktune_error *err);
ktune_status kt_timer_read(const kt_timer *timer, double *out_us, ktune_error *err);

/* The same as a graph: capture the call, reset the first copy, and queue the graph. */
ktune_status kt_timer_call_as_graph(const kt_timer *timer, kt_buffers *buffers,
                                    const kt_runnable *runnable, ktune_error *err);

typedef struct kt_timing_job {
    unsigned calls;    /* in the graph */
    double plain_us;   /* what a plain call took, launch overhead and all */
    double best_us;    /* 0 if there is none */
    double deadline;   /* no sample is begun that would end after it */
    bool is_sustained; /* take one sample, with its energy, while the graph runs over and over */
    bool avoids_graph; /* queue the calls one by one instead */
} kt_timing_job;

/*
 * Take the samples: fewer if `best_us` is clearly faster. The buffers keep the last one's outputs.
 */
ktune_status kt_timer_sample(kt_timer *timer, kt_buffers *buffers, const kt_runnable *runnable,
                             kt_timing_job timing, kt_measurement *measurement, ktune_error *err);

/*
 * Whether to take the plain call's time: it is far too slow to win, or there is no time for more.
 */
bool kt_timing_is_needless(kt_timing_job timing);

#endif
