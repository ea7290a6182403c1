/* NVRTC, opened at run time and only by what must compile. */
#ifndef KT_GPU_NVRTC_H
#define KT_GPU_NVRTC_H

#include <limits.h>
#include <nvrtc.h>

#include "base/error.h"

#define KT_NVRTC_CALLS(X)                                                                          \
    X(nvrtcVersion)                                                                                \
    X(nvrtcGetErrorString)                                                                         \
    X(nvrtcGetNumSupportedArchs)                                                                   \
    X(nvrtcGetSupportedArchs)                                                                      \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcAddNameExpression)                                                                      \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcGetLoweredName)                                                                         \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcGetPTXSize)                                                                             \
    X(nvrtcGetPTX)

typedef struct kt_nvrtc {
#define KT_DECLARE_CALL(name) __typeof__(name) *name; /* NOLINT(*-parentheses) */
    KT_NVRTC_CALLS(KT_DECLARE_CALL)
#undef KT_DECLARE_CALL
    int version;                   /* 1000 * major + 10 * minor */
    char include_folder[PATH_MAX]; /* the toolkit's headers; empty if they were not found */
} kt_nvrtc;

/*
 * Open NVRTC, once for the process: $KTUNE_NVRTC, else the newest on the loader's path, else that
 * of the toolkit in $CUDA_HOME, $CUDA_PATH or /usr/local/cuda. Fails with NO_COMPILER.
 */
ktune_status kt_nvrtc_load(const kt_nvrtc **out, ktune_error *err);

typedef struct kt_target {
    int cc;
    bool is_ptx; /* the GPU is of a later generation than NVRTC knows, so the driver must finish */
} kt_target;

/* What to compile for, so that the code runs on a GPU of capability `cc`. */
ktune_status kt_nvrtc_target(kt_target *out, const kt_nvrtc *nvrtc, int cc, ktune_error *err);

#endif
