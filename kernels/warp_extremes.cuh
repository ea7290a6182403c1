/*
 * The maximum or minimum of a warp's values, for every lane. From Ampere on, one instruction
 * (redux) does that for 32-bit integers, and replaces five dependent shuffles. The whole warp must
 * call it.
 */
#pragma once

constexpr unsigned ALL_LANES = 0xFFFFFFFFU;

#if __CUDA_ARCH__ >= 800
template <bool IS_MAX>
__device__ int extreme_in_warp(int x)
{
    return IS_MAX ? __reduce_max_sync(ALL_LANES, x) : __reduce_min_sync(ALL_LANES, x);
}

template <bool IS_MAX>
__device__ unsigned extreme_in_warp(unsigned x)
{
    return IS_MAX ? __reduce_max_sync(ALL_LANES, x) : __reduce_min_sync(ALL_LANES, x);
}

/* The upper word decides, and the lower word breaks a tie. */
template <bool IS_MAX, typename Upper>
__device__ unsigned long long extreme_in_warp(Upper upper, unsigned lower)
{
    const Upper best = extreme_in_warp<IS_MAX>(upper);
    const unsigned worst = IS_MAX ? 0 : ~0U;
    return (unsigned long long)best << 32 | extreme_in_warp<IS_MAX>(upper == best ? lower : worst);
}

template <bool IS_MAX>
__device__ long long extreme_in_warp(long long x)
{
    return extreme_in_warp<IS_MAX>(int(x >> 32), unsigned(x));
}

template <bool IS_MAX>
__device__ unsigned long long extreme_in_warp(unsigned long long x)
{
    return extreme_in_warp<IS_MAX>(unsigned(x >> 32), unsigned(x));
}

/* Makes a float's bits order as integers do. It is its own inverse. */
template <typename Bits>
__device__ Bits reverse_negatives(Bits bits)
{
    constexpr Bits MAGNITUDE = ~0ULL >> (65 - 8 * sizeof(Bits));
    return bits < 0 ? bits ^ MAGNITUDE : bits;
}

/* NaN propagates. */
template <bool IS_MAX>
__device__ float extreme_in_warp(float x)
{
    const int best = extreme_in_warp<IS_MAX>(reverse_negatives(__float_as_int(x)));
    return __int_as_float(__any_sync(ALL_LANES, x != x) ? 0x7FFFFFFF : reverse_negatives(best));
}

template <bool IS_MAX>
__device__ double extreme_in_warp(double x)
{
    const long long best = extreme_in_warp<IS_MAX>(reverse_negatives(__double_as_longlong(x)));
    return __longlong_as_double(__any_sync(ALL_LANES, x != x) ? 0x7FFFFFFFFFFFFFFF
                                                              : reverse_negatives(best));
}

constexpr bool HAS_EXTREME_IN_WARP = true;
#else
constexpr bool HAS_EXTREME_IN_WARP = false;

template <bool IS_MAX, typename T>
__device__ T extreme_in_warp(T);
#endif
