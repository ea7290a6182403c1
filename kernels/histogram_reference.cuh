/* The reference kernel and test data for histograms. They share no code with the timed kernel. */
#pragma once

#include "test_data.cuh"

namespace reference
{

__device__ inline double edge(unsigned i, double low, double high, unsigned bins)
{
    return i >= bins ? high : low + i * (high - low) / bins;
}

/*
 * Each row of the grid lists the edges of up to SPAN bins, and looks every sample up in that list.
 * The counts have `width` bytes each, and must be zero beforehand.
 */
template <typename T, int SPAN>
__global__ void count_samples(const T *samples, long long n, double low, double high,
                              unsigned *counts, unsigned bins, unsigned width)
{
    __shared__ double edges[SPAN + 1];
    __shared__ unsigned own[SPAN + 1];
    const unsigned first = blockIdx.y * SPAN;
    const unsigned span = min(SPAN, bins - first);
    for (unsigned i = threadIdx.x; i <= span; i += blockDim.x) {
        edges[i] = fmin(edge(first + i, low, high, bins), high);
        own[i] = 0;
    }
    __syncthreads();
    FOR_EACH_INDEX (i, n) {
        const double x = samples[i];
        if (!(edges[0] <= x && x < edges[span]))
            continue;
        unsigned below = 0;
        for (unsigned above = span; above - below > 1;) {
            const unsigned middle = (below + above) / 2;
            (edges[middle] <= x ? below : above) = middle;
        }
        atomicAdd(own + below, 1);
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < span; i += blockDim.x)
        if (width == 8)
            atomicAdd(reinterpret_cast<unsigned long long *>(counts) + first + i, own[i]);
        else
            atomicAdd(counts + first + i, own[i]);
}

/*
 *   skewed    three random numbers ANDed: of 256 bins, the first gets a third
 *   mixed     a third of the array each: uniform, skewed and constant
 *   awkward   on the edges and just beside them, outside the range, infinite and NaN
 *   paired    in the first two bins by turns, whose 16-bit counters share a word
 */
enum class Data { uniform, skewed, constant, mixed, awkward, paired };

template <typename T>
__device__ T awkward_sample(unsigned long long bits, double low, double high, unsigned bins)
{
    const double on_edge = edge(unsigned(bits >> 32) % (bins + 1), low, high, bins);
    const int step = int(bits % 3) - 1;
    if constexpr (IS_INTEGER<T>)
        return T((long long)on_edge + step);
    else if (bits % 16 == 0)
        return step * T(infinity());
    else
        return step == 0 ? T(on_edge) : nextafter(T(on_edge), step * T(infinity()));
}

template <typename T, Data DATA>
__global__ void fill(T *out, long long n, double low, double high, unsigned bins)
{
    FOR_EACH_INDEX (i, n) {
        const Data data = DATA != Data::mixed ? DATA : Data((3 * i >= n) + (3 * i >= 2 * n));
        unsigned long long bits = data == Data::constant ? 0x4CCCCCCCCCCCCCCC : random_bits(i);
        if (data == Data::skewed)
            bits &= random_bits(i + n) & random_bits(i + 2 * n);
        const double share = DATA == Data::paired ? (i % 2 + 0.5) / bins : (bits >> 11) * 0x1p-53;
        const double x = low + share * (high - low);
        out[i] = DATA == Data::awkward ? awkward_sample<T>(bits, low, high, bins) : T(x);
    }
}

} // namespace reference
