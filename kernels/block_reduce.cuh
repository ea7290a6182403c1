/*
 * Three ways to combine one value from each thread of a block.
 *
 *   shared     a tree in shared memory, with a block barrier at each level
 *   warp_tail  the same tree until one warp is left, which needs no block barrier
 *   shuffle    each warp combines in registers, and the first warp combines the warps' results
 */
#pragma once

#include "stream.cuh"
#include "warp_extremes.cuh"

enum class Finish { shared, warp_tail, shuffle };

/* A value as 32-bit words, for warp shuffles and for stores that other blocks read. */
template <typename Value>
struct Words {
    static constexpr int COUNT = sizeof(Value) / sizeof(unsigned);
    unsigned words[COUNT];

    Words() = default;

    __device__ explicit Words(Value value)
    {
        memcpy(words, &value, sizeof value);
    }

    __device__ Value value() const
    {
        Value result;
        memcpy(&result, words, sizeof result);
        return result;
    }
};

/* One value for each thread, with PAD unused ones after every 32 against bank conflicts. */
template <typename Op, int BLOCK, int PAD>
struct Tree {
    typename Op::Value slots[BLOCK + BLOCK / WARP_SIZE * PAD];

    __device__ typename Op::Value &operator[](unsigned i)
    {
        return slots[i + i / WARP_SIZE * PAD];
    }

    /* Combine each of the lower `half` values with its counterpart in the upper half. */
    __device__ void fold(unsigned half)
    {
        if (threadIdx.x < half)
            (*this)[threadIdx.x] = Op::combine((*this)[threadIdx.x], (*this)[threadIdx.x + half]);
    }
};

/*
 * The last 64 values, by the first warp alone. Its lanes need not run in lockstep, so the classic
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

template <typename Op, int BLOCK, int PAD, bool HAS_WARP_TAIL, typename Value>
__device__ Value reduce_by_tree(Value value)
{
    __shared__ Tree<Op, BLOCK, PAD> tree;
    tree[threadIdx.x] = value;
    __syncthreads();
#pragma unroll
    for (unsigned half = BLOCK / 2; half > (HAS_WARP_TAIL ? WARP_SIZE : 0); half /= 2) {
        tree.fold(half);
        __syncthreads();
    }
    if (threadIdx.x >= WARP_SIZE)
        return value;
    if (HAS_WARP_TAIL)
        fold_in_warp(tree);
    return tree[0];
}

/*
 * Lane 0 gets the result of the first LANES lanes. The whole warp must call this, and its other
 * lanes must hold copies of those values.
 */
template <typename Op, int LANES, typename Value>
__device__ Value reduce_warp(Value value)
{
    if constexpr (Op::COMBINES_WARPS && LANES > 2)
        return Op::combine_warp(value);
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        Words<Value> other(value);
#pragma unroll
        for (unsigned &word : other.words)
            word = __shfl_down_sync(ALL_LANES, word, distance);
        value = Op::combine(value, other.value());
    }
    return value;
}

template <typename Op, int BLOCK, typename Value>
__device__ Value reduce_by_shuffle(Value value)
{
    constexpr int WARPS = BLOCK / WARP_SIZE;
    __shared__ Value of_warps[WARPS];
    value = reduce_warp<Op, WARP_SIZE>(value);
    if (threadIdx.x % WARP_SIZE == 0)
        of_warps[threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    return threadIdx.x < WARP_SIZE ? reduce_warp<Op, WARPS>(of_warps[threadIdx.x % WARPS]) : value;
}

/* Thread 0 gets the result. The whole block must call this, with a barrier between two calls. */
template <typename Op, int BLOCK, int PAD, Finish FINISH, typename Value>
__device__ Value reduce_block(Value value)
{
    static_assert(BLOCK >= 2 * WARP_SIZE && (BLOCK & (BLOCK - 1)) == 0,
                  "a block is a power of two, of two warps or more");
    if constexpr (FINISH == Finish::shuffle)
        return reduce_by_shuffle<Op, BLOCK>(value);
    else
        return reduce_by_tree<Op, BLOCK, PAD, FINISH == Finish::warp_tail>(value);
}
