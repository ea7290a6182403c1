/*
 * The disk cache of compiled code, shared by all of a user's processes: $KTUNE_CACHE, else
 * $XDG_CACHE_HOME/ktune/code. It only saves time, so its failures are not reported.
 */
#ifndef KT_GPU_CACHE_H
#define KT_GPU_CACHE_H

#include "gpu/compile.h"

/* Read a program's code for this capability. Every failure but NO_MEMORY is a cache miss. */
ktune_status kt_cache_read(kt_code *out, uint64_t key, int cc, kt_arena *arena);

/* Store the code of each program of `batch`. */
void kt_cache_put(const kt_batch *batch, const kt_code *codes);

/* Evict the least recently used files until the cache fits $KTUNE_CACHE_SIZE (default 512Mi). */
void kt_cache_trim(void);

/* Compile one program with NVRTC for this machine's driver, and put its code in the cache. */
ktune_status kt_cache_compile(kt_code *out, const kt_program *program, int cc, kt_arena *arena,
                              ktune_error *err);

#endif
