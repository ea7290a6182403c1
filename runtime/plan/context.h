/* The CUDA context that a plan or a handle belongs to. */
#ifndef KT_RUNTIME_PLAN_CONTEXT_H
#define KT_RUNTIME_PLAN_CONTEXT_H

#include "gpu/driver.h"

typedef struct kt_context {
    CUcontext handle;
    unsigned long long id; /* a reset context keeps its handle, but not this */
} kt_context;

/* The calling thread's context. If it has none, the first GPU's primary one is made current. */
ktune_status kt_context_current(kt_context *out, ktune_error *err);

/*
 * A scope in which the context is current, for loading, allocating or freeing. Such calls would
 * invalidate any thread's stream capture, so this thread's capture mode is relaxed within it.
 */
typedef struct kt_context_scope {
    CUstreamCaptureMode outer_mode;
} kt_context_scope;

/* Fails if the context has been destroyed or reset. Leave the scope only if this succeeds. */
ktune_status kt_context_enter(kt_context_scope *out, const kt_context *context, ktune_error *err);
void kt_context_leave(kt_context_scope *scope);

/* Fail if the thread has another context. If it has none, push this one and set `*is_pushed`. */
static inline ktune_status kt_context_require(bool *is_pushed, const kt_context *context,
                                              ktune_error *err)
{
    CUcontext current = NULL;
    KT_TRY(KT_CUDA(err, cuCtxGetCurrent, &current));
    *is_pushed = !current;
    if (current && current != context->handle)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "this plan or handle belongs to another CUDA context than the thread's; "
                       "open one for each context");
    return current ? KTUNE_OK : KT_CUDA(err, cuCtxPushCurrent_v2, context->handle);
}

#endif
