/*
 * Copying a span of an array into shared memory, with full vectors whatever its rows look like.
 * From Ampere on the copies are asynchronous, so any number are in flight without using registers.
 */
#pragma once

#include "vector.cuh"

__device__ inline void copy_vector(void *shared, const void *global)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                     unsigned(__cvta_generic_to_shared(shared))),
                 "l"(global)
                 : "memory");
#else
    *static_cast<uint4 *>(shared) = *static_cast<const uint4 *>(global);
#endif
}

/*
 * Start the copy, and return where it will be. It keeps its offset from a multiple of 16 bytes, so
 * `room` must be aligned to that, and have 16 bytes to spare. THREADS, which are a warp or the
 * block, must all call this.
 */
template <int THREADS, typename T>
__device__ const T *stage(char *room, const T *x, unsigned length)
{
    constexpr unsigned SIZE = 16 / sizeof(T);
    const unsigned offset = reinterpret_cast<size_t>(x) % 16 / sizeof(T);
    T *const copy = reinterpret_cast<T *>(room) + offset;
    if constexpr (!IS_ABSENT<T>) {
        const unsigned thread = threadIdx.x % THREADS;
        const unsigned head = min(length, -offset % SIZE);
        const unsigned tail = (length - head) % SIZE;
#pragma unroll 4
        for (unsigned i = head + thread * SIZE; i < length - tail; i += THREADS * SIZE)
            copy_vector(copy + i, x + i);
        const unsigned single = thread + (thread < head ? 0 : length - tail - head);
        if (thread < head + tail)
            copy[single] = x[single];
    }
    return copy;
}

/* They must all call this before they read the copies. */
template <int THREADS>
__device__ void wait_for_staging()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    if constexpr (THREADS == 32)
        __syncwarp();
    else
        __syncthreads();
}
