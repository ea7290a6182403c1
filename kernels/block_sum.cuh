/*
 * Three ways to add up one value from each thread of a block.
 *
 *   shared     a tree in shared memory, with a block barrier at each level
 *   warp_tail  the same tree until one warp is left, which needs no block barrier
 *   shuffle    each warp adds in registers, and the first warp adds the warps' sums
 */
#pragma once

#include "stream.cuh"

enum class Finish { shared, warp_tail, shuffle };

/* One value for each thread, with PAD unused ones after every 32 to shift their banks. */
template <typename T, int BLOCK, int PAD>
struct Tree {
    T slots[BLOCK + BLOCK / WARP_SIZE * PAD];

    __device__ T &operator[](unsigned i)
    {
        return slots[i + i / WARP_SIZE * PAD];
    }

    /* The lower `half` of the values absorb the upper. */
    __device__ void fold(unsigned half)
    {
        if (threadIdx.x < half)
            (*this)[threadIdx.x] += (*this)[threadIdx.x + half];
    }
};

/*
 * The last 64 values, by the first warp alone. Its lanes need not run in step, so the classic
 * `volatile` form of this is a race: __syncwarp() orders the levels.
 */
template <typename SharedTree>
__device__ void fold_in_warp(SharedTree &tree)
{
#pragma unroll
    for (unsigned half = WARP_SIZE; half > 0; half /= 2) {
        tree.fold(half);
        __syncwarp();
    }
}

template <int BLOCK, int PAD, bool HAS_WARP_TAIL, typename T>
__device__ T sum_by_tree(T value)
{
    __shared__ Tree<T, BLOCK, PAD> tree;
    tree[threadIdx.x] = value;
    __syncthreads();
#pragma unroll
    for (unsigned half = BLOCK / 2; half > (HAS_WARP_TAIL ? WARP_SIZE : 0); half /= 2) {
        tree.fold(half);
        __syncthreads();
    }
    if (HAS_WARP_TAIL && threadIdx.x < WARP_SIZE)
        fold_in_warp(tree);
    return threadIdx.x == 0 ? tree[0] : T(0);
}

/* Lane 0 gets the sum of the first LANES lanes. The whole warp must call this. */
template <int LANES, typename T>
__device__ T warp_sum(T value)
{
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xFFFFFFFFU, value, distance);
    return value;
}

template <int BLOCK, typename T>
__device__ T sum_by_shuffle(T value)
{
    constexpr int WARPS = BLOCK / WARP_SIZE;
    __shared__ T warp_sums[WARPS];
    value = warp_sum<WARP_SIZE>(value);
    if (threadIdx.x % WARP_SIZE == 0)
        warp_sums[threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    return threadIdx.x < WARP_SIZE ? warp_sum<WARPS>(warp_sums[threadIdx.x % WARPS]) : T(0);
}

/* Thread 0 gets the sum. The whole block must call this, with a barrier between two calls. */
template <int BLOCK, int PAD, Finish FINISH, typename T>
__device__ T block_sum(T value)
{
    static_assert(BLOCK >= 2 * WARP_SIZE && (BLOCK & (BLOCK - 1)) == 0,
                  "a block is a power of two, of two warps or more");
    if constexpr (FINISH == Finish::shuffle)
        return sum_by_shuffle<BLOCK>(value);
    else
        return sum_by_tree<BLOCK, PAD, FINISH == Finish::warp_tail>(value);
}
