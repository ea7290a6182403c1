#include "runtime/plan/context.h"

#include "gpu/device.h"

ktune_status kt_context_current(kt_context *out, int device, ktune_error *err)
{
    KT_TRY(kt_driver_load(err));
    KT_TRY(KT_CUDA(err, cuCtxGetCurrent, &out->handle));
    if (!out->handle) {
        KT_TRY(kt_device_activate(device, err));
        KT_TRY(KT_CUDA(err, cuCtxGetCurrent, &out->handle));
    }
    return KT_CUDA(err, cuCtxGetId, out->handle, &out->id);
}

ktune_status kt_context_enter(kt_context_scope *scope, const kt_context *context, ktune_error *err)
{
    unsigned long long id;
    if (kt_cuda.cuCtxGetId(context->handle, &id) != CUDA_SUCCESS || id != context->id)
        return kt_fail(err, KTUNE_ERROR_CUDA, "the CUDA context has been destroyed or reset");
    KT_TRY(KT_CUDA(err, cuCtxPushCurrent_v2, context->handle));
    *scope = (kt_context_scope){
        .is_pushed = true, .is_relaxed = true, .outer_mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    kt_cuda.cuThreadExchangeStreamCaptureMode(&scope->outer_mode);
    return KTUNE_OK;
}
