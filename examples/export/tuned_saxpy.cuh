// saxpy with its tuned configs, built ahead of time. This needs no ktune library and no database:
//
//     tune export saxpy --format c -o saxpy_tuned.h
#pragma once

#include "../saxpy/saxpy.cu"
#include "saxpy_tuned.h"

inline cudaError_t tuned_saxpy(const ktune_saxpy_table *table, int64_t n, float a, const float *x,
                               float *y, cudaStream_t stream)
{
    // Taking their addresses makes nvcc compile the winning instances, and no others.
#define ADDRESS(...) __VA_ARGS__,
    static void (*const kernels[])(long long, float, const float *,
                                   float *) = {KTUNE_SAXPY_KERNELS(ADDRESS)};
#undef ADDRESS

    const ktune_saxpy_config *config = ktune_saxpy_lookup(table, n, nullptr);
    if (!config)
        return cudaErrorInvalidValue;
    const int64_t tile = config->block * config->items;
    const unsigned grid = (unsigned)((n + tile - 1) / tile);
    if (grid > 0)
        kernels[config->kernels[0]]<<<grid, (unsigned)config->block, 0, stream>>>(n, a, x, y);
    return cudaGetLastError();
}
