/* What the tuner checks histograms against. It shares no code with the kernel that it checks. */
#pragma once

namespace reference
{

/* Each thread counts alone, in 64 bits. `counts` must be zero beforehand. */
template <typename T, int BINS>
__global__ void count(const T *samples, long long n, unsigned long long *counts)
{
    unsigned long long own[BINS] = {};
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        own[samples[i]]++;
    for (int bin = 0; bin < BINS; bin++)
        if (own[bin] > 0)
            atomicAdd(counts + bin, own[bin]);
}

} // namespace reference
