/*
 * How often each value occurs in an array of bytes. Each block counts its tiles in shared memory,
 * and then adds its table to the result.
 */
#include "histogram_reference.cuh"
#include "stream.cuh"

constexpr int BINS = 256;

/*
 * COPIES counters for each bin, side by side, shared out among a warp's lanes. With 32 copies and
 * no padding every lane has a bank of its own, so no data can cause a conflict. Fewer copies are
 * quicker to clear and to add up.
 */
template <int BLOCK, int COPIES, int PAD>
struct Table {
    static constexpr int ROW = COPIES + PAD;
    unsigned counters[BINS * ROW];

    __device__ void clear()
    {
        for (int i = threadIdx.x; i < BINS * ROW; i += BLOCK)
            counters[i] = 0;
    }

    template <int SIZE>
    __device__ void take(const unsigned char (&samples)[SIZE])
    {
        unsigned *const own_copy = counters + threadIdx.x % COPIES;
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            atomicAdd(own_copy + samples[i] * ROW, 1U);
    }

    /* Neighbouring threads start at different copies, or they would all meet in one bank. */
    __device__ unsigned total(unsigned bin) const
    {
        const unsigned start = PAD == 0 ? bin * COPIES / WARP_SIZE : 0;
        unsigned sum = 0;
#pragma unroll
        for (unsigned copy = 0; copy < COPIES; copy++)
            sum += counters[bin * ROW + (start + copy) % COPIES];
        return sum;
    }
};

/*
 * WIDTH is the bytes of a load. `counts` must be zero beforehand, unless there is just one block.
 * Shared counters have 32 bits, so the grid must leave each block fewer than 2^32 samples.
 */
template <int BLOCK, int WIDTH, int UNROLL, int COPIES, int PAD>
__global__ void __launch_bounds__(BLOCK)
    histogram(const unsigned char *samples, long long n, unsigned long long *counts)
{
    __shared__ Table<BLOCK, COPIES, PAD> table;
    table.clear();
    __syncthreads();
    stream<WIDTH, BLOCK, UNROLL>(samples, n, table);
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < BINS; bin += BLOCK) {
        const unsigned long long total = table.total(bin);
        if (gridDim.x == 1)
            counts[bin] = total;
        else if (total > 0)
            atomicAdd(counts + bin, total);
    }
}
