/* Locks between processes, and between threads, that end with their holder. */
#ifndef KT_TUNER_PROCESS_LOCK_H
#define KT_TUNER_PROCESS_LOCK_H

#include "tuner/process/control.h"

/* A zeroed one is not held. */
typedef struct kt_lock {
    bool is_open;
    int file;
} kt_lock;

/* Wait for the lock `key` of the file at `path`, which is made if need be. A stop fails this. */
ktune_status kt_lock_take(kt_lock *out, const char *path, uint64_t key, const kt_control *control,
                          ktune_error *err);
void kt_lock_free(kt_lock *lock);

#endif
