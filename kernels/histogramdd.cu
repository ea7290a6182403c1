/*
 * A histogram of each row of samples, in one or two dimensions, with or without weights. It has the
 * stages of histogram.cu, but takes each from a wider choice:
 *
 *   load    a row of up to three arrays, by one block or several      span.cuh
 *   find    each sample's bin, along each axis                        binning.cuh
 *   count   in the block's private table                              tables.cuh
 */
#include "binning.cuh"
#include "cluster.cuh"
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

    template <typename T, typename U, int SIZE>
    __device__ Items<unsigned, SIZE> find(const T (&x)[SIZE], const U (&y)[SIZE]) const
    {
        auto bins = binning::find_each(x_binning, x);
        if constexpr (!IS_ABSENT<U>) {
            const auto columns = binning::find_each(y_binning, y);
#pragma unroll
            for (int i = 0; i < SIZE; i++) {
                const unsigned row = bins.items[i], column = columns.items[i];
                bins.items[i] = (row < x_bins) & (column < y_bins) ? row * y_bins + column : NO_BIN;
            }
        }
        return bins;
    }

    template <typename T, typename U, typename W, int SIZE>
    __device__ void take(long long, const T (&x)[SIZE], const U (&y)[SIZE],
                         const W (&weights)[SIZE]) const
    {
        const auto bins = find(x, y);
        Tally tallies[SIZE];
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            tallies[i] = {bins.items[i], 1};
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

template <typename W, typename Table>
__device__ void add_to_result(const Table &table)
{
    __syncthreads();
#pragma unroll 1
    for (unsigned bin = threadIdx.x; bin < table.size; bin += blockDim.x) {
        const auto total = table.total(bin);
        if (total == 0)
            continue;
        if constexpr (IS_ABSENT<W>)
            table.counts.add(bin, total);
        else
            table.add_to_result(bin, total);
    }
}

/* With many bins, the atomics on the result take long. A cluster of two blocks halves them. */
template <int PAD>
__device__ void add_pair_to_result(const table::shared<1, PAD> &table)
{
    const unsigned rank = blockIdx.y % 2;
    const unsigned *const other = in_cluster_block(table::memory, 1 - rank);
    synchronise_cluster();
#pragma unroll 8
    for (unsigned bin = rank * blockDim.x + threadIdx.x; bin < table.size; bin += 2 * blockDim.x)
        if (const auto total = 0LL + table.total(bin) + other[table.row(bin)]; total > 0)
            table.counts.add(bin, total);
    leave_cluster();
}

/*
 * A thread loads SIZE samples at a time. The grid is (rows, blocks for each). With `permits`, the
 * kernel zeroes the results itself, and its table must not add to them before the end.
 */
template <template <typename> class Binning, typename Table, typename T, typename U, typename W,
          int BLOCK, int SIZE, int UNROLL, bool HAS_PAIRS>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    histogramdd(unsigned long long *results, Samples<T, U, W> samples, Axis x_axis, Axis y_axis,
                unsigned *permits)
{
    const Team<BLOCK> team = {threadIdx.x, blockIdx.y, gridDim.y};
    const long long first = blockIdx.x * samples.pitch;
    prefetch_span<SIZE, UNROLL>(team, samples.length, samples.x + first);

    const unsigned bins = x_axis.bins * y_axis.bins;
    const Counts counts = {reinterpret_cast<unsigned *>(results + (size_t)blockIdx.x * bins), bins,
                           8};
    const Semaphore zeroed = {permits};
    if (permits && zeroed.is_first_block())
        for (unsigned i = threadIdx.x; i < gridDim.x * bins; i += BLOCK)
            results[i] = 0;
    Table table = {table::Window{counts, 0, bins}};
    table.clear();
    using YBinning = typename BinningOf<Binning, U>::Type;
    const Counter<Binning<T>, YBinning, Table> counter = {Binning<T>(x_axis), YBinning(y_axis),
                                                          x_axis.bins, y_axis.bins, table};
    __syncthreads();
    if (permits)
        zeroed.release();

    /* The streaming hint keeps the zeroed results in L2, but slows the loads of several arrays. */
    constexpr Cache CACHE = IS_ABSENT<U> && IS_ABSENT<W> ? Cache::streaming : Cache::normal;
    feed_span<SIZE, UNROLL, CACHE>(counter, team, samples.length, samples.x + first,
                                   samples.y + first, samples.weights + first);
    if (permits)
        zeroed.acquire();
    if constexpr (HAS_PAIRS)
        add_pair_to_result(table);
    else
        add_to_result<W>(table);
}
