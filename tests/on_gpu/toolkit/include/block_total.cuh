// Add a block's parts to a total, by the library that the macro USE_CUB chooses.
#pragma once
#include "detail/types.cuh"

#if USE_CUB
#include <cub/block/block_reduce.cuh>

template <int X, int Y, int Z>
__device__ void add_block(total_t *total, unsigned part)
{
    using Reduce = cub::BlockReduce<unsigned, X, cub::BLOCK_REDUCE_WARP_REDUCTIONS, Y, Z>;
    __shared__ typename Reduce::TempStorage storage;
    const unsigned sum = Reduce(storage).Sum(part);
    if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0)
        atomicAdd(total, sum);
}
#else
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

template <int X, int Y, int Z>
__device__ void add_block(total_t *total, unsigned part)
{
    namespace cg = cooperative_groups;
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const unsigned sum = cg::reduce(warp, part, cg::plus<unsigned>());
    if (warp.thread_rank() == 0)
        atomicAdd(total, sum);
}
#endif
