#include "tuner/search/lanes.h"

#include <math.h>

/* ThreadSanitizer would instrument the code that picks a clone, which runs before it is ready. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif

/* Unrolled, so that the lanes stay in registers. */
#define FOR_EACH(lane) _Pragma("GCC unroll 8") for (size_t lane = 0; (lane) < KT_LANES; (lane)++)

WIDE float kt_dot(const float *a, const float *b, size_t count)
{
    enum { WIDTH = KT_DOT_STRIDE / 2 };
    float sums[WIDTH] = {0};
    for (size_t i = 0; i < count; i += KT_DOT_STRIDE)
        for (size_t j = 0; j < WIDTH; j++)
            sums[j] += a[i + j] * b[i + j] + a[i + WIDTH + j] * b[i + WIDTH + j];
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

WIDE kt_lanes kt_lanes_combine(const kt_lanes *rows, const float *weights, size_t count)
{
    kt_lanes sum = {0};
    for (size_t i = 0; i < count; i++)
        FOR_EACH (lane)
            sum.at[lane] += weights[i] * rows[i].at[lane];
    return sum;
}

/* `bend` is 1 for the square of the gap, and 0 for the gap itself. A branch would not vectorise. */
static inline float difference(float a, float b, float weight, float bend)
{
    const float gap = fabsf(a - b);
    const float part = gap * (weight * bend * gap + weight * (1 - bend));
    return part < weight ? part : weight;
}

WIDE kt_lanes kt_lanes_distances(const kt_lanes *panel, const float *point, kt_metric metric)
{
    kt_lanes sum = {0};
    for (size_t i = 0; i < metric.features; i++) {
        const float bend = (float)(i < metric.squared);
        FOR_EACH (lane)
            sum.at[lane] += difference(panel[i].at[lane], point[i], metric.weights[i], bend);
    }
    return sum;
}

WIDE void kt_lanes_add_distances(kt_lanes *restrict sums, const kt_lanes *restrict factors,
                                 const kt_lanes *restrict panel, const float *point,
                                 kt_metric metric)
{
    for (size_t i = 0; i < metric.features; i++) {
        const float own = point[i];
        const float weight = metric.weights[i];
        const float bend = (float)(i < metric.squared);
        FOR_EACH (lane)
            sums[i].at[lane] +=
                factors->at[lane] * difference(panel[i].at[lane], own, weight, bend);
    }
}
