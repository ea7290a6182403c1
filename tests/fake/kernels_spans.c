/*
 * Stand-ins for the kernels with many results. Every reduction is a sum of f32, whatever its
 * operator. A histogram has f32 samples or i32 indices, and f32 weights.
 */
#include "tests/fake/fake.h"

#include <string.h>

typedef struct results {
    float *sums;
    long long count;
} results;

typedef struct layout {
    long long length, pitch, inner;
} layout;

static float sum_span(fake_run *run, const float *x, const float *y, long long first,
                      long long length, long long stride)
{
    double sum = 0;
    if (length > 0 && fake_touch(run, x + first, (length - 1) * stride + 1, sizeof *x))
        for (long long i = first; i < first + length * stride; i += stride)
            sum += x[i] * (y ? y[i] : 1);
    return (float)sum;
}

static void sum_axis(fake_run *run, results out, const float *x, const float *y, layout l)
{
    if (!fake_touch(run, out.sums, out.count, sizeof(float)))
        return;
    for (long long i = 0; i < out.count; i++)
        out.sums[i] =
            sum_span(run, x, y, i / l.inner * l.pitch * l.inner + i % l.inner, l.length, l.inner);
}

static void sum_operands(fake_run *run, layout l)
{
    sum_axis(run, FAKE_PARAMETER(run, 0, results), FAKE_PARAMETER(run, 1, const float *),
             FAKE_PARAMETER(run, 2, const float *), l);
}

static void reduce_rows(fake_run *run)
{
    const long long *rows = fake_parameter(run, 3, 2 * sizeof *rows);
    sum_operands(run, (layout){rows[0], rows[1], 1});
}

static void reduce_columns(fake_run *run)
{
    const long long *matrices = fake_parameter(run, 3, 2 * sizeof *matrices);
    sum_operands(run, (layout){matrices[0], matrices[0], matrices[1]});
}

/* The reference, for rows and columns. */
static void reduce_spans(fake_run *run)
{
    const results out = {FAKE_PARAMETER(run, 0, float *), FAKE_PARAMETER(run, 2, long long)};
    double *scales = FAKE_PARAMETER(run, 1, double *);
    sum_axis(run, out, FAKE_PARAMETER(run, 3, const float *), FAKE_PARAMETER(run, 4, const float *),
             FAKE_PARAMETER(run, 5, layout));
    if (fake_touch(run, scales, out.count, sizeof *scales))
        memset(scales, 0, out.count * sizeof *scales);
}

static void reduce_segments(fake_run *run)
{
    typedef struct path {
        const int *offsets;
        long long others[3];
    } path;
    const results out = FAKE_PARAMETER(run, 0, results);
    const float *x = FAKE_PARAMETER(run, 1, const float *);
    const int *offsets = FAKE_PARAMETER(run, 2, path).offsets;
    if (!fake_touch(run, offsets, out.count + 1, sizeof *offsets) ||
        !fake_touch(run, out.sums, out.count, sizeof(float)))
        return;
    for (long long i = 0; i < out.count; i++)
        out.sums[i] = sum_span(run, x, NULL, offsets[i], offsets[i + 1] - offsets[i], 1);
}

/* The first kernel has done it all. */
static void second_kernel(fake_run *run)
{
    (void)run;
}

typedef struct samples {
    const void *x, *y;
    const float *weights;
    long long length, pitch;
} samples;

typedef struct axis {
    double low, high;
    const double *edges;
    unsigned bins, unused[2];
    int is_closed;
} axis;

static double edge(const axis *a, unsigned i)
{
    return a->edges ? a->edges[i] : a->low + i * (a->high - a->low) / a->bins;
}

/* `a->bins` for none. */
static unsigned find_bin(const fake_run *run, const axis *a, const void *array, long long at)
{
    const bool is_index = strstr(run->function->template_args[0], "index") != NULL;
    const double x = is_index ? (double)((const int *)array)[at] : ((const float *)array)[at];
    unsigned bin = 0;
    while (bin < a->bins && !(edge(a, bin) <= x && x < edge(a, bin + 1)))
        bin++;
    return bin - (a->is_closed && x == edge(a, a->bins));
}

static void histogramdd(fake_run *run)
{
    void *counts = FAKE_PARAMETER(run, 0, void *);
    const samples s = FAKE_PARAMETER(run, 1, samples);
    const axis x = FAKE_PARAMETER(run, 2, axis);
    const axis y = FAKE_PARAMETER(run, 3, axis);
    const long long rows = run->grid[0];
    if (!fake_touch(run, counts, rows * x.bins * y.bins, sizeof(double)) ||
        !fake_touch(run, s.x, (rows - 1) * s.pitch + s.length, sizeof(float)))
        return;
    if (FAKE_PARAMETER(run, 4, const unsigned *))
        memset(counts, 0, rows * x.bins * y.bins * sizeof(double));
    for (long long i = 0; i < rows * s.length; i++) {
        const long long at = i / s.length * s.pitch + i % s.length;
        const unsigned row = find_bin(run, &x, s.x, at);
        const unsigned column = s.y ? find_bin(run, &y, s.y, at) : 0;
        const long long slot = (i / s.length * x.bins + row) * y.bins + column;
        if (row == x.bins || column == y.bins)
            continue;
        if (s.weights)
            ((double *)counts)[slot] += s.weights[at];
        else
            ((long long *)counts)[slot]++;
    }
}

const fake_kernel fake_span_kernels[] = {
    {"reduce_tiny_rows", reduce_rows},
    {"reduce_staged_rows", reduce_rows},
    {"reduce_short_rows", reduce_rows},
    {"reduce_long_rows", reduce_rows},
    {"reduce_columns", reduce_columns},
    {"combine_parts", second_kernel},
    {"reduce_short_columns", reduce_columns},
    {"reduce_spans", reduce_spans},
    {"reduce_short_segments", reduce_segments},
    {"reduce_long_segments", reduce_segments},
    {"join_pieces", second_kernel},
    {"histogramdd", histogramdd},
    {0},
};
