/*
 * What a run's host reference has answered. Workers die with their configs and come back to earlier
 * problems, so this is kept in a file with no name, which they inherit and which ends with the run.
 */
#ifndef KT_TUNER_WORKER_REFERENCE_CACHE_H
#define KT_TUNER_WORKER_REFERENCE_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start the memo, for this process and all that it starts. Without one, nothing is remembered. */
void kt_reference_cache_share(void);

/* Whether `size` bytes were kept under `key`, and are now in `out`. */
bool kt_reference_cache_get(void *out, size_t size, uint64_t key);

/* A failure costs only time, so none is reported. */
void kt_reference_cache_put(const void *bytes, size_t size, uint64_t key);

#endif
