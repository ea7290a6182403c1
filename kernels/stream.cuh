/*
 * Reading an array once, as fast as memory allows: wide loads, several in flight for each thread,
 * and tiles dealt to the blocks in turn. Any length and any element-aligned pointer will do.
 */
#pragma once

constexpr int WARP_SIZE = 32;

template <int BYTES>
struct Word;

template <>
struct Word<1> {
    using Type = unsigned char;
};

template <>
struct Word<16> {
    using Type = uint4;
};

/* The elements that one load of BYTES brings. */
template <typename T, int BYTES>
struct Pack {
    static constexpr int SIZE = BYTES / sizeof(T);
    T items[SIZE];

    __device__ static Pack load(const T *aligned, long long index)
    {
        const auto word =
            __ldg(reinterpret_cast<const typename Word<BYTES>::Type *>(aligned) + index);
        Pack pack;
        memcpy(&pack, &word, BYTES);
        return pack;
    }
};

/* All of a tile's loads are issued before the first is used, so that their latencies overlap. */
template <int BYTES, int BLOCK, int UNROLL, bool IS_WHOLE, typename T, typename Sink>
__device__ void stream_tile(const T *tile, int pack_count, Sink &sink)
{
    Pack<T, BYTES> packs[UNROLL];
#pragma unroll
    for (int k = 0; k < UNROLL; k++)
        if (IS_WHOLE || k * BLOCK + threadIdx.x < pack_count)
            packs[k] = Pack<T, BYTES>::load(tile + threadIdx.x * Pack<T, BYTES>::SIZE, k * BLOCK);
#pragma unroll
    for (int k = 0; k < UNROLL; k++)
        if (IS_WHOLE || k * BLOCK + threadIdx.x < pack_count)
            sink.take(packs[k].items);
}

/*
 * Give each of the n elements to one thread's `sink.take(const T (&)[SIZE])`, mostly a pack at a
 * time. Which thread gets which depends only on the launch, n, and the pointer's alignment.
 */
template <int BYTES, int BLOCK, int UNROLL, typename T, typename Sink>
__device__ void stream(const T *input, long long n, Sink &sink)
{
    constexpr int PACK = Pack<T, BYTES>::SIZE;
    constexpr int TILE = BLOCK * UNROLL * PACK;
    static_assert(BLOCK >= 2 * PACK, "one block takes all the loose elements at once");

    /* A head up to the first aligned address, a body of whole packs, and a tail. */
    const int head = min(n, (long long)(-reinterpret_cast<size_t>(input) % BYTES / sizeof(T)));
    const int tail = (n - head) % PACK;
    const long long body_end = n - tail;

    long long at = head + (long long)blockIdx.x * TILE;
#pragma unroll 1
    for (; at + TILE <= body_end; at += (long long)gridDim.x * TILE)
        stream_tile<BYTES, BLOCK, UNROLL, true>(input + at, 0, sink);
    if (at < body_end)
        stream_tile<BYTES, BLOCK, UNROLL, false>(input + at, int(body_end - at) / PACK, sink);

    if (blockIdx.x == 0 && threadIdx.x < head + tail) {
        const T loose[] = {input[threadIdx.x < head ? threadIdx.x : body_end - head + threadIdx.x]};
        sink.take(loose);
    }
}
