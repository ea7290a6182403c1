/* `compiler: auto`: NVRTC where it can compile the space, and nvcc where only that can. */
#ifndef KT_TUNER_COMPILE_CHOOSE_H
#define KT_TUNER_COMPILE_CHOOSE_H

#include "tuner/compile/pool.h"

/*
 * Choose the compiler of a space that was loaded from a file, by compiling a few of its programs
 * for `gpu`. Call it before anything depends on the revision; a second call changes nothing. If
 * `auto` chooses nvcc, `notes` gets the reason.
 */
ktune_status kt_compiler_choose(kt_strings *notes, kt_space *space, const kt_gpu *gpu,
                                kt_pool *pool, kt_arena *arena, ktune_error *err);

/*
 * Do only as much of that as the revision depends on: nothing, unless the source includes files
 * that only nvcc can list. With no `control` nothing is compiled, and such a source is given to
 * nvcc.
 */
ktune_status kt_revision_complete(kt_space *space, const kt_control *control, kt_arena *arena,
                                  ktune_error *err);

#endif
