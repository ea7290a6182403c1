#include "tuner/worker/probes.h"

#include "base/util/clock.h"
#include "tuner/worker/verify.h"

enum { FEWEST_CALLS = 4, MOST_CALLS = 100 };

#define USUAL_S 0.02

static ktune_status call_and_hash(kt_bits *out, kt_stage *stage, const kt_runnable *runnable,
                                  ktune_error *err)
{
    const kt_support *support = &stage->support;
    kt_findings findings;
    KT_TRY(kt_stage_reset(stage, 1, err));
    KT_TRY(kt_stage_call(stage, runnable, 0, err));
    KT_TRY(KT_CUDA(err, cuMemsetD8Async, stage->findings, 0, sizeof findings, support->stream));
    for (const kt_buffer *b = stage->buffers; b < stage->buffers + stage->space->arg_count; b++)
        if (b->is_in_play && kt_arg_is_output(b->operand.arg))
            KT_TRY(kt_support_checksum(support, kt_span_first(b->span, 1), stage->findings, err));
    KT_TRY(kt_support_read(support, &findings, stage->findings, sizeof findings, err));
    *out = findings.checksum;
    return KTUNE_OK;
}

static bool has_time_for_another(int calls, double spent_s, double limit_s)
{
    return calls < MOST_CALLS && (calls < FEWEST_CALLS || spent_s < USUAL_S) &&
           spent_s / calls * (calls + 1) < 0.8 * limit_s;
}

ktune_status kt_probe_bits(bool *do_vary, kt_stage *stage, const kt_runnable *runnable,
                           double limit_s, ktune_error *err)
{
    const double began = kt_now();
    kt_bits first;
    KT_TRY(call_and_hash(&first, stage, runnable, err));
    kt_bits latest = first;
    for (int calls = 1; latest == first && has_time_for_another(calls, kt_now() - began, limit_s);
         calls++)
        KT_TRY(call_and_hash(&latest, stage, runnable, err));
    *do_vary = latest != first;
    return KTUNE_OK;
}

/* `bare` gets an allocation for each buffer, and the buffer's span is pointed at it. */
static ktune_status call_on_copies(kt_stage *stage, const kt_runnable *runnable, CUdeviceptr *bare,
                                   ktune_error *err)
{
    CUstream stream = stage->support.stream;
    KT_TRY(kt_stage_reset(stage, 1, err));
    for (size_t i = 0; i < stage->space->arg_count; i++) {
        kt_buffer *buffer = &stage->buffers[i];
        const size_t bytes = buffer->operand.bytes;
        if (!buffer->is_in_play || bytes == 0)
            continue;
        KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &bare[i], bytes));
        KT_TRY(KT_CUDA(err, cuMemcpyDtoDAsync_v2, bare[i], buffer->span.address, bytes, stream));
        buffer->span.address = bare[i];
    }
    KT_TRY(kt_stage_call(stage, runnable, 0, err));
    return KT_CUDA(err, cuStreamSynchronize, stream);
}

ktune_status kt_probe_bare(kt_stage *stage, const kt_runnable *runnable, ktune_error *err)
{
    CUdeviceptr bare[KT_MAX_ARGS] = {0};
    const ktune_status status = call_on_copies(stage, runnable, bare, err);
    for (size_t i = 0; i < stage->space->arg_count; i++)
        if (bare[i])
            kt_cuda.cuMemFree_v2(bare[i]);
    kt_stage_forget(stage); /* so that the next job lays the spans out again */
    return status;
}

static bool starts_with_dependent_launch(const kt_recipe *recipe)
{
    for (size_t i = 0; i < recipe->launch_count; i++)
        if (!recipe->launches[i].is_skipped)
            return !recipe->launches[i].step.is_zero && recipe->launches[i].is_pdl;
    return false;
}

ktune_status kt_probe_late_inputs(kt_stage *stage, const kt_runnable *runnable,
                                  const kt_point *point, kt_reading *reading, ktune_error *err)
{
    const kt_check check = {.copies = 1, .compares_outputs = true, .point = point};
    if (!starts_with_dependent_launch(&runnable->recipe))
        return KTUNE_OK;
    for (size_t i = 0; i < stage->space->arg_count && reading->outcome == KT_OUTCOME_OK; i++) {
        const kt_arg *arg = &stage->space->args[i];
        if (!stage->buffers[i].is_in_play ||
            (arg->role != KT_ROLE_IN && arg->role != KT_ROLE_INOUT))
            continue;
        KT_TRY(kt_stage_reset(stage, 1, err));
        KT_TRY(kt_support_invert_late(&stage->support, stage->buffers[i].span, err));
        KT_TRY(kt_support_invert_late(&stage->support, stage->buffers[i].span, err));
        KT_TRY(kt_stage_call(stage, runnable, 0, err));
        KT_TRY(kt_check_buffers(stage, check, reading, err));
        const kt_reading found = *reading;
        if (found.outcome != KT_OUTCOME_OK)
            kt_reading_fail(reading, found.outcome,
                            "wrong when the kernel before it writes '%s': %s", arg->name,
                            found.detail);
    }
    return KTUNE_OK;
}
