/*
 * How many samples fall into each of some even bins, in three stages:
 *
 *   load    each thread finds the bins of its share of the samples   stream.cuh, bins.cuh
 *   count   each block counts them in a table of its own             tables.cuh
 *   finish  each block adds its table to the result                  counts.cuh
 *
 * If the bins do not fit in one table, each row of the grid reads all samples for a part of them.
 */
#include "bins.cuh"
#include "histogram_reference.cuh"
#include "tables.cuh"

/* With `runs`, a thread adds up its samples until the bin changes, which spares atomics. */
enum class Merge { none, runs };

/* Counts a thread's samples. */
template <typename T, typename Table, Merge MERGE>
struct Counter {
    /* Bytes are counted by their value, and only the 256 totals are put into bins. */
    static constexpr bool COUNTS_VALUES = sizeof(T) == 1;
    const BinFinder finder;
    const Table table;
    unsigned run_bin = NO_BIN;
    unsigned run_length = 0;

    __device__ static Table table_for(Counts counts)
    {
        const unsigned size = COUNTS_VALUES ? 256 : (counts.bins + gridDim.y - 1) / gridDim.y;
        return {{counts, COUNTS_VALUES ? 0 : blockIdx.y * size, size}};
    }

    __device__ void add(unsigned bin)
    {
        if constexpr (MERGE == Merge::runs) {
            if (bin != run_bin) {
                table.add(run_bin, run_length);
                run_length = 0;
            }
            run_bin = bin;
            run_length++;
        } else {
            table.add(bin, 1);
        }
    }

    template <int SIZE>
    __device__ void take(const T (&samples)[SIZE], long long)
    {
        unsigned found[SIZE];
        if constexpr (!COUNTS_VALUES)
            finder.find(found, samples);
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            add(COUNTS_VALUES ? unsigned(samples[i]) : found[i]);
    }

    __device__ void end_run()
    {
        if (MERGE == Merge::runs)
            table.add(run_bin, run_length);
    }

    __device__ void hand_in() const
    {
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < table.size; i += blockDim.x) {
            unsigned bin[] = {table.first + i};
            if constexpr (COUNTS_VALUES) /* a new finder, so that none was kept while counting */
                BinFinder(finder.bins).find<T>(bin, {T(i)});
            if (const unsigned total = table.total(i))
                table.counts.add(bin[0], total);
        }
    }
};

/* With `passes`, the kernel zeroes the counts itself; without, they must be zero beforehand. */
template <typename Input, typename Table, Merge MERGE>
__global__ void __launch_bounds__(Input::BLOCK, 1024 / Input::BLOCK)
    histogram(const typename Input::Element *samples, long long n, int prefetches, double low,
              double high, unsigned *words, unsigned bin_count, unsigned width, unsigned *passes)
{
    using T = typename Input::Element;
    __shared__ Bins bins;
    admit_successor();
    const Input input(samples, n);
    if (prefetches)
        input.prefetch();
    const Counts counts = {words, bin_count, width};
    const Gate gate = {passes};
    Table table = Counter<T, Table, MERGE>::table_for(counts);
    table.clear();
    if (threadIdx.x == Input::BLOCK - 1) /* not the first, which prefetches and keeps the gate */
        bins.set(low, high, bin_count, T(0.5) == 0);
    await_predecessor();

    if (passes && gate.is_keeper())
        counts.clear(threadIdx.x, Input::BLOCK);
    __syncthreads();
    if (passes)
        gate.open();
    Counter<T, Table, MERGE> counter = {BinFinder(bins), table};
    input.feed(counter);
    counter.end_run();
    if (passes)
        gate.pass();
    __syncthreads();
    counter.hand_in();
}
