/*
 * CUB's side of the benchmark, as a library for ctypes. It needs CUB 3.6 or later. Each function
 * returns a cudaError_t, and uses the default stream and storage that is already allocated.
 */
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda_bf16.h>

enum class Operator { sum, max, argmax };

struct Storage {
    void *data;
    size_t bytes;
};

using Reduce = cub::DeviceSegmentedReduce;

static cudaError_t sum_rows(Storage s, float *sums, const float *x, long long rows, int length)
{
    return Reduce::Sum(s.data, s.bytes, x, sums, rows, length);
}

/* Sum() cannot add a bf16 to a float. */
static cudaError_t sum_rows(Storage s, float *sums, const __nv_bfloat16 *x, long long rows,
                            int length)
{
    return Reduce::Reduce(s.data, s.bytes, x, sums, rows, length, cuda::std::plus<float>{}, 0.0F);
}

template <typename T>
static cudaError_t reduce_rows(Storage s, void *results, const T *x, Operator op, long long rows,
                               int length)
{
    if (op == Operator::sum)
        return sum_rows(s, static_cast<float *>(results), x, rows, length);
    if (op == Operator::max)
        return Reduce::Max(s.data, s.bytes, x, static_cast<T *>(results), rows, length);
    return Reduce::ArgMax(s.data, s.bytes, x, static_cast<cuda::std::pair<int, T> *>(results), rows,
                          length);
}

extern "C" {

int cub_rows(void *storage, size_t bytes, void *results, const void *x, long long element_bytes,
             long long op, long long rows, long long length)
{
    return element_bytes == 4
               ? reduce_rows({storage, bytes}, results, static_cast<const float *>(x), Operator(op),
                             rows, length)
               : reduce_rows({storage, bytes}, results, static_cast<const __nv_bfloat16 *>(x),
                             Operator(op), rows, length);
}

int cub_segments(void *storage, size_t bytes, float *sums, const float *x, const int *offsets,
                 long long segments)
{
    return Reduce::Sum(storage, bytes, x, sums, segments, offsets, offsets + 1);
}

int cub_bincount(void *storage, size_t bytes, unsigned *counts, const int *x, long long bins,
                 long long n)
{
    return cub::DeviceHistogram::HistogramEven(storage, bytes, x, counts, int(bins) + 1, 0,
                                               int(bins), int(n));
}

int cub_edges(void *storage, size_t bytes, unsigned *counts, const float *x, const float *edges,
              long long bins, long long n)
{
    return cub::DeviceHistogram::HistogramRange(storage, bytes, x, counts, int(bins) + 1, edges,
                                                int(n));
}
}
