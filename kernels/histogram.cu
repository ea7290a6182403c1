/*
 * How many samples fall into each of equal-width bins, in three stages:
 *
 *   load    each thread finds the bins of its share of the samples   stream.cuh, bins.cuh
 *   count   each block counts them in its private table              tables.cuh
 *   finish  each block adds its table to the result                  counts.cuh
 *
 * If the bins do not fit in one table, each row of the grid reads all samples for a part of them.
 */
#include "bins.cuh"
#include "histogram_reference.cuh"
#include "tables.cuh"

/* With `runs`, a thread counts consecutive samples of one bin in a register, which saves atomics.
 */
enum class Merge { none, runs };

/* The latest samples that fell into one bin. */
struct Run : Tally {
    static constexpr unsigned LONG = 256; /* such a run ends at the next pack: a Tally is small */

    /* Take a sample, and return the run that it ends, if any. */
    __device__ Tally extend(unsigned next_bin, bool ends_if_long)
    {
        const bool ends = next_bin != bin || (ends_if_long && amount >= LONG);
        const Tally ended = {ends ? bin : NO_BIN, ends ? amount : 0};
        bin = next_bin;
        amount += 1 - ended.amount;
        return ended;
    }
};

/* Counts a thread's samples. */
template <typename T, typename Table, Merge MERGE>
struct Counter {
    /* Bytes are counted by their value, and only the 256 totals are put into bins. */
    static constexpr bool COUNTS_VALUES = sizeof(T) == 1;
    const BinFinder finder;
    const Table table;
    Run run = {{NO_BIN, 0}};

    __device__ static Table table_for(Counts counts)
    {
        const unsigned size = COUNTS_VALUES ? 256 : (counts.bins + gridDim.y - 1) / gridDim.y;
        return {{counts, COUNTS_VALUES ? 0 : in_register(blockIdx.y * size), size}};
    }

    template <int SIZE>
    __device__ void take(const T (&samples)[SIZE], long long)
    {
        unsigned found[SIZE];
        Tally tallies[SIZE];
        if constexpr (!COUNTS_VALUES)
            finder.find(found, samples);
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            const unsigned bin = COUNTS_VALUES ? unsigned(samples[i]) : found[i];
            tallies[i] = MERGE == Merge::runs ? run.extend(bin, i == 0) : Tally{bin, 1};
        }
        table.add(tallies);
    }

    __device__ void end_run() const
    {
        if (MERGE == Merge::runs)
            table.template add<1>({run});
    }

    __device__ void add_to_result(bool values_are_bins) const
    {
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < table.size; i += blockDim.x) {
            unsigned bin[] = {table.first + i};
            /* A new finder, so that none was kept while counting. */
            if (COUNTS_VALUES && !values_are_bins)
                BinFinder(finder.bins).find<T>(bin, {T(i)});
            if (const unsigned total = table.total(i))
                table.counts.add(bin[0], total);
        }
    }
};

/* With `permits`, the kernel zeroes the counts itself; without, they must be zero beforehand. */
template <typename Input, typename Table, Merge MERGE>
__global__ void __launch_bounds__(Input::BLOCK, 1024 / Input::BLOCK)
    histogram(const typename Input::Element *samples, long long n, int prefetches, double low,
              double high, unsigned *words, unsigned bin_count, unsigned width, unsigned *permits)
{
    using T = typename Input::Element;
    __shared__ Bins bins;
    pdl_trigger();
    const Input input(samples, n);
    if (prefetches)
        input.prefetch();
    const Counts counts = {words, bin_count, width};
    const Semaphore zeroed = {permits};
    Table table = Counter<T, Table, MERGE>::table_for(counts);
    table.clear();
    /* Bytes mostly have a bin each. Setting the bins up would add a sixth to a short call. */
    const bool values_are_bins = sizeof(T) == 1 && low == 0 && high == bin_count;
    /* Thread 0 is busy: it prefetches, and signals the other blocks. */
    if (threadIdx.x == Input::BLOCK - 1 && !values_are_bins)
        bins.set(low, high, bin_count, T(0.5) == 0);
    pdl_wait();

    if (permits && zeroed.is_first_block())
        counts.clear(threadIdx.x, Input::BLOCK);
    __syncthreads();
    if (permits)
        zeroed.release();
    Counter<T, Table, MERGE> counter = {BinFinder(bins), table};
    input.feed(counter);
    counter.end_run();
    if (permits)
        zeroed.acquire();
    __syncthreads();
    counter.add_to_result(values_are_bins);
}
