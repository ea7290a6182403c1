/* Running the caller's reference for a worker, on device buffers in the caller's context. */
#include "tuner/api/tuner.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/util/hash.h"
#include "runtime/plan/context.h"
#include "tuner/worker/fill.h"

enum { BUFFER_ALIGNMENT = 4096 }; /* the most that a space's `align` can ask for */

/* Streams that were made and destroyed would slow down the launches in the caller's graphs. */
#define STREAM CU_STREAM_PER_THREAD

/* A worker's request, with its buffers on the GPU. */
typedef struct staged_call {
    ktune_call call;
    const kt_reference_call *request;
    CUdeviceptr memory;
} staged_call;

static void staged_call_free(staged_call *staged)
{
    kt_cuda.cuStreamSynchronize(STREAM);
    if (staged->memory)
        kt_cuda.cuMemFree_v2(staged->memory);
}

static char *host_copy(const staged_call *staged, const kt_call_arg *arg)
{
    return staged->request->memory.bytes + arg->offset;
}

/* An `out` buffer starts as poison, so that the checks see what was left unwritten. */
static ktune_status upload(staged_call *staged, ktune_error *err)
{
    const kt_space *space = staged->call.space;
    KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &staged->memory,
                   staged->request->memory.size + (space->arg_count + 1) * BUFFER_ALIGNMENT));
    CUdeviceptr next = staged->memory;
    for (size_t i = 0; i < space->arg_count; i++) {
        const kt_call_arg *arg = &staged->request->args[i];
        const size_t bytes = kt_call_arg_bytes(arg);
        kt_passed_arg *passed = &staged->call.args[i];
        *passed = (kt_passed_arg){arg->is_input || arg->is_output, arg->type, arg->count,
                                  (uintptr_t)host_copy(staged, arg)};
        if (!passed->is_passed || !kt_arg_is_buffer(&space->args[i]))
            continue;
        passed->address = kt_round_up(next, BUFFER_ALIGNMENT);
        next = passed->address + bytes;
        if (bytes > 0)
            KT_TRY(arg->is_input ? KT_CUDA(err, cuMemcpyHtoDAsync_v2, passed->address,
                                           host_copy(staged, arg), bytes, STREAM)
                                 : KT_CUDA(err, cuMemsetD8Async, passed->address,
                                           (unsigned char)kt_fill_job_poison(arg->type).first,
                                           bytes, STREAM));
    }
    return KT_CUDA(err, cuStreamSynchronize, STREAM);
}

static ktune_status download(const staged_call *staged, ktune_error *err)
{
    for (size_t i = 0; i < staged->call.space->arg_count; i++) {
        const kt_call_arg *arg = &staged->request->args[i];
        if (arg->is_output && arg->count > 0)
            KT_TRY(KT_CUDA(err, cuMemcpyDtoHAsync_v2, host_copy(staged, arg),
                           staged->call.args[i].address, kt_call_arg_bytes(arg), STREAM));
    }
    return KT_CUDA(err, cuStreamSynchronize, STREAM);
}

static ktune_status run_reference(void *context, const kt_reference_call *request, ktune_error *err)
{
    const ktune_tuner *tuner = context;
    kt_context current;
    KT_SCOPED(kt_context_scope) scope = {0};
    KT_SCOPED(staged_call) staged = {{tuner->space, .point = &request->point}, .request = request};
    KT_TRY(kt_control_check(&tuner->session.control, err));
    KT_TRY(kt_context_current(&current, tuner->options.gpu.device, err));
    KT_TRY(kt_context_enter(&scope, &current, err));
    KT_TRY(upload(&staged, err));
    KT_TRY(kt_function_call(&tuner->reference, &staged.call, STREAM, err));
    return download(&staged, err);
}

ktune_status ktune_tuner_set_reference(ktune_tuner *tuner, ktune_reference reference, void *context,
                                       const char *version, ktune_error *err)
{
    KT_TRY(kt_tuner_check_unused(tuner, err));
    if (!reference)
        return kt_fail_at(err, KT_NOWHERE, "the reference is NULL");
    if (version)
        tuner->reference_hash = kt_hash_string(1, version);
    else if (getentropy(&tuner->reference_hash, sizeof tuner->reference_hash) != 0)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot get a random number: %s", strerror(errno));
    tuner->reference = (kt_function){reference, context};
    tuner->data.reference = (kt_callback){run_reference, tuner};
    return KTUNE_OK;
}
