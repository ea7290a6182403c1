/* From programs to code, by NVRTC. None of this needs a GPU. */
#ifndef KT_GPU_COMPILE_H
#define KT_GPU_COMPILE_H

#include "base/code/code.h"
#include "base/space/program.h"
#include "gpu/targets.h"

typedef struct kt_batch {
    const kt_program
        *programs; /* of one family: they share the compiler's start-up, and an image */
    size_t count;
    kt_target gpu;          /* its capability; a suffix asks for specific instructions */
    const char *pch_folder; /* for this process alone, if it compiles again and again; else NULL */
} kt_batch;

/*
 * Compile a batch, which succeeds or fails as one. `codes` gets one for each program.
 * If the status is COMPILE, `err` has the first error, and `*log` all that the compiler said.
 */
ktune_status kt_nvrtc_compile(kt_code *codes, const char **log, const kt_batch *batch,
                              kt_arena *arena, ktune_error *err);

/* Fail with COMPILE and the first error of a compiler's log. */
ktune_status kt_compile_fail(const char *log, const kt_sources *sources,
                             const kt_compiler_info *compiler, ktune_error *err);

#endif
