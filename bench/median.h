/* The figure that the benchmarks report. */
#ifndef KT_BENCH_MEDIAN_H
#define KT_BENCH_MEDIAN_H

#include <stdlib.h>

/* Not kt_compare_doubles(), which a benchmark that links the public library alone cannot reach. */
static inline int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* This sorts the samples. */
static inline double median(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, ascending);
    return samples[count / 2];
}

#endif
