/* What NVRTC lacks without the toolkit's headers, which an application's machine may not have. */
#pragma once

__device__ inline float infinity()
{
    return __int_as_float(0x7F800000);
}

/* The bits of a __half. */
struct Half {
    unsigned short bits;

    Half() = default;

    __device__ explicit Half(float x)
    {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    }

    __device__ operator float() const
    {
        float x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
};

/* The bits of a __nv_bfloat16: the upper half of a float. */
struct BFloat16 {
    unsigned short bits;

    BFloat16() = default;

    /* For a value that fits: this does not round. */
    __device__ explicit BFloat16(float x)
    {
        bits = __float_as_uint(x) >> 16;
    }

    __device__ operator float() const
    {
        return __uint_as_float(unsigned(bits) << 16);
    }
};
