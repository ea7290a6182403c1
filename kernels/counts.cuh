/* A histogram's result in global memory, and the ways to have it zero before blocks add to it. */
#pragma once

#include "waiting.cuh"

/* Counters of 4 or 8 bytes. */
struct Counts {
    unsigned *words;
    unsigned bins;
    unsigned width;

    /* Sums are modular, so a negative amount is subtracted. A bin past the last is ignored. */
    __device__ void add(unsigned bin, long long amount) const
    {
        if (bin < bins && width == 8)
            atomicAdd(reinterpret_cast<unsigned long long *>(words) + bin, amount);
        else if (bin < bins)
            atomicAdd(words + bin, unsigned(amount));
    }

    __device__ void clear(unsigned thread, unsigned threads) const
    {
#pragma unroll 4
        for (unsigned i = thread; i < bins * (width / 4); i += threads)
            words[i] = 0;
    }
};

__global__ void clear_counts(unsigned *words, unsigned bins, unsigned width)
{
    pdl_trigger();
    pdl_wait();
    Counts{words, bins, width}.clear(blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}

/*
 * A semaphore, for zeroing within the histogram's own launch. The first block clears the counts and
 * releases one permit for each other block. Those count meanwhile, and acquire a permit before they
 * add to the result, which leaves the semaphore at zero for the next launch. Like a single-pass
 * scan, this relies on the GPU scheduling a grid's first block before it fills up with the others.
 */
struct Semaphore {
    unsigned *permits;

    __device__ static bool is_first_block()
    {
        return blockIdx.x == 0 && blockIdx.y == 0;
    }

    /* __syncthreads() must come between the clearing and this. */
    __device__ void release() const
    {
        const unsigned others = gridDim.x * gridDim.y - 1;
        if (is_first_block() && threadIdx.x == 0 && others > 0)
            asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(permits), "r"(others) : "memory");
    }

    /* __syncthreads() must come between this and the adds to the result. */
    __device__ void acquire() const
    {
        if (is_first_block() || threadIdx.x != 0)
            return;
        spin_until([&] {
            unsigned left;
            asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(left) : "l"(permits) : "memory");
            return left > 0;
        });
        atomicSub(permits, 1);
    }
};
