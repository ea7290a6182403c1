/*
 * A block's private histogram. A table covers `size` bins from `first`, and has:
 *
 *   clear()        before the first add
 *   add(tallies)   ignores the bins that it does not cover
 *   total(i)       after the last add: what bin `first + i` has yet to add to the result
 */
#pragma once

#include "counts.cuh"
#include "stream.cuh"

/* An amount to add to a bin. It may be 0, and is below 2^15 so that `narrow` sees overflow. */
struct Tally {
    unsigned bin;
    unsigned amount;
};

/* Keeps the compiler from recomputing the value for every sample. */
__device__ inline unsigned in_register(unsigned value)
{
    asm("" : "+r"(value));
    return value;
}

namespace table
{

extern __shared__ __align__(16) unsigned memory[];

struct Window {
    Counts counts;
    unsigned first;
    unsigned size;

    __device__ static unsigned address_of(unsigned word)
    {
        return in_register(__cvta_generic_to_shared(memory + word));
    }

    __device__ static unsigned *word_at(unsigned address)
    {
        return static_cast<unsigned *>(__cvta_shared_to_generic(address));
    }

    /* The launch rounds shared memory up to 16 bytes. */
    __device__ static void clear_words(unsigned words)
    {
#pragma unroll 2
        for (unsigned i = threadIdx.x; 4 * i < words; i += blockDim.x)
            reinterpret_cast<uint4 *>(memory)[i] = {};
    }
};

/*
 * Where a table of one copy keeps a word. In skewed or strided data the common bins differ only in
 * their upper bits, and would share a bank. Padding after every 32 and 1,024 words avoids that.
 */
template <int PAD>
__device__ unsigned spread(unsigned word)
{
    return PAD == 0 ? word : word + word / 32 + word / 1024;
}

/*
 * COPIES counters for each bin, side by side, shared out among a warp's lanes. With 32 copies and
 * no padding every lane has a bank of its own, so no data can cause a conflict. Fewer copies are
 * quicker to clear and to add up. The grid must leave each block fewer than 2^32 samples.
 */
template <int COPIES, int PAD>
struct shared : Window {
    unsigned own_copy = address_of(threadIdx.x % COPIES);

    __device__ static unsigned row(unsigned i)
    {
        return COPIES == 1 ? spread<PAD>(i) : i * (COPIES + PAD);
    }

    __device__ void clear() const
    {
        clear_words(row(size));
    }

    /* Other bins go to a spare row after the last, which is cheaper than a branch. */
    template <int SIZE>
    __device__ void add(const Tally (&tallies)[SIZE]) const
    {
#pragma unroll
        for (const auto [bin, amount] : tallies)
            if (amount > 0)
                atomicAdd(word_at(own_copy + 4 * row(min(bin - first, size))), amount);
    }

    /* Neighbouring threads start at different copies, to avoid bank conflicts. */
    __device__ unsigned total(unsigned i) const
    {
        const unsigned start = PAD == 0 ? i * COPIES / WARP_SIZE : 0;
        unsigned sum = 0;
#pragma unroll
        for (unsigned copy = 0; copy < COPIES; copy++)
            sum += memory[row(i) + (start + copy) % COPIES];
        return sum;
    }
};

/*
 * Two 16-bit counters in each word, so twice the bins fit. The thread that overflows a counter adds
 * the carry to global memory.
 */
template <int, int PAD>
struct narrow : Window {
    static constexpr unsigned MAX_COUNT = 0xFFFF;
    static constexpr unsigned TOP_BITS = 0x80008000;
    unsigned start = address_of(0);
    unsigned spare = in_register(size + 2 * (threadIdx.x % WARP_SIZE));

    __device__ void clear() const
    {
        clear_words(spread<PAD>((size + 1) / 2));
    }

    /*
     * Other bins go to spare counters after the last, mostly one for each lane, so that no add
     * needs a branch. A counter has overflowed if its top bit cleared: one test covers all.
     */
    template <int SIZE>
    __device__ void add(const Tally (&tallies)[SIZE]) const
    {
        unsigned before[SIZE];
        unsigned cleared_bits = 0;
#pragma unroll
        for (int k = 0; k < SIZE; k++) {
            const auto [bin, amount] = tallies[k];
            const unsigned i = min(bin - first, spare);
            const unsigned step = amount * (i % 2 * MAX_COUNT + 1); /* odd i: the upper half */
            before[k] = atomicAdd(word_at(start + 4 * spread<PAD>(i / 2)), step);
            cleared_bits |= before[k] & ~(before[k] + step);
        }
        if ((cleared_bits & TOP_BITS) == 0)
            return;
#pragma unroll
        for (int k = 0; k < SIZE; k++)
            carry_overflow(*this, tallies[k], before[k]);
    }

    /* A lower counter carries into the upper: undo that, and any overflow that it caused. */
    __device__ __noinline__ static void carry_overflow(Window w, Tally tally, unsigned before)
    {
        const unsigned i = tally.bin - w.first;
        if (i >= w.size || (before >> i % 2 * 16 & MAX_COUNT) + tally.amount <= MAX_COUNT)
            return;
        w.counts.add(tally.bin, MAX_COUNT + 1);
        if (i % 2 == 0 && i + 1 < w.size)
            w.counts.add(tally.bin + 1, before >> 16 == MAX_COUNT ? MAX_COUNT : -1LL);
    }

    __device__ unsigned total(unsigned i) const
    {
        return memory[spread<PAD>(i / 2)] >> i % 2 * 16 & MAX_COUNT;
    }
};

/* No table: every add goes to the result. Any number of bins will do. */
template <int, int>
struct global : Window {
    __device__ void clear()
    {
        size = 0; /* so that nothing is added at the end */
    }

    template <int SIZE>
    __device__ void add(const Tally (&tallies)[SIZE]) const
    {
#pragma unroll
        for (const auto [bin, amount] : tallies)
            if (amount > 0)
                counts.add(bin, amount);
    }

    __device__ unsigned total(unsigned) const
    {
        return 0;
    }
};

} // namespace table
