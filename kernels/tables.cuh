/*
 * Where a block keeps its counts while it reads. A table covers `size` bins from `first`, and has:
 *
 *   clear()            before the first add
 *   add(bin, amount)   ignores a bin that it does not cover
 *   total(i)           after the last add: what bin `first + i` has yet to pass on to the result
 */
#pragma once

#include "counts.cuh"
#include "stream.cuh"

namespace table
{

extern __shared__ __align__(16) unsigned memory[];

struct Window {
    Counts counts;
    unsigned first;
    unsigned size;

    /* Left to itself, the compiler works this address out again for every sample. */
    __device__ static unsigned address_of(unsigned word)
    {
        unsigned address = __cvta_generic_to_shared(memory + word);
        asm("" : "+r"(address));
        return address;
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
 * COPIES counters for each bin, side by side, shared out among a warp's lanes. With 32 copies and
 * no padding every lane has a bank of its own, so no data can cause a conflict. Fewer copies are
 * quicker to clear and to add up. The grid must leave each block fewer than 2^32 samples.
 */
template <int COPIES, int PAD>
struct shared : Window {
    static constexpr int ROW = COPIES + PAD;
    unsigned own_copy = address_of(threadIdx.x % COPIES);

    __device__ void clear() const
    {
        clear_words(size * ROW);
    }

    /* Other bins go to a spare row after the last, which is cheaper than a branch. */
    __device__ void add(unsigned bin, unsigned amount) const
    {
        atomicAdd(word_at(own_copy + 4 * ROW * min(bin - first, size)), amount);
    }

    /* Neighbouring threads start at different copies, or they would all meet in one bank. */
    __device__ unsigned total(unsigned i) const
    {
        const unsigned start = PAD == 0 ? i * COPIES / WARP_SIZE : 0;
        unsigned sum = 0;
#pragma unroll
        for (unsigned copy = 0; copy < COPIES; copy++)
            sum += memory[i * ROW + (start + copy) % COPIES];
        return sum;
    }
};

/* Two 16-bit counters a word, so twice the bins fit. Whoever wraps one settles with the result. */
template <int, int>
struct narrow : Window {
    static constexpr unsigned MOST = 0xFFFF;
    unsigned start = address_of(0);

    __device__ void clear() const
    {
        clear_words((size + 1) / 2);
    }

    __device__ void add(unsigned bin, unsigned amount) const
    {
        const unsigned i = bin - first;
        if (i >= size)
            return;
        const unsigned shift = i % 2 * 16;
        const unsigned before = atomicAdd(word_at(start + i / 2 * 4), (amount & MOST) << shift);
        if ((before >> shift & MOST) + amount > MOST)
            settle(*this, i, before, amount);
    }

    /* The lower counter carries into the upper, which may wrap in turn. */
    __device__ __noinline__ static void settle(Window w, unsigned i, unsigned before,
                                               unsigned amount)
    {
        const unsigned own = before >> i % 2 * 16 & MOST;
        w.counts.add(w.first + i, (own + amount) & ~MOST);
        if (i % 2 == 0 && own + (amount & MOST) > MOST && i + 1 < w.size)
            w.counts.add(w.first + i + 1, before >> 16 == MOST ? MOST : -1LL);
    }

    __device__ unsigned total(unsigned i) const
    {
        return memory[i / 2] >> i % 2 * 16 & MOST;
    }
};

/* No table: every add goes to the result. Any number of bins will do. */
template <int, int>
struct global : Window {
    __device__ void clear()
    {
        size = 0; /* so that nothing is handed in */
    }

    __device__ void add(unsigned bin, unsigned amount) const
    {
        counts.add(bin, amount);
    }

    __device__ unsigned total(unsigned) const
    {
        return 0;
    }
};

} // namespace table
