#include "tuner/worker/probes.h"

#include "base/util/clock.h"
#include "tuner/worker/verify.h"

enum { FEWEST_CALLS = 4, MOST_CALLS = 100 };

#define USUAL_S 0.02

static ktune_status call_and_hash(kt_bits *out, kt_buffers *buffers, const kt_runnable *runnable,
                                  ktune_error *err)
{
    const kt_support *support = &buffers->support;
    kt_findings findings;
    KT_TRY(kt_buffers_reset(buffers, 1, err));
    KT_TRY(kt_buffers_call(buffers, runnable, 0, err));
    KT_TRY(KT_CUDA(err, cuMemsetD8Async, buffers->findings, 0, sizeof findings, support->stream));
    for (const kt_buffer *b = buffers->items; b < buffers->items + buffers->space->arg_count; b++)
        if (b->is_used && kt_arg_is_output(b->operand.arg))
            KT_TRY(kt_support_checksum(support, kt_device_array_first(b->array, 1),
                                       buffers->findings, err));
    KT_TRY(kt_support_read(support, &findings, buffers->findings, sizeof findings, err));
    *out = findings.checksum;
    return KTUNE_OK;
}

static bool has_time_for_another(int calls, double spent_s, double limit_s)
{
    return calls < MOST_CALLS && (calls < FEWEST_CALLS || spent_s < USUAL_S) &&
           spent_s / calls * (calls + 1) < 0.8 * limit_s;
}

ktune_status kt_probe_bits(bool *do_vary, kt_buffers *buffers, const kt_runnable *runnable,
                           double limit_s, ktune_error *err)
{
    const double began = kt_now();
    kt_bits first;
    KT_TRY(call_and_hash(&first, buffers, runnable, err));
    kt_bits latest = first;
    for (int calls = 1; latest == first && has_time_for_another(calls, kt_now() - began, limit_s);
         calls++)
        KT_TRY(call_and_hash(&latest, buffers, runnable, err));
    *do_vary = latest != first;
    return KTUNE_OK;
}

/* `bare` gets an allocation for each buffer, and the buffer's array is pointed at it. */
static ktune_status call_on_copies(kt_buffers *buffers, const kt_runnable *runnable,
                                   CUdeviceptr *bare, ktune_error *err)
{
    CUstream stream = buffers->support.stream;
    KT_TRY(kt_buffers_reset(buffers, 1, err));
    for (size_t i = 0; i < buffers->space->arg_count; i++) {
        kt_buffer *buffer = &buffers->items[i];
        const size_t bytes = buffer->operand.bytes;
        if (!buffer->is_used || bytes == 0)
            continue;
        KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &bare[i], bytes));
        KT_TRY(KT_CUDA(err, cuMemcpyDtoDAsync_v2, bare[i], buffer->array.address, bytes, stream));
        buffer->array.address = bare[i];
    }
    KT_TRY(kt_buffers_call(buffers, runnable, 0, err));
    return KT_CUDA(err, cuStreamSynchronize, stream);
}

ktune_status kt_probe_bare(kt_buffers *buffers, const kt_runnable *runnable, ktune_error *err)
{
    CUdeviceptr bare[KT_MAX_ARGS] = {0};
    const ktune_status status = call_on_copies(buffers, runnable, bare, err);
    for (size_t i = 0; i < buffers->space->arg_count; i++)
        if (bare[i])
            kt_cuda.cuMemFree_v2(bare[i]);
    kt_buffers_forget(buffers); /* so that the next job lays the arrays out again */
    return status;
}

static bool starts_with_dependent_launch(const kt_recipe *recipe)
{
    for (size_t i = 0; i < recipe->launch_count; i++)
        if (!recipe->launches[i].is_skipped)
            return !recipe->launches[i].step.is_zero && recipe->launches[i].is_pdl;
    return false;
}

ktune_status kt_probe_late_inputs(kt_buffers *buffers, const kt_runnable *runnable,
                                  const kt_point *point, kt_measurement *measurement,
                                  ktune_error *err)
{
    const kt_verification check = {.copies = 1, .compares_outputs = true, .point = point};
    if (!starts_with_dependent_launch(&runnable->recipe))
        return KTUNE_OK;
    for (size_t i = 0;
         i < buffers->space->arg_count && measurement->result.outcome == KT_OUTCOME_OK; i++) {
        const kt_arg *arg = &buffers->space->args[i];
        if (!buffers->items[i].is_used || (arg->role != KT_ROLE_IN && arg->role != KT_ROLE_INOUT))
            continue;
        KT_TRY(kt_buffers_reset(buffers, 1, err));
        KT_TRY(kt_support_invert_late(&buffers->support, buffers->items[i].array, err));
        KT_TRY(kt_support_invert_late(&buffers->support, buffers->items[i].array, err));
        KT_TRY(kt_buffers_call(buffers, runnable, 0, err));
        KT_TRY(kt_verify_buffers(buffers, check, measurement, err));
        const kt_measurement found = *measurement;
        if (found.result.outcome != KT_OUTCOME_OK)
            kt_measurement_fail(measurement, found.result.outcome,
                                "wrong when the kernel before it writes '%s': %s", arg->name,
                                found.detail);
    }
    return KTUNE_OK;
}
