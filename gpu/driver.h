/* The CUDA driver, opened at run time so that ktune starts on a machine without one. */
#ifndef KT_GPU_DRIVER_H
#define KT_GPU_DRIVER_H

#include <cuda.h>

#include "base/util/error.h"

/*
 * Each call, by its exact symbol: cuda.h maps plain names to whichever version is newest, and older
 * drivers lack those. All of these are in CUDA 12.0.
 */
/* clang-format off */
#define KT_DRIVER_CALLS(X)                                                                         \
    X(cuInit, (unsigned))                                                                          \
    X(cuDriverGetVersion, (int *))                                                                 \
    X(cuGetErrorName, (CUresult, const char **))                                                   \
    X(cuGetErrorString, (CUresult, const char **))                                                 \
    X(cuDeviceGetCount, (int *))                                                                   \
    X(cuDeviceGet, (CUdevice *, int))                                                              \
    X(cuDeviceGetName, (char *, int, CUdevice))                                                    \
    X(cuDeviceGetAttribute, (int *, CUdevice_attribute, CUdevice))                                 \
    X(cuDeviceTotalMem_v2, (size_t *, CUdevice))                                                   \
    X(cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                                           \
    X(cuDevicePrimaryCtxGetState, (CUdevice, unsigned *, int *))                                   \
    X(cuCtxGetCurrent, (CUcontext *))                                                              \
    X(cuCtxSetCurrent, (CUcontext))                                                                \
    X(cuCtxPushCurrent_v2, (CUcontext))                                                            \
    X(cuCtxPopCurrent_v2, (CUcontext *))                                                           \
    X(cuCtxSynchronize, (void))                                                                    \
    X(cuCtxGetDevice, (CUdevice *))                                                                \
    X(cuCtxGetId, (CUcontext, unsigned long long *))                                               \
    X(cuMemGetInfo_v2, (size_t *, size_t *))                                                       \
    X(cuMemAlloc_v2, (CUdeviceptr *, size_t))                                                      \
    X(cuMemFree_v2, (CUdeviceptr))                                                                 \
    X(cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream))                             \
    X(cuMemcpyAsync, (CUdeviceptr, CUdeviceptr, size_t, CUstream))                                 \
    X(cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))                         \
    X(cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))                               \
    X(cuMemcpyDtoDAsync_v2, (CUdeviceptr, CUdeviceptr, size_t, CUstream))                          \
    X(cuModuleLoadData, (CUmodule *, const void *))                                                \
    X(cuModuleUnload, (CUmodule))                                                                  \
    X(cuModuleGetFunction, (CUfunction *, CUmodule, const char *))                                 \
    X(cuModuleGetGlobal_v2, (CUdeviceptr *, size_t *, CUmodule, const char *))                     \
    X(cuFuncGetAttribute, (int *, CUfunction_attribute, CUfunction))                               \
    X(cuFuncSetAttribute, (CUfunction, CUfunction_attribute, int))                                 \
    X(cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
                       unsigned, CUstream, void **, void **))                                      \
    X(cuLaunchKernelEx, (const CUlaunchConfig *, CUfunction, void **, void **))                    \
    X(cuTensorMapEncodeTiled, (CUtensorMap *, CUtensorMapDataType, cuuint32_t, void *,             \
                               const cuuint64_t *, const cuuint64_t *, const cuuint32_t *,         \
                               const cuuint32_t *, CUtensorMapInterleave, CUtensorMapSwizzle,      \
                               CUtensorMapL2promotion, CUtensorMapFloatOOBfill))                   \
    X(cuTexObjectCreate, (CUtexObject *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *,    \
                          const CUDA_RESOURCE_VIEW_DESC *))                                        \
    X(cuTexObjectDestroy, (CUtexObject))                                                           \
    X(cuStreamCreate, (CUstream *, unsigned))                                                      \
    X(cuStreamDestroy_v2, (CUstream))                                                              \
    X(cuStreamSynchronize, (CUstream))                                                             \
    X(cuStreamBeginCapture_v2, (CUstream, CUstreamCaptureMode))                                    \
    X(cuStreamIsCapturing, (CUstream, CUstreamCaptureStatus *))                                    \
    X(cuStreamEndCapture, (CUstream, CUgraph *))                                                   \
    X(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *))                                  \
    X(cuGraphInstantiateWithFlags, (CUgraphExec *, CUgraph, unsigned long long))                   \
    X(cuGraphUpload, (CUgraphExec, CUstream))                                                      \
    X(cuGraphLaunch, (CUgraphExec, CUstream))                                                      \
    X(cuGraphExecDestroy, (CUgraphExec))                                                           \
    X(cuGraphDestroy, (CUgraph))                                                                   \
    X(cuEventCreate, (CUevent *, unsigned))                                                        \
    X(cuEventDestroy_v2, (CUevent))                                                                \
    X(cuEventRecord, (CUevent, CUstream))                                                          \
    X(cuEventSynchronize, (CUevent))                                                               \
    X(cuEventElapsedTime, (float *, CUevent, CUevent))
/* clang-format on */

#undef cuEventElapsedTime /* which 13.0 maps to a symbol of 12.8 */

typedef struct kt_driver {
#define KT_DECLARE_CALL(name, parameters) CUresult(*name) parameters; /* NOLINT(*-parentheses) */
    KT_DRIVER_CALLS(KT_DECLARE_CALL)
#undef KT_DECLARE_CALL
    CUresult (*cuFuncGetParamInfo)(CUfunction, size_t, size_t *, size_t *); /* NULL before 12.4 */
} kt_driver;

/* Valid once kt_driver_load() has succeeded, and constant from then on. */
extern kt_driver kt_cuda;

/* Open and initialise the driver, once for the process. Fails with NO_GPU. */
ktune_status kt_driver_load(ktune_error *err);

/* dlsym() into a function pointer. A symbol that is not found is put in `*missing`, if unset. */
void kt_find_call(void *pointer, void *library, const char *symbol, const char **missing);

/* Describe a failed call. The status is NO_MEMORY or CUDA. */
ktune_status kt_driver_fail(CUresult result, const char *call, ktune_error *err);

static inline ktune_status kt_driver_check(CUresult result, const char *call, ktune_error *err)
{
    if (result == CUDA_SUCCESS)
        return KTUNE_OK;
    return kt_driver_fail(result, call, err) == KTUNE_ERROR_NO_MEMORY ? KTUNE_ERROR_NO_MEMORY
                                                                      : KTUNE_ERROR_CUDA;
}

/* Make a driver call, and yield its status: KT_TRY(KT_CUDA(err, cuMemFree_v2, address)). */
#define KT_CUDA(err, call, ...) kt_driver_check(kt_cuda.call(__VA_ARGS__), #call, err)

#endif
