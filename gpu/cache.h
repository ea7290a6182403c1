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

/* Compile one program with NVRTC for this machine's driver, and put its code in the cache. */
ktune_status kt_cache_compile(kt_code *out, const kt_program *program, int cc, kt_arena *arena,
                              ktune_error *err);

#endif
