/* Launching. If the sizes are those of the last launch, only the arguments need to be checked. */
#include "runtime/plan/plan.h"

#include <assert.h>

static ktune_status check_buffer(const kt_operand *buffer, kt_bits address, size_t length,
                                 ktune_error *err)
{
    if (length < buffer->count)
        return kt_fail(err, KTUNE_ERROR_INVALID, "'%s' has %zu elements, but must have %zu",
                       buffer->arg->name, length, buffer->count);
    if (address == 0 && buffer->count > 0)
        return kt_fail(err, KTUNE_ERROR_INVALID, "'%s' is NULL, but must have %zu elements",
                       buffer->arg->name, buffer->count);
    if ((address & (buffer->alignment - 1)) != 0)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "'%s' is at 0x%llx, but must be on a multiple of %zu bytes",
                       buffer->arg->name, address, buffer->alignment);
    return KTUNE_OK;
}

static ktune_status read_args(ktune_plan *plan, const void *const *args, const size_t *lengths,
                              ktune_error *err)
{
    const kt_operand *operands = plan->chosen->recipe.operands;
    for (size_t i = 0; i < plan->signature.count; i++) {
        const kt_signature_item *parameter = &plan->signature.items[i];
        const kt_operand *operand = &operands[parameter->arg];
        if (!operand->is_present) /* or no step of this config takes it */
            continue;
        const char *given = args[parameter->position];
        if (!given)
            return kt_fail(err, KTUNE_ERROR_INVALID, "args[%zu] is NULL, not the address of '%s'",
                           parameter->position,
                           (parameter->parent ? parameter->parent : operand->arg)->name);
        const kt_bits value =
            kt_word_from_bytes(given + plan->chosen->offsets[i], operand->parameter_bytes);
        const size_t length =
            lengths && !parameter->parent ? lengths[parameter->position] : SIZE_MAX;
        if (parameter->is_buffer)
            KT_TRY(check_buffer(operand, value, length, err));
        plan->values[parameter->arg] = value;
    }
    return KTUNE_OK;
}

static bool is_ready_for(const ktune_plan *plan, const int64_t *sizes)
{
    for (size_t i = 0; i < plan->table->open_count; i++)
        if (sizes[i] != plan->sizes[i])
            return false;
    return plan->is_ready;
}

static ktune_status zero_state(const ktune_plan *plan, CUstream stream, ktune_error *err)
{
    const kt_device_memory *state = &plan->workspace.state;
    return KT_CUDA(err, cuMemsetD8Async, state->address, 0, state->bytes, stream);
}

/*
 * A graph would repeat the zeroing at every replay, so during a capture it runs on a temporary
 * stream. No stream is created otherwise: creating a few can permanently slow down the launches in
 * an application's graphs (see docs/benchmarks.md).
 */
static ktune_status zero_new_state(const ktune_plan *plan, CUstream stream, ktune_error *err)
{
    CUstreamCaptureStatus capture;
    CUstream temporary;
    KT_SCOPED(kt_context_scope) scope = {0};
    KT_TRY(KT_CUDA(err, cuStreamIsCapturing, stream, &capture));
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return zero_state(plan, stream, err);
    KT_TRY(kt_context_enter(&scope, &plan->context, err));
    KT_TRY(KT_CUDA(err, cuStreamCreate, &temporary, CU_STREAM_NON_BLOCKING));
    ktune_status status = zero_state(plan, temporary, err);
    if (status == KTUNE_OK)
        status = KT_CUDA(err, cuStreamSynchronize, temporary);
    kt_cuda.cuStreamDestroy_v2(temporary);
    return status;
}

/* If a step fails to launch, the earlier steps may leave state that it would have cleared. */
static ktune_status queue(ktune_plan *plan, CUstream stream, ktune_error *err)
{
    if (plan->workspace.is_state_new)
        KT_TRY(zero_new_state(plan, stream, err));
    else if (plan->is_state_dirty)
        KT_TRY(zero_state(plan, stream, err));
    plan->workspace.is_state_new = false;
    const ktune_status status =
        kt_recipe_launch(&plan->chosen->recipe, plan->chosen->kernels, plan->values, stream, err);
    plan->is_state_dirty = status != KTUNE_OK && plan->workspace.state.bytes > 0;
    return status;
}

