/* Running the caller's reference for a worker, on device buffers in the caller's context. */
#include "tuner/api/tuner.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/expr/type.h"
#include "base/util/hash.h"
#include "gpu/device.h"
#include "runtime/plan/context.h"
#include "tuner/worker/fill.h"

enum { BUFFER_ALIGNMENT = 4096 }; /* the most that a space's `align` can ask for */

/* Streams that were made and destroyed would slow down the launches in the caller's graphs. */
#define STREAM CU_STREAM_PER_THREAD

struct ktune_call {
    const kt_space *space;
    const kt_reference_call *request;
    CUdeviceptr memory;
    CUdeviceptr buffers[KT_MAX_ARGS]; /* within that; 0 for the other args */
};

static void ktune_call_free(ktune_call *call)
{
    kt_cuda.cuStreamSynchronize(STREAM);
    if (call->memory)
        kt_cuda.cuMemFree_v2(call->memory);
}

static bool is_passed(const kt_call_arg *arg)
{
    return arg->is_input || arg->is_output;
}

static char *host_copy(const ktune_call *call, const kt_call_arg *arg)
{
    return call->request->memory.bytes + arg->offset;
}

/* An `out` buffer starts as poison, so that the checks see what was left unwritten. */
static ktune_status upload(ktune_call *call, ktune_error *err)
{
    const size_t count = call->space->arg_count;
    KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &call->memory,
                   call->request->memory.size + (count + 1) * BUFFER_ALIGNMENT));
    CUdeviceptr next = call->memory;
    for (size_t i = 0; i < count; i++) {
        const kt_call_arg *arg = &call->request->args[i];
        const size_t bytes = kt_call_arg_bytes(arg);
        if (!is_passed(arg) || !kt_arg_is_buffer(&call->space->args[i]))
            continue;
        call->buffers[i] = kt_round_up(next, BUFFER_ALIGNMENT);
        next = call->buffers[i] + bytes;
        if (bytes > 0)
            KT_TRY(arg->is_input ? KT_CUDA(err, cuMemcpyHtoDAsync_v2, call->buffers[i],
                                           host_copy(call, arg), bytes, STREAM)
                                 : KT_CUDA(err, cuMemsetD8Async, call->buffers[i],
                                           (unsigned char)kt_fill_job_poison(arg->type).first,
                                           bytes, STREAM));
    }
    return KT_CUDA(err, cuStreamSynchronize, STREAM);
}

static ktune_status download(const ktune_call *call, ktune_error *err)
{
    for (size_t i = 0; i < call->space->arg_count; i++) {
        const kt_call_arg *arg = &call->request->args[i];
        if (arg->is_output && arg->count > 0)
            KT_TRY(KT_CUDA(err, cuMemcpyDtoHAsync_v2, host_copy(call, arg), call->buffers[i],
                           kt_call_arg_bytes(arg), STREAM));
    }
    return KT_CUDA(err, cuStreamSynchronize, STREAM);
}

static ktune_status enter_context(kt_context_scope *scope, int device, ktune_error *err)
{
    kt_context context;
    KT_TRY(KT_CUDA(err, cuCtxGetCurrent, &context.handle));
    if (!context.handle)
        KT_TRY(kt_device_activate(device, err));
    KT_TRY(kt_context_current(&context, err));
    return kt_context_enter(scope, &context, err);
}

static ktune_status run_reference(void *context, const kt_reference_call *request, ktune_error *err)
{
    const ktune_tuner *tuner = context;
    KT_SCOPED(kt_context_scope) scope = {0};
    KT_SCOPED(ktune_call) call = {.space = tuner->space, .request = request};
    ktune_error cause = {.message = "it gave no reason"};
    KT_TRY(kt_control_check(&tuner->session.control, err));
    KT_TRY(enter_context(&scope, tuner->options.gpu.device, err));
    KT_TRY(upload(&call, err));
    const ktune_status status = tuner->reference(tuner->reference_context, &call, STREAM, &cause);
    if (status != KTUNE_OK)
        return kt_fail(err, status, "%.*s", (int)sizeof cause.message - 1, cause.message);
    return download(&call, err);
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
    tuner->reference = reference;
    tuner->reference_context = context;
    tuner->data.reference = (kt_callback){run_reference, tuner};
    return KTUNE_OK;
}

static const kt_call_arg *find_arg(const ktune_call *call, const char *name)
{
    const kt_arg *named = call && name ? kt_space_find_arg(call->space, name) : NULL;
    const kt_call_arg *arg = named ? &call->request->args[named - call->space->args] : NULL;
    return arg && is_passed(arg) ? arg : NULL;
}

void *ktune_call_arg(const ktune_call *call, const char *name, size_t *count)
{
    const kt_call_arg *arg = find_arg(call, name);
    if (count)
        *count = arg ? arg->count : 0;
    if (!arg)
        return NULL;
    const CUdeviceptr buffer = call->buffers[arg - call->request->args];
    return buffer ? (void *)buffer : host_copy(call, arg); // NOLINT(performance-no-int-to-ptr)
}

const char *ktune_call_type(const ktune_call *call, const char *name)
{
    const kt_call_arg *arg = find_arg(call, name);
    return arg ? kt_type_name(arg->type) : NULL;
}

int64_t ktune_call_size(const ktune_call *call, const char *key)
{
    size_t index;
    if (!call || !key ||
        kt_space_find_key(&index, call->space, key, KT_NOWHERE, NULL) != KTUNE_OK ||
        call->space->keys[index].match == KT_KEY_STRING)
        return -1;
    return call->request->point.slots[KT_KEY_SLOTS + index].integer;
}
