#ifndef KT_BASE_UTIL_CLOCK_H
#define KT_BASE_UTIL_CLOCK_H

#include <pthread.h>
#include <time.h>

/* Seconds on a clock that never jumps. */
static inline double kt_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A condition variable whose timed waits go by that clock, and so take a kt_deadline(). */
static inline void kt_cond_init_monotonic(pthread_cond_t *cond)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

static inline struct timespec kt_deadline(double seconds_from_now)
{
    const double due = kt_now() + seconds_from_now;
    const time_t whole = (time_t)due;
    return (struct timespec){.tv_sec = whole, .tv_nsec = (long)(1e9 * (due - (double)whole))};
}

#endif
