/* The CUDA context that a plan or a handle belongs to. */
#ifndef KT_RUNTIME_PLAN_CONTEXT_H
#define KT_RUNTIME_PLAN_CONTEXT_H

#include "gpu/driver.h"

typedef struct kt_context {
    CUcontext handle;
    unsigned long long id; /* a reset context keeps its handle, but not this */
} kt_context;

/* The calling thread's context. If it has none, that GPU's primary one is made current. */
ktune_status kt_context_current(kt_context *out, int device, ktune_error *err);

/* What a function has changed in its thread. As a KT_SCOPED local, it undoes that at the end. */
typedef struct kt_context_scope {
    bool is_pushed;
    bool is_relaxed;
    CUstreamCaptureMode outer_mode;
} kt_context_scope;

static inline void kt_context_scope_free(kt_context_scope *scope)
{
    if (scope->is_relaxed)
        kt_cuda.cuThreadExchangeStreamCaptureMode(&scope->outer_mode);
    if (scope->is_pushed)
        kt_cuda.cuCtxPopCurrent_v2(&(CUcontext){0});
}

/*
 * Make the context current, for loading, allocating or freeing. Such calls would invalidate any
 * thread's stream capture, so this thread's capture mode is relaxed. Fails if the context has been
 * destroyed or reset.
 */
ktune_status kt_context_enter(kt_context_scope *scope, const kt_context *context, ktune_error *err);

/* For launching: fail if the thread has another context, and push this one if it has none. */
static inline ktune_status kt_context_require(kt_context_scope *scope, const kt_context *context,
                                              ktune_error *err)
{
    CUcontext current = NULL;
    KT_TRY(KT_CUDA(err, cuCtxGetCurrent, &current));
    if (current && current != context->handle)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "this plan or handle belongs to another CUDA context than the thread's; "
                       "open one for each context");
    if (!current)
        KT_TRY(KT_CUDA(err, cuCtxPushCurrent_v2, context->handle));
    scope->is_pushed = !current;
    return KTUNE_OK;
}

#endif
