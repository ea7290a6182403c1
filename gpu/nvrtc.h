/* NVRTC, loaded at run time and only when something has to be compiled. */
#ifndef KT_GPU_NVRTC_H
#define KT_GPU_NVRTC_H

#include <nvrtc.h>

#include "gpu/targets.h"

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
    kt_compiler_info info;
} kt_nvrtc;

/* Open the NVRTC that gpu/toolchain.h chooses, once for the process. Fails with NO_COMPILER. */
ktune_status kt_nvrtc_load(const kt_nvrtc **out, ktune_error *err);

#endif
