/*
 * Reading an array once, at full bandwidth: vectorized loads, several in flight for each thread, in
 * a grid-stride loop over tiles. Any length and any element-aligned pointer will do.
 */
#pragma once

#include "pack.cuh"

constexpr int WARP_SIZE = 32;

/* With `ahead`, the next tile loads into registers while this one is used (double buffering). */
enum class Fetch { direct, ahead };

/* A tile is UNROLL loads of WIDTH bytes by each of BLOCK threads. */
template <typename T, int BLOCK_, int WIDTH, int UNROLL, Cache CACHE, Fetch FETCH>
class Stream
{
  public:
    using Element = T;
    static constexpr int BLOCK = BLOCK_;

    /* A body of full, aligned vectors, between a head and a tail of single elements. */
    __device__ Stream(const T *input, long long n)
        : input(input),
          head(min(n, (long long)(-reinterpret_cast<size_t>(input) % WIDTH / sizeof(T)))),
          tail(unsigned(n - head) % PACK), body_end(n - tail)
    {
    }

    /*
     * Prefetch the block's first tile into L2. This reads no value and L2 is coherent, so it may
     * come before the PDL wait, which keeps DRAM busy while the previous kernel ends.
     */
    __device__ void prefetch() const
    {
#if __CUDA_ARCH__ >= 900
        const long long at = first_tile();
        if (WIDTH == 16 && threadIdx.x == 0 && at < body_end)
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(input + at),
                         "r"(unsigned(min(body_end - at, (long long)TILE) * sizeof(T))));
#endif
    }

    /*
     * Give each element to one thread's `sink.take(const T (&)[SIZE], long long index)`, mostly a
     * vector at a time. Which thread gets which depends only on the launch, n, and the alignment.
     */
    template <typename Sink>
    __device__ void feed(Sink &sink) const
    {
        const long long at = FETCH == Fetch::ahead ? feed_ahead(sink) : feed_directly(sink);
        if (at < body_end || (at == body_end && head + tail > 0))
            feed_rest(sink, at);
    }

  private:
    static constexpr int PACK = Pack<T, WIDTH>::SIZE;
    static constexpr int TILE = BLOCK * UNROLL * PACK;
    static_assert(BLOCK >= 2 * PACK, "one block takes all the single elements at once");

    struct Tile {
        Pack<T, WIDTH> packs[UNROLL];
    };

    const T *const input;
    const unsigned head;
    const unsigned tail;
    const long long body_end;

    __device__ long long first_tile() const
    {
        return head + (long long)blockIdx.x * TILE;
    }

    __device__ static long long stride()
    {
        return (long long)gridDim.x * TILE;
    }

    /* Where this thread's k-th pack lies in a tile. */
    __device__ static unsigned offset(int k)
    {
        return (k * BLOCK + threadIdx.x) * PACK;
    }

    /* All of a tile's loads are issued before the first is used, so their latencies overlap. */
    template <bool IS_FULL>
    __device__ void load(Tile &tile, long long at) const
    {
        const T *const own = input + at + offset(0);
#pragma unroll
        for (int k = 0; k < UNROLL; k++)
            if (IS_FULL || offset(k) < unsigned(body_end - at))
                tile.packs[k].template load<CACHE>(own + k * BLOCK * PACK);
    }

    template <bool IS_FULL, typename Sink>
    __device__ void give(Sink &sink, const Tile &tile, long long at) const
    {
#pragma unroll
        for (int k = 0; k < UNROLL; k++)
            if (IS_FULL || offset(k) < unsigned(body_end - at))
                tile.packs[k].give(sink, at + offset(k));
    }

    /* These two feed the block's full tiles, and return where its next would start. */
    template <typename Sink>
    __device__ long long feed_directly(Sink &sink) const
    {
        long long at = first_tile();
#pragma unroll 1
        for (Tile tile; at + TILE <= body_end; at += stride()) {
            load<true>(tile, at);
            give<true>(sink, tile, at);
        }
        return at;
    }

    template <typename Sink>
    __device__ long long feed_ahead(Sink &sink) const
    {
        long long at = first_tile();
        if (at + TILE > body_end)
            return at;
        Tile tile;
        load<true>(tile, at);
#pragma unroll 1
        for (Tile next; at + stride() + TILE <= body_end; at += stride()) {
            load<true>(next, at + stride());
            give<true>(sink, tile, at);
            tile = next;
        }
        give<true>(sink, tile, at);
        return at + stride();
    }

    /* One block gets the last, partial tile and the single elements, in one round of loads. */
    template <typename Sink>
    __device__ void feed_rest(Sink &sink, long long at) const
    {
        const bool has_single = threadIdx.x < head + tail;
        const long long index = threadIdx.x + (threadIdx.x < head ? 0 : body_end - head);
        Tile tile;
        T single[1];
        load<false>(tile, at);
        if (has_single)
            single[0] = input[index];
        give<false>(sink, tile, at);
        if (has_single)
            sink.take(single, index);
    }
};
