/*
 * The nvcc back end, for sources that NVRTC cannot take. It starts programs, so libktune lacks it.
 */
#ifndef KT_TUNER_COMPILE_NVCC_H
#define KT_TUNER_COMPILE_NVCC_H

#include "gpu/compile.h"
#include "tuner/process/control.h"

/* Ask the toolchain's nvcc what it is, once for the process. Fails with NO_COMPILER. */
ktune_status kt_nvcc_find(const kt_compiler_info **out, ktune_error *err);

/* Fail with NO_COMPILER and the cause unless nvcc can preprocess with the host's compiler. */
ktune_status kt_nvcc_check_host(ktune_error *err);

/* As kt_nvrtc_compile(). It fails with IO if a source has changed since the space was loaded. */
ktune_status kt_nvcc_compile(kt_code *codes, const char **log, const kt_batch *batch,
                             kt_arena *arena, ktune_error *err);

/* The real paths of the files that the batch reads, but for the toolchain's own. `control` may be
 * NULL. */
ktune_status kt_nvcc_list_files(kt_strings *out, const kt_batch *batch, const kt_control *control,
                                kt_arena *arena, ktune_error *err);

#endif
