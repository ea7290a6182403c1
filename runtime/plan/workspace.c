#include "runtime/plan/workspace.h"

#include <assert.h>

/* It at least doubles, so that the outgrown blocks together are smaller than the last. */
static ktune_status grow(kt_workspace *workspace, kt_device_memory *memory, size_t bytes,
                         ktune_error *err)
{
    if (bytes <= memory->bytes)
        return KTUNE_OK;
    kt_device_memory larger = {.bytes = bytes > 2 * memory->bytes ? bytes : 2 * memory->bytes};
    assert(workspace->block_count < KT_COUNT(workspace->blocks));
    const ktune_status status = KT_CUDA(err, cuMemAlloc_v2, &larger.address, larger.bytes);
    if (status != KTUNE_OK) {
        kt_error_prefix(err, "%zu bytes of working memory are needed: ", larger.bytes);
        return status;
    }
    workspace->blocks[workspace->block_count++] = larger.address;
    workspace->is_state_new |= memory == &workspace->state;
    *memory = larger;
    return KTUNE_OK;
}

ktune_status kt_workspace_reserve(kt_workspace *workspace, kt_workspace_size needs,
                                  ktune_error *err)
{
    KT_TRY(grow(workspace, &workspace->scratch, needs.scratch, err));
    return grow(workspace, &workspace->state, needs.state, err);
}

void kt_workspace_free(const kt_workspace *workspace)
{
    for (size_t i = 0; i < workspace->block_count; i++)
        kt_cuda.cuMemFree_v2(workspace->blocks[i]);
}

/* The space that a buffer takes does not depend on the address of its memory. */
static CUdeviceptr place(const kt_operand *buffer, CUdeviceptr memory, size_t *used)
{
    const CUdeviceptr address = kt_round_up(memory + *used, buffer->alignment);
    const size_t slack = (buffer->alignment - 1) & ~(size_t)(KT_WORKSPACE_ALIGNMENT - 1);
    if (__builtin_add_overflow(*used, slack + kt_round_up(buffer->bytes, KT_WORKSPACE_ALIGNMENT),
                               used))
        *used = SIZE_MAX;
    return address;
}

kt_workspace_size kt_workspace_lay_out(kt_bits *values, const kt_recipe *recipe,
                                       CUdeviceptr scratch, CUdeviceptr state)
{
    kt_workspace_size needs = {0};
    for (size_t i = 0; i < recipe->used_arg_count; i++) {
        const kt_operand *operand = &recipe->operands[recipe->used_args[i]];
        const kt_role role = operand->arg->role;
        kt_bits *value = &values[recipe->used_args[i]];
        if (!operand->is_present)
            *value = 0;
        else if (role == KT_ROLE_SCALAR)
            *value = operand->scalar;
        else if (role == KT_ROLE_SCRATCH)
            *value = place(operand, scratch, &needs.scratch);
        else if (role == KT_ROLE_STATE)
            *value = place(operand, state, &needs.state);
    }
    return needs;
}
