#include "tuner/search/simd.h"

#include <math.h>

/* Unrolled, so that the lanes stay in registers. */
#define FOR_EACH(lane)                                                                             \
    _Pragma("GCC unroll 8") for (size_t lane = 0; (lane) < KT_SIMD_WIDTH; (lane)++)

KT_VECTORIZED float kt_dot(const float *a, const float *b, size_t count)
{
    enum { WIDTH = KT_DOT_STRIDE / 2 };
    float sums[WIDTH] = {0};
    for (size_t i = 0; i < count; i += KT_DOT_STRIDE)
        for (size_t j = 0; j < WIDTH; j++)
            sums[j] += a[i + j] * b[i + j] + a[i + WIDTH + j] * b[i + WIDTH + j];
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

KT_VECTORIZED kt_simd kt_simd_weighted_sum(const kt_simd *rows, const float *weights, size_t count)
{
    kt_simd sum = {0};
    for (size_t i = 0; i < count; i++)
        FOR_EACH (lane)
            sum.at[lane] += weights[i] * rows[i].at[lane];
    return sum;
}

/* A branch would not vectorise, so the two kinds of feature have a loop each. */

static inline float squared_difference(float a, float b, float weight)
{
    const float part = (a - b) * (weight * (a - b));
    return part < weight ? part : weight;
}

static inline float plain_difference(float a, float b, float weight)
{
    const float part = fabsf(a - b) * weight;
    return part < weight ? part : weight;
}

KT_VECTORIZED kt_simd kt_simd_distances(const kt_simd *panel, const float *point, kt_metric metric)
{
    kt_simd sum = {0};
    for (size_t i = 0; i < metric.squared; i++)
        FOR_EACH (lane)
            sum.at[lane] += squared_difference(panel[i].at[lane], point[i], metric.weights[i]);
    for (size_t i = metric.squared; i < metric.features; i++)
        FOR_EACH (lane)
            sum.at[lane] += plain_difference(panel[i].at[lane], point[i], metric.weights[i]);
    return sum;
}

KT_VECTORIZED void kt_simd_add_distances(kt_simd *restrict sums, const kt_simd *restrict factors,
                                         const kt_simd *restrict panel, const float *point,
                                         kt_metric metric)
{
    for (size_t i = 0; i < metric.features; i++) {
        const float own = point[i];
        const float weight = metric.weights[i];
        if (i < metric.squared)
            FOR_EACH (lane)
                sums[i].at[lane] +=
                    factors->at[lane] * squared_difference(panel[i].at[lane], own, weight);
        else
            FOR_EACH (lane)
                sums[i].at[lane] +=
                    factors->at[lane] * plain_difference(panel[i].at[lane], own, weight);
    }
}
