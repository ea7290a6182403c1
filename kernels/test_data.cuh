/* What the references and the fills of the built-in spaces share. */
#pragma once

#include "numbers.cuh"

#define FOR_EACH_INDEX(i, n)                                                                       \
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

namespace reference
{

/* The i-th output of SplitMix64. */
__device__ inline unsigned long long random_bits(unsigned long long i)
{
    unsigned long long bits = (i + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return bits ^ (bits >> 31);
}

template <typename T>
constexpr bool IS_INTEGER = false;
template <>
constexpr bool IS_INTEGER<unsigned char> = true;
template <>
constexpr bool IS_INTEGER<unsigned short> = true;
template <>
constexpr bool IS_INTEGER<int> = true;
template <>
constexpr bool IS_INTEGER<long long> = true;

} // namespace reference
