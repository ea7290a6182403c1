/* Initialisation that runs once per process, and whose result every caller gets. */
#ifndef KT_BASE_UTIL_ONCE_H
#define KT_BASE_UTIL_ONCE_H

#include <pthread.h>

#include "base/util/error.h"

/* Start with `{.lock = PTHREAD_MUTEX_INITIALIZER}`. */
typedef struct kt_once {
    pthread_mutex_t lock;
    bool is_done;
    ktune_error result;
} kt_once;

/* Running out of memory is not remembered: the next call runs `initialise` again. */
static inline ktune_status kt_once_run(kt_once *once, ktune_status (*initialise)(ktune_error *),
                                       ktune_error *err)
{
    pthread_mutex_lock(&once->lock);
    if (!once->is_done)
        once->result.status = initialise(&once->result);
    const ktune_status status = once->result.status;
    once->is_done = status != KTUNE_ERROR_NO_MEMORY;
    if (status != KTUNE_OK && err)
        *err = once->result;
    pthread_mutex_unlock(&once->lock);
    return status;
}

#endif
