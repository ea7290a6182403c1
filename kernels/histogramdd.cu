/*
 * A histogram of each row of samples, in one or two dimensions, with or without weights. It has the
 * stages of histogram.cu, but takes each from a wider choice:
 *
 *   load    a row of up to three arrays, by one block or several      span.cuh
 *   find    each sample's bin, along each axis                        binning.cuh
 *   count   in the block's private table                              tables.cuh,
 * weighted_tables.cuh
 *
 * The result must be zero beforehand.
 */
#include "binning.cuh"
#include "histogramdd_reference.cuh"
#include "span.cuh"
#include "weighted_tables.cuh"

template <typename T, typename U, typename W>
struct Samples {
    const T *x;
    const U *y;
    const W *weights;
    long long length;
    long long pitch;
};

/* Stands for the second axis of a histogram that has only one. */
struct NoAxis {
    __device__ explicit NoAxis(const Axis &)
    {
    }
};

template <typename XBinning, typename YBinning, typename Table>
struct Counter {
    const XBinning x_binning;
    const YBinning y_binning;
    const unsigned x_bins, y_bins;
    const Table table;

    template <typename T, typename U>
    __device__ unsigned find(T x, U y) const
    {
        const unsigned row = x_binning.find(x);
        if constexpr (IS_ABSENT<U>) {
            return row;
        } else {
            const unsigned column = y_binning.find(y);
            return (row < x_bins) & (column < y_bins) ? row * y_bins + column : NO_BIN;
        }
    }

    template <typename T, typename U, typename W, int SIZE>
    __device__ void take(long long, const T (&x)[SIZE], const U (&y)[SIZE],
                         const W (&weights)[SIZE]) const
    {
        Tally tallies[SIZE];
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            tallies[i] = {find(x[i], y[i]), 1};
        if constexpr (IS_ABSENT<W>)
            table.add(tallies);
        else
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                table.add(tallies[i].bin, weights[i]);
    }
};

template <template <typename> class Binning, typename T>
struct BinningOf {
    using Type = Binning<T>;
};

template <template <typename> class Binning>
struct BinningOf<Binning, Absent> {
    using Type = NoAxis;
};

/* A thread loads SIZE samples at a time. The grid is (rows, blocks for each). */
template <template <typename> class Binning, typename Table, typename T, typename U, typename W,
          int BLOCK, int SIZE, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    histogramdd(unsigned long long *results, Samples<T, U, W> samples, Axis x_axis, Axis y_axis)
{
    const unsigned bins = x_axis.bins * y_axis.bins;
    const Counts counts = {reinterpret_cast<unsigned *>(results + (size_t)blockIdx.x * bins), bins,
                           8};
    Table table = {table::Window{counts, 0, bins}};
    table.clear();
    using YBinning = typename BinningOf<Binning, U>::Type;
    const Counter<Binning<T>, YBinning, Table> counter = {Binning<T>(x_axis), YBinning(y_axis),
                                                          x_axis.bins, y_axis.bins, table};
    __syncthreads();

    const long long first = blockIdx.x * samples.pitch;
    feed_span<SIZE, UNROLL>(counter, Team<BLOCK>{threadIdx.x, blockIdx.y, gridDim.y},
                            samples.length, samples.x + first, samples.y + first,
                            samples.weights + first);
    __syncthreads();

#pragma unroll 1
    for (unsigned bin = threadIdx.x; bin < table.size; bin += BLOCK) {
        const auto total = table.total(bin);
        if (total == 0)
            continue;
        if constexpr (IS_ABSENT<W>)
            counts.add(bin, total);
        else
            table.add_to_result(bin, total);
    }
}
