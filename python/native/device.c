#include "python/native/device.h"

enum { MAX_DEVICES = 256 };

/* A context is retained for the life of the process, as the CUDA runtime's is. */
static bool retain(CUcontext *out, int ordinal)
{
    ktune_error err;
    CUdevice device;
    return py_check(kt_driver_load(&err), &err) &&
           py_check(KT_CUDA(&err, cuDeviceGet, &device, ordinal), &err) &&
           py_check(KT_CUDA(&err, cuDevicePrimaryCtxRetain, out, device), &err);
}

bool py_device_enter(py_device_scope *scope, int device)
{
    static CUcontext contexts[MAX_DEVICES]; /* guarded by the GIL */
    ktune_error err;
    CUcontext current;
    if (device < 0 || device >= MAX_DEVICES)
        return py_fail("there is no GPU %d", device);
    if (!contexts[device] && !retain(&contexts[device], device))
        return false;
    scope->context = contexts[device];
    if (kt_cuda.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == scope->context)
        return true;
    scope->is_pushed = py_check(KT_CUDA(&err, cuCtxPushCurrent_v2, scope->context), &err);
    return scope->is_pushed;
}

bool py_stream_wait(CUstream stream)
{
    ktune_error err;
    PyThreadState *thread = PyEval_SaveThread();
    const ktune_status status = KT_CUDA(&err, cuStreamSynchronize, stream);
    PyEval_RestoreThread(thread);
    return py_check(status, &err);
}
