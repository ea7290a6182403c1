/*
 * The model's inner loops, written over fixed numbers of lanes so that compilers vectorise them.
 * No sum changes its order with the width of the vectors, so every processor gives the same bits.
 */
#ifndef KT_TUNER_SEARCH_LANES_H
#define KT_TUNER_SEARCH_LANES_H

#include <stddef.h>

enum { KT_LANES = 32, KT_DOT_STRIDE = 16 };

/* One number of each of KT_LANES points. */
typedef struct kt_lanes {
    float at[KT_LANES];
} kt_lanes;

static inline size_t kt_panels_for(size_t points)
{
    return (points + KT_LANES - 1) / KT_LANES;
}

/* Reads on to a multiple of KT_DOT_STRIDE, so `a` must be padded with zeros and `b` with numbers.
 */
float kt_dot(const float *a, const float *b, size_t count);

/* The sum of `count` rows, each times its weight. */
kt_lanes kt_lanes_combine(const kt_lanes *rows, const float *weights, size_t count);

/* Two points' distance is the weighted sum, over their features, of a difference of up to 1. */
typedef struct kt_metric {
    const float *weights;
    size_t features;
    size_t
        squared; /* so many of the first differences are squared, so that small ones hardly count */
} kt_metric;

/* A panel holds KT_LANES points, a row for each feature. */
kt_lanes kt_lanes_distances(const kt_lanes *panel, const float *point, kt_metric metric);

/* Add each feature's part of those distances, times `factors`, to that feature's row of `sums`. */
void kt_lanes_add_distances(kt_lanes *restrict sums, const kt_lanes *restrict factors,
                            const kt_lanes *restrict panel, const float *point, kt_metric metric);

#endif
