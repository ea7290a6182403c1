/*
 * The sum of an array, in one launch. Each block adds up its tiles and takes a ticket; the block
 * with the last ticket adds up the blocks' sums. Nothing depends on the order in which blocks
 * finish, so one launch shape gives the same bits every time.
 */
#include "block_sum.cuh"
#include "reduce_reference.cuh"
#include "stream.cuh"

template <typename T>
struct Adder {
    T sum = 0;

    /* A pack is added up on its own first: that rounds less, and shortens the chain of adds. */
    template <int SIZE>
    __device__ void take(const T (&items)[SIZE])
    {
        T part = items[0];
#pragma unroll
        for (int i = 1; i < SIZE; i++)
            part += items[i];
        sum += part;
    }
};

/* Publish thread 0's `sum`. True in every thread of the block that does so last. */
template <typename T>
__device__ bool hand_in(T sum, T *block_sums, unsigned *ticket)
{
    bool is_last = false;
    if (threadIdx.x == 0) {
        block_sums[blockIdx.x] = sum;
        __threadfence();
        /* atomicInc wraps, which leaves the ticket at zero for the next launch. */
        is_last = atomicInc(ticket, gridDim.x - 1) == gridDim.x - 1;
        if (is_last)
            __threadfence();
    }
    return __syncthreads_or(is_last);
}

/* This thread's share of the blocks' sums. They are read from L2, which all blocks see alike. */
template <int BLOCK, typename T>
__device__ T collect(const T *block_sums)
{
    T sum = 0;
#pragma unroll 4
    for (unsigned block = threadIdx.x; block < gridDim.x; block += BLOCK)
        sum += __ldcg(block_sums + block);
    return sum;
}

/* `block_sums` has room for one value a block. `*ticket` is zero before, and again after. */
template <typename T, int BLOCK, int UNROLL, int PAD, Finish FINISH>
__global__ void __launch_bounds__(BLOCK)
    reduce(const T *input, long long n, T *result, T *block_sums, unsigned *ticket)
{
    Adder<T> adder;
    stream<16, BLOCK, UNROLL>(input, n, adder);
    T sum = block_sum<BLOCK, PAD, FINISH>(adder.sum);
    if (gridDim.x > 1) {
        if (!hand_in(sum, block_sums, ticket))
            return;
        sum = block_sum<BLOCK, PAD, FINISH>(collect<BLOCK>(block_sums));
    }
    if (threadIdx.x == 0)
        *result = sum;
}
