/*
 * A block's private sums of weights, as tables.cuh has counts. They are doubles, since a block may
 * add millions of weights to one bin. The result's counters are doubles too.
 */
#pragma once

#include "tables.cuh"

namespace weighted
{

struct Window : table::Window {
    __device__ void add_to_result(unsigned bin, double weight) const
    {
        if (bin < counts.bins)
            atomicAdd(reinterpret_cast<double *>(counts.words) + bin, weight);
    }
};

/* An atomic add of a float to shared memory retries on a collision, so copies matter more. */
template <int COPIES, int>
struct shared : Window {
    __device__ static double &sum(unsigned bin, unsigned copy)
    {
        return reinterpret_cast<double *>(table::memory)[bin * COPIES + copy % COPIES];
    }

    __device__ void clear() const
    {
        clear_words(2 * size * COPIES);
    }

    __device__ void add(unsigned bin, double weight) const
    {
        if (bin < size)
            atomicAdd(&sum(bin, threadIdx.x), weight);
    }

    /* Neighbouring threads start at different copies, to avoid bank conflicts. */
    __device__ double total(unsigned bin) const
    {
        double total = 0;
#pragma unroll 8
        for (unsigned copy = 0; copy < COPIES; copy++)
            total += sum(bin, bin + copy);
        return total;
    }
};

template <int, int>
struct global : Window {
    __device__ void clear()
    {
        size = 0; /* so that nothing is added at the end */
    }

    __device__ void add(unsigned bin, double weight) const
    {
        add_to_result(bin, weight);
    }

    __device__ double total(unsigned) const
    {
        return 0;
    }
};

} // namespace weighted
