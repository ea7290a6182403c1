/*
 * What one session's threads and child processes have in common: the program that children run, a
 * stop request and a lock. Sessions share nothing, so a process may run several at once.
 */
#ifndef KT_TUNER_PROCESS_CONTROL_H
#define KT_TUNER_PROCESS_CONTROL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/util/error.h"

/* Set `helper`, and leave the rest zero. */
typedef struct kt_control {
    const char *helper; /* libexec/ktune/ktune-helper, or a program that calls kt_helper_main() */
    atomic_bool is_stopped;
    pthread_mutex_t *lock; /* while several threads run; else NULL */
} kt_control;

/* Fails once a stop has been requested. Every long wait calls it. */
ktune_status kt_control_check(const kt_control *control, ktune_error *err);

/*
 * Call `work` for each of `count` indexes, each in its own thread, and wait for them all. A thread
 * holds the lock while it runs, so what they share needs no other. It unlocks while it waits or
 * computes on its own data, which is nearly always. A count of 1 is a plain call, with no lock.
 */
ktune_status kt_control_run(kt_control *control, void (*work)(void *context, size_t index),
                            void *context, size_t count, ktune_error *err);

/* Between these two, the calling thread may touch nothing that another may change. */
void kt_control_unlock(const kt_control *control);
void kt_control_lock(const kt_control *control);

/*
 * Let the other threads run until `socket`, which may be -1, can be read. That is for at most
 * `milliseconds` and never for long, since they may do what the caller is waiting for. False if
 * there are no other threads.
 */
bool kt_control_yield(const kt_control *control, int socket, int milliseconds);

#endif
