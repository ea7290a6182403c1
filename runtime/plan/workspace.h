/* The device memory behind a space's `scratch` and `state` buffers. */
#ifndef KT_RUNTIME_PLAN_WORKSPACE_H
#define KT_RUNTIME_PLAN_WORKSPACE_H

#include "base/space/recipe.h"
#include "gpu/driver.h"

enum { KT_WORKSPACE_ALIGNMENT = 256 }; /* that of cuMemAlloc, which kernels may rely on */

/* Buffers of one role, end to end. */
typedef struct kt_device_memory {
    CUdeviceptr address;
    size_t bytes;
} kt_device_memory;

/* The bytes that each role needs. */
typedef struct kt_workspace_size {
    size_t scratch;
    size_t state;
} kt_workspace_size;

/* A zeroed one is empty. */
typedef struct kt_workspace {
    kt_device_memory scratch;
    kt_device_memory state;
    bool is_state_new;          /* and so has yet to be zeroed */
    CUdeviceptr blocks[2 * 64]; /* every allocation, since a graph may use an outgrown one */
    size_t block_count;
} kt_workspace;

/* Make the memory of each role at least this large, in the current context. */
ktune_status kt_workspace_reserve(kt_workspace *workspace, kt_workspace_size needs,
                                  ktune_error *err);

void kt_workspace_free(const kt_workspace *workspace);

/*
 * Set `values` for the args of a resized recipe that the plan supplies, placing buffers in the
 * memory at these addresses. Returns the sizes that it must have.
 */
kt_workspace_size kt_workspace_lay_out(kt_bits *values, const kt_recipe *recipe,
                                       CUdeviceptr scratch, CUdeviceptr state);

#endif