static ktune_status launch(ktune_plan *plan, const int64_t *sizes, size_t size_count,
                           const void *const *args, const size_t *lengths, size_t arg_count,
                           CUstream stream, ktune_error *err)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    if (size_count != plan->table->open_count || (size_count > 0 && !sizes))
        return kt_fail(err, KTUNE_ERROR_INVALID, "the query has %zu '?', but %zu sizes are given",
                       plan->table->open_count, sizes ? size_count : 0);
    if (arg_count != plan->signature.position_count || !args)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "the signature has %zu arguments, but %zu are given",
                       plan->signature.position_count, args ? arg_count : 0);
    KT_TRY(kt_context_require(&scope, &plan->context, err));
    if (!is_ready_for(plan, sizes))
        KT_TRY(kt_plan_choose(plan, sizes, err));
    assert(plan->chosen && plan->chosen->resizer.is_up_to_date);
    KT_TRY(read_args(plan, args, lengths, err));
    if (plan->chosen->recipe.descriptor_count > 0)
        KT_TRY(kt_descriptors_update(&plan->descriptors, plan->values, &plan->chosen->recipe, err));
    if (plan->signature.has_symbols)
        KT_TRY(kt_plan_copy_symbols(plan, stream, err));
    return queue(plan, stream, err);
}

static ktune_status launch_or_explain(ktune_plan *plan, const int64_t *sizes, size_t size_count,
                                      const void *const *args, const size_t *lengths,
                                      size_t arg_count, CUstream stream, ktune_error *err)
{
    if (!plan)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "ktune_plan_launch() needs a plan, but it is NULL");
    const ktune_status status =
        launch(plan, sizes, size_count, args, lengths, arg_count, stream, err);
    if (status != KTUNE_OK)
        kt_error_prefix(err, "%s: ", plan->table->space->name);
    return status;
}

ktune_status ktune_plan_launch(ktune_plan *plan, const int64_t *sizes, size_t size_count,
                               const void *const *args, size_t arg_count, ktune_stream stream,
                               ktune_error *err)
{
    return launch_or_explain(plan, sizes, size_count, args, NULL, arg_count, stream, err);
}

ktune_status ktune_plan_launch_checked(ktune_plan *plan, const int64_t *sizes, size_t size_count,
                                       const void *const *args, const size_t *lengths,
                                       size_t arg_count, ktune_stream stream, ktune_error *err)
{
    return launch_or_explain(plan, sizes, size_count, args, lengths, arg_count, stream, err);
}

const ktune_config *ktune_plan_config(const ktune_plan *plan, ktune_match *match)
{
    if (match)
        *match = plan ? plan->match : KTUNE_MATCH_NONE;
    return plan && plan->chosen ? plan->chosen->config : NULL;
}

size_t ktune_plan_scratch_bytes(const ktune_plan *plan)
{
    return plan ? plan->scratch_bytes : 0;
}

ktune_status ktune_plan_set_scratch(ktune_plan *plan, void *memory, size_t bytes, ktune_error *err)
{
    const CUdeviceptr address = (uintptr_t)memory;
    if (!plan)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "ktune_plan_set_scratch() needs a plan, but it is NULL");
    if (memory && bytes < plan->scratch_bytes)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "%s: the scratch memory has %zu bytes, but needs %zu",
                       plan->table->space->name, bytes, plan->scratch_bytes);
    if (address % KT_WORKSPACE_ALIGNMENT != 0)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "%s: the scratch memory is at %p, but must be on a multiple of %d bytes",
                       plan->table->space->name, memory, KT_WORKSPACE_ALIGNMENT);
    plan->is_ready &= address == plan->caller_scratch.address;
    plan->caller_scratch = (kt_device_memory){.address = address, .bytes = plan->scratch_bytes};
    return KTUNE_OK;
}
