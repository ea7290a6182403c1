#include "tuner/search/lanes.h"

/* ThreadSanitizer would instrument the code that picks a clone, which runs before it is ready. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif

/* Unrolled, so that the lanes stay in registers. */
#define EACH_LANE(lane) _Pragma("GCC unroll 8") for (size_t lane = 0; (lane) < KT_LANES; (lane)++)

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
        EACH_LANE(lane)
    sum.at[lane] += weights[i] * rows[i].at[lane];
    return sum;
}

static inline float difference(float a, float b, float weight)
{
    const float square = weight * (a - b) * (a - b);
    return square < weight ? square : weight;
}

WIDE kt_lanes kt_lanes_distances(const kt_lanes *panel, const float *point, const float *weights,
                                 size_t features)
{
    kt_lanes sum = {0};
    for (size_t i = 0; i < features; i++)
        EACH_LANE(lane)
    sum.at[lane] += difference(panel[i].at[lane], point[i], weights[i]);
    return sum;
}

WIDE void kt_lanes_add_distances(kt_lanes *restrict sums, const kt_lanes *restrict factors,
                                 const kt_lanes *restrict panel, const float *point,
                                 const float *weights, size_t features)
{
    for (size_t i = 0; i < features; i++) {
        const float own = point[i];
        const float weight = weights[i];
        EACH_LANE(lane)
        sums[i].at[lane] += factors->at[lane] * difference(panel[i].at[lane], own, weight);
    }
}
