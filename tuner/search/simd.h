/*
 * The model's inner loops, written over arrays of a fixed width so that compilers vectorise them.
 * The order of each sum does not depend on the vector width, so every CPU gives the same bits.
 */
#ifndef KT_TUNER_SEARCH_SIMD_H
#define KT_TUNER_SEARCH_SIMD_H

#include <stddef.h>

/* ThreadSanitizer would instrument the ifunc resolver, which runs before the sanitizer is ready. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define KT_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define KT_VECTORIZED
#endif

enum { KT_SIMD_WIDTH = 32, KT_DOT_STRIDE = 16 };

/* One float for each of KT_SIMD_WIDTH points. */
typedef struct kt_simd {
    float at[KT_SIMD_WIDTH];
} kt_simd;

static inline size_t kt_panels_for(size_t points)
{
    return (points + KT_SIMD_WIDTH - 1) / KT_SIMD_WIDTH;
}

/* Reads up to a multiple of KT_DOT_STRIDE: pad `a` with zeros, and `b` with finite values. */
float kt_dot(const float *a, const float *b, size_t count);

/* The sum of `count` rows, each times its weight. */
kt_simd kt_simd_weighted_sum(const kt_simd *rows, const float *weights, size_t count);

/* A weighted sum of the differences between two points' features, each capped at 1. */
typedef struct kt_metric {
    const float *weights;
    size_t features;
    size_t squared; /* this many leading differences are squared */
} kt_metric;

/*
 * The distances from `point` to the KT_SIMD_WIDTH points of a panel, which has a row per feature.
 */
kt_simd kt_simd_distances(const kt_simd *panel, const float *point, kt_metric metric);

/* Add each feature's part of those distances, times `factors`, to that feature's row of `sums`. */
void kt_simd_add_distances(kt_simd *restrict sums, const kt_simd *restrict factors,
                           const kt_simd *restrict panel, const float *point, kt_metric metric);

#endif
