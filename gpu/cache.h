/*
 * Compiled code on disk, shared by all runs and applications of a user: $KTUNE_CACHE, else
 * $XDG_CACHE_HOME/ktune/code. It only ever saves time, so its failures are not reported.
 */
#ifndef KT_GPU_CACHE_H
#define KT_GPU_CACHE_H

#include "gpu/compile.h"

/* False if the program's code for this capability is missing or damaged. */
bool kt_cache_get(kt_code *out, uint64_t key, int cc, kt_arena *arena);

/* Keep the codes that a compiler gave for `batch`. */
void kt_cache_put(const kt_batch *batch, const kt_code *codes);

/* Drop what was used longest ago until the cache is within $KTUNE_CACHE_SIZE, by default 512Mi. */
void kt_cache_trim(void);

#endif
