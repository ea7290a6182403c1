#include "tuner/search/simd.h"

#include <math.h>

/* ThreadSanitizer would instrument the ifunc resolver, which runs before the sanitizer is ready. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

/* Unrolled, so that the lanes stay in registers. */
#define FOR_EACH(lane)                                                                             \
    _Pragma("GCC unroll 8") for (size_t lane = 0; (lane) < KT_SIMD_WIDTH; (lane)++)

VECTORIZED float kt_dot(const float *a, const float *b, size_t count)
{
    enum { WIDTH = KT_DOT_STRIDE / 2 };
    float sums[WIDTH] = {0};
    for (size_t i = 0; i < count; i += KT_DOT_STRIDE)
        for (size_t j = 0; j < WIDTH; j++)
            sums[j] += a[i + j] * b[i + j] + a[i + WIDTH + j] * b[i + WIDTH + j];
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

VECTORIZED kt_simd kt_simd_weighted_sum(const kt_simd *rows, const float *weights, size_t count)
{
    kt_simd sum = {0};
    for (size_t i = 0; i < count; i++)
        FOR_EACH (lane)
            sum.at[lane] += weights[i] * rows[i].at[lane];
    return sum;
}

/* `is_squared` is 1 or 0. It is a float, since a branch would not vectorise. */
static inline float difference(float a, float b, float weight, float is_squared)
{
    const float gap = fabsf(a - b);
    const float part = gap * (weight * is_squared * gap + weight * (1 - is_squared));
    return part < weight ? part : weight;
}

VECTORIZED kt_simd kt_simd_distances(const kt_simd *panel, const float *point, kt_metric metric)
{
    kt_simd sum = {0};
    for (size_t i = 0; i < metric.features; i++) {
        const float is_squared = (float)(i < metric.squared);
        FOR_EACH (lane)
            sum.at[lane] += difference(panel[i].at[lane], point[i], metric.weights[i], is_squared);
    }
    return sum;
}

VECTORIZED void kt_simd_add_distances(kt_simd *restrict sums, const kt_simd *restrict factors,
                                      const kt_simd *restrict panel, const float *point,
                                      kt_metric metric)
{
    for (size_t i = 0; i < metric.features; i++) {
        const float own = point[i];
        const float weight = metric.weights[i];
        const float is_squared = (float)(i < metric.squared);
        FOR_EACH (lane)
            sums[i].at[lane] +=
                factors->at[lane] * difference(panel[i].at[lane], own, weight, is_squared);
    }
}
