/* `compiler: auto`: NVRTC where it can compile the space, and nvcc where only that can. */
#ifndef KT_TUNER_COMPILE_CHOOSE_H
#define KT_TUNER_COMPILE_CHOOSE_H

#include "tuner/compile/pool.h"

/*
 * Settle the compiler of a space that was loaded from a file, by compiling a few of its programs
 * for `gpu`, in `pool` unless that is NULL. Call it before anything depends on the revision; a
 * second call does nothing. `*reason` says why `auto` came to nvcc, and is else empty.
 */
ktune_status kt_compiler_choose(const char **reason, kt_space *space, const kt_gpu *gpu,
                                kt_pool *pool, kt_arena *arena, ktune_error *err);

/*
 * Do only as much of that as the revision depends on. That is nothing, unless the source includes
 * files that only nvcc can list.
 */
ktune_status kt_revision_complete(kt_space *space, kt_arena *arena, ktune_error *err);

#endif
