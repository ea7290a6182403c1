/* The maximum or minimum of two numbers, or of a vector of elements. NaN propagates. */
#pragma once

#include "numbers.cuh"

template <bool IS_MAX, typename V>
__device__ V extreme_of_two(V a, V b)
{
    return (IS_MAX ? a > b : a < b) || a != a ? a : b;
}

/* The instruction `max` or `min`, in one of its variants, with the result in `a`. */
#define KEEP_EXTREME(variant, constraint, a, b)                                                    \
    if constexpr (IS_MAX)                                                                          \
        asm("max." variant " %0, %0, %1;" : "+" constraint(a) : constraint(b));                    \
    else                                                                                           \
        asm("min." variant " %0, %0, %1;" : "+" constraint(a) : constraint(b))

#if __CUDA_ARCH__ >= 800
template <bool IS_MAX>
__device__ float extreme_of_two(float a, float b)
{
    KEEP_EXTREME("NaN.f32", "f", a, b);
    return a;
}
#endif

template <bool IS_MAX, typename V, typename T, int SIZE>
__device__ V extreme_of(const T (&items)[SIZE])
{
    V value = V(items[0]);
#pragma unroll
    for (int i = 1; i < SIZE; i++)
        value = extreme_of_two<IS_MAX>(value, V(items[i]));
    return value;
}

/* Narrow elements load faster than they can be unpacked, so packed x2 instructions compare them. */
#if __CUDA_ARCH__ >= 800
template <bool IS_MAX, typename V>
__device__ V extreme_of(const Half (&items)[8])
{
    unsigned words[4];
    memcpy(words, items, sizeof words);
#pragma unroll
    for (int i = 1; i < 4; i++)
        KEEP_EXTREME("NaN.f16x2", "r", words[0], words[i]);
    Half pair[2];
    memcpy(pair, words, sizeof pair);
    return extreme_of<IS_MAX, V>(pair);
}

template <bool IS_MAX, typename V>
__device__ V extreme_of(const BFloat16 (&items)[8])
{
    unsigned words[4];
    memcpy(words, items, sizeof words);
#pragma unroll
    for (int i = 1; i < 4; i++)
        KEEP_EXTREME("NaN.bf16x2", "r", words[0], words[i]);
    BFloat16 pair[2];
    memcpy(pair, words, sizeof pair);
    return extreme_of<IS_MAX, V>(pair);
}
#endif

#if __CUDA_ARCH__ >= 900
/* A 16-bit number ranks by its upper byte first, and a shift moves the lower bytes up there. */
template <bool IS_MAX, typename V>
__device__ V extreme_of(const unsigned char (&items)[16])
{
    unsigned words[4];
    memcpy(words, items, sizeof words);
    unsigned pair = words[0];
#pragma unroll
    for (int i = 1; i < 8; i++)
        KEEP_EXTREME("u16x2", "r", pair, words[i / 2] << i % 2 * 8);
    return extreme_of_two<IS_MAX>(pair, pair << 16) >> 24;
}
#endif
