/* Choosing a few configs of many, so that the best of them at each size loses least. */
#ifndef KT_TUNER_RANGE_SELECTION_H
#define KT_TUNER_RANGE_SELECTION_H

#include "base/util/arena.h"

/* A row of times for each config, with a column for each size. An illegal one is INFINITY. */
typedef struct kt_time_matrix {
    float *times;
    size_t row_count;
    size_t column_count;
} kt_time_matrix;

static inline float *kt_time_row(kt_time_matrix matrix, size_t row)
{
    return matrix.times + row * matrix.column_count;
}

/*
 * Choose up to `*count` rows greedily, beside the first `given`, and list them in `chosen`. This
 * overwrites the times.
 */
ktune_status kt_select_rows(size_t *chosen, size_t *count, kt_time_matrix matrix, size_t given,
                            ktune_error *err);

#endif
