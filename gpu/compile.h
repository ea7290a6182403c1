/* From programs to code, by NVRTC. None of this needs a GPU. */
#ifndef KT_GPU_COMPILE_H
#define KT_GPU_COMPILE_H

#include "base/code.h"
#include "base/program.h"

/* NVRTC's error for a header that it cannot find has these words. */
#define KT_MISSING_HEADER "open source file"

typedef struct kt_batch {
    const kt_program *programs; /* of one family: they share NVRTC's start-up, and one image */
    size_t count;
    int cc;
    const char *pch_folder; /* for this process alone, if it compiles again and again; else NULL */
} kt_batch;

/*
 * Compile a batch, which succeeds or fails as one. `codes` gets one for each program.
 * If the status is COMPILE, `err` has the first error, and `*log` all that the compiler said.
 */
ktune_status kt_compile(kt_code *codes, const char **log, const kt_batch *batch, kt_arena *arena,
                        ktune_error *err);

/* Take one program's code from the cache, whichever NVRTC made it; else compile and cache it. */
ktune_status kt_code_obtain(kt_code *out, const kt_program *program, int cc, kt_arena *arena,
                            ktune_error *err);

#endif
