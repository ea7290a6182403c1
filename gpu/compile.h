/* Compiling programs with NVRTC. None of this needs a GPU. */
#ifndef KT_GPU_COMPILE_H
#define KT_GPU_COMPILE_H

#include "base/code/code.h"
#include "base/space/program.h"
#include "gpu/targets.h"

/* Programs of one family, compiled together to share the compiler's start-up and one image. */
typedef struct kt_batch {
    const kt_program *programs;
    size_t count;
    kt_target gpu;          /* its capability; a suffix asks for specific instructions */
    const char *pch_folder; /* for precompiled headers, private to this process; may be NULL */
} kt_batch;

/*
 * Compile a batch, which succeeds or fails as a whole. `codes` receives one entry for each program.
 * If the status is COMPILE, `err` has the first error and `*log` the compiler's full output.
 */
ktune_status kt_nvrtc_compile(kt_code *codes, const char **log, const kt_batch *batch,
                              kt_arena *arena, ktune_error *err);

/* Fail with COMPILE and the first error of a compiler's log. */
ktune_status kt_compile_fail(const char *log, const kt_sources *sources,
                             const kt_compiler_info *compiler, ktune_error *err);

#endif
