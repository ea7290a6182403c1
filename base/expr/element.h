/*
 * Element types, and conversions between one element's bits and a number. An element of a complex
 * or vector type is several components, and the conversions take one of those at a time.
 *
 * The tuner's own kernels include this file too, so it needs no other and is valid C and CUDA C++.
 */
#ifndef KT_BASE_EXPR_ELEMENT_H
#define KT_BASE_EXPR_ELEMENT_H

#ifdef __CUDACC__
#define KT_HOST_DEVICE static inline __device__
#define KT_COPY_BYTES memcpy
#else
#define KT_HOST_DEVICE static inline
#define KT_COPY_BYTES __builtin_memcpy
#endif

typedef enum kt_type {
    KT_I8,
    KT_I16,
    KT_I32,
    KT_I64,
    KT_U8,
    KT_U16,
    KT_U32,
    KT_U64,
    KT_F16,
    KT_BF16,
    KT_F32,
    KT_F64,
    KT_F8E4M3,
    KT_F8E5M2,
    KT_BOOLEAN,

    /* Any other type is that of its components, plus these. */
    KT_EXTRA_COMPONENT = 16, /* for each after the first */
    KT_COMPLEX = 64,
    KT_C64 = KT_F32 + KT_EXTRA_COMPONENT + KT_COMPLEX,
    KT_C128 = KT_F64 + KT_EXTRA_COMPONENT + KT_COMPLEX,
} kt_type;

enum { KT_MAX_ELEMENT_BYTES = 32 };

/* A component's bytes, in the low end of a 64-bit word. */
typedef unsigned long long kt_bits;

KT_HOST_DEVICE kt_type kt_type_component(kt_type type)
{
    return (kt_type)((unsigned)type % KT_EXTRA_COMPONENT);
}

/* The number of its components. */
KT_HOST_DEVICE unsigned kt_type_width(kt_type type)
{
    return (unsigned)type % KT_COMPLEX / KT_EXTRA_COMPONENT + 1;
}

KT_HOST_DEVICE int kt_type_is_complex(kt_type type)
{
    return type >= KT_COMPLEX;
}

KT_HOST_DEVICE unsigned kt_type_size(kt_type type)
{
    const kt_type part = kt_type_component(type);
    const unsigned size = part <= KT_U64    ? 1U << ((unsigned)part % 4)
                          : part <= KT_BF16 ? 2
                          : part == KT_F32  ? 4
                          : part == KT_F64  ? 8
                                            : 1;
    return size * kt_type_width(type);
}

KT_HOST_DEVICE int kt_type_is_float(kt_type type)
{
    return kt_type_component(type) >= KT_F16 && kt_type_component(type) <= KT_F8E5M2;
}

KT_HOST_DEVICE float kt_float_from_bits(unsigned bits)
{
    float real;
    KT_COPY_BYTES(&real, &bits, sizeof real);
    return real;
}

KT_HOST_DEVICE unsigned kt_float_to_bits(float real)
{
    unsigned bits;
    KT_COPY_BYTES(&bits, &real, sizeof bits);
    return bits;
}

KT_HOST_DEVICE float kt_half_to_float(unsigned half)
{
    const unsigned sign = (half & 0x8000U) << 16;
    const unsigned rest = (half & 0x7FFFU) << 13;
    if ((half & 0x7C00U) == 0x7C00U)
        return kt_float_from_bits(sign | 0x7F800000U | rest);
    return kt_float_from_bits(sign | rest) * 0x1p112F; /* rebiases subnormals too */
}

/* Drop the `count` low bits, rounding to nearest and ties to even. */
KT_HOST_DEVICE unsigned kt_round_off(unsigned bits, unsigned count)
{
    return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

KT_HOST_DEVICE unsigned kt_half_from_float(float real)
{
    const unsigned sign = (kt_float_to_bits(real) >> 16) & 0x8000U;
    const float magnitude = real < 0 ? -real : real;
    if (!(magnitude < 65520.0F))
        return sign | (magnitude > 0 ? 0x7C00U : 0x7E00U);
    return sign | kt_round_off(kt_float_to_bits(magnitude * 0x1p-112F) & 0x7FFFFFFFU, 13);
}

/* E4M3 has no infinity, and only its last code is NaN. */
KT_HOST_DEVICE float kt_e4m3_to_float(unsigned byte)
{
    const unsigned sign = (byte & 0x80U) << 24;
    if ((byte & 0x7FU) == 0x7FU)
        return kt_float_from_bits(sign | 0x7FC00000U);
    return kt_float_from_bits(sign | (byte & 0x7FU) << 20) * 0x1p120F;
}

KT_HOST_DEVICE unsigned kt_e4m3_from_float(float real)
{
    const unsigned sign = (kt_float_to_bits(real) >> 24) & 0x80U;
    const float magnitude = real < 0 ? -real : real;
    if (!(magnitude <= 464.0F))
        return sign | 0x7FU;
    return sign | kt_round_off(kt_float_to_bits(magnitude * 0x1p-120F) & 0x7FFFFFFFU, 20);
}

/* E5M2 is the upper byte of a half. */
KT_HOST_DEVICE unsigned kt_e5m2_from_float(float real)
{
    const unsigned sign = (kt_float_to_bits(real) >> 24) & 0x80U;
    const float magnitude = real < 0 ? -real : real;
    if (!(magnitude < 61440.0F))
        return sign | (magnitude > 0 ? 0x7CU : 0x7EU);
    return sign | kt_round_off(kt_float_to_bits(magnitude * 0x1p-112F) & 0x7FFFFFFFU, 21);
}

KT_HOST_DEVICE long long kt_element_to_signed(kt_type type, kt_bits bits)
{
    const unsigned unused = 64 - 8 * kt_type_size(type);
    return (long long)(bits << unused) >> unused;
}

KT_HOST_DEVICE double kt_element_to_double(kt_type type, kt_bits bits)
{
    if (type <= KT_I64)
        return (double)kt_element_to_signed(type, bits);
    if (!kt_type_is_float(type))
        return (double)bits;
    if (type == KT_F8E4M3)
        return (double)kt_e4m3_to_float((unsigned)bits);
    if (type == KT_F16 || type == KT_F8E5M2)
        return (double)kt_half_to_float((unsigned)bits << (type == KT_F8E5M2 ? 8 : 0));
    if (type != KT_F64)
        return (double)kt_float_from_bits((unsigned)bits << (type == KT_BF16 ? 16 : 0));
    double real;
    KT_COPY_BYTES(&real, &bits, sizeof real);
    return real;
}

/* For the floating-point types only. */
KT_HOST_DEVICE kt_bits kt_element_from_double(kt_type type, double real)
{
    if (type == KT_F8E4M3)
        return kt_e4m3_from_float((float)real);
    if (type == KT_F8E5M2)
        return kt_e5m2_from_float((float)real);
    if (type == KT_F16)
        return kt_half_from_float((float)real);
    if (type == KT_BF16)
        return kt_round_off(kt_float_to_bits((float)real), 16);
    if (type == KT_F32)
        return kt_float_to_bits((float)real);
    kt_bits bits;
    KT_COPY_BYTES(&bits, &real, sizeof bits);
    return bits;
}

#endif
