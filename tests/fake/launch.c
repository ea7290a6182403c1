/* Launching a kernel, within the limits of a real GPU. */
#include "tests/fake/fake.h"

#include <stdio.h>
#include <string.h>

static CUresult check_limits(const fake_run *run)
{
    static const unsigned largest_grid[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    static const unsigned largest_block[] = {FAKE_MAX_THREADS, FAKE_MAX_THREADS, 64};
    for (size_t axis = 0; axis < 3; axis++)
        FAKE_REQUIRE(run->grid[axis] >= 1 && run->grid[axis] <= largest_grid[axis] &&
                         run->block[axis] >= 1 && run->block[axis] <= largest_block[axis],
                     CUDA_ERROR_INVALID_VALUE);
    FAKE_REQUIRE(run->block[0] * run->block[1] * run->block[2] <=
                         (unsigned)run->function->max_threads &&
                     run->shared_bytes <= (unsigned)run->function->max_dynamic_shared_bytes,
                 CUDA_ERROR_INVALID_VALUE);
    return CUDA_SUCCESS;
}

static CUresult check_attribute(const CUlaunchAttribute *attribute, fake_run *run)
{
    run->is_cooperative |= attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) /* all blocks must be resident at once */
        return run->grid[0] * run->grid[1] * run->grid[2] <= 32U * (unsigned)fake_gpu.sms
                   ? CUDA_SUCCESS
                   : CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    FAKE_REQUIRE(fake_gpu.cc >= 90, CUDA_ERROR_NOT_SUPPORTED);
    run->is_dependent |= attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    if (attribute->id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        return CUDA_SUCCESS;
    const unsigned cluster[] = {attribute->value.clusterDim.x, attribute->value.clusterDim.y,
                                attribute->value.clusterDim.z};
    for (size_t axis = 0; axis < 3; axis++)
        FAKE_REQUIRE(cluster[axis] > 0 && run->grid[axis] % cluster[axis] == 0,
                     CUDA_ERROR_INVALID_CLUSTER_SIZE);
    const unsigned most = run->function->allows_large_clusters ? 16 : 8;
    run->cluster_blocks = cluster[0] * cluster[1] * cluster[2];
    return run->cluster_blocks <= most ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters)
{
    fake_work work = {
        .kind = FAKE_KERNEL,
        .run = {.function = function,
                .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                .shared_bytes = config->sharedMemBytes},
    };
    FAKE_REQUIRE(function && function->module->context == fake_context(),
                 CUDA_ERROR_INVALID_HANDLE);
    FAKE_TRY(check_limits(&work.run));
    for (unsigned i = 0; i < config->numAttrs; i++)
        FAKE_TRY(check_attribute(&config->attrs[i], &work.run));
    if (!function->kernel) {
        fprintf(stderr, "fake CUDA: there is no callback for %s\n", function->label);
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    for (size_t i = 0; i < function->parameter_count; i++) {
        const size_t offset = function->parameter_offsets[i];
        FAKE_REQUIRE(parameters && offset + function->parameter_sizes[i] <= sizeof work.parameters,
                     CUDA_ERROR_INVALID_VALUE);
        memcpy(work.parameters + offset, parameters[i], function->parameter_sizes[i]);
    }
    return fake_submit(config->hStream, &work);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    const CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                                   blockDimZ, sharedMemBytes, hStream,  NULL,      0};
    return extra ? CUDA_ERROR_NOT_SUPPORTED : launch(&config, f, kernelParams);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    return extra ? CUDA_ERROR_NOT_SUPPORTED : launch(config, f, kernelParams);
}
