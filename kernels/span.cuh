/*
 * Reading a span of one or more arrays, such as a row. Stream does that for one array with a whole
 * grid; here a team does it, which may be a few lanes of a warp, or a block, or several blocks.
 *
 * Each element goes to one thread's `sink.take(index, const T (&)[SIZE]...)`, with one argument for
 * each array. Which thread gets which depends only on the team, the length and the alignment.
 */
#pragma once

#include "vector.cuh"

/* A thread's place in a team of `parts` times LANES threads. */
template <int LANES>
struct Team {
    unsigned lane;
    unsigned part = 0;
    unsigned parts = 1;
};

namespace span
{

/* A thread's vectors of a tile. Those from `left` vectors on lie past the span's end. */
template <int SIZE, int UNROLL, int LANES, typename T>
__device__ Items<Vector<T, SIZE>, UNROLL> load_tile(const T *first, int left, bool is_aligned)
{
    Items<Vector<T, SIZE>, UNROLL> tile;
    if (is_aligned) {
#pragma unroll
        for (int k = 0; k < UNROLL; k++)
            if (k * LANES < left)
                tile.items[k].load(first + k * LANES * SIZE);
    } else {
#pragma unroll
        for (int k = 0; k < UNROLL; k++)
            if (k * LANES < left)
                tile.items[k].load_unaligned(first + k * LANES * SIZE);
    }
    return tile;
}

/* The tiles are arguments, so all their loads are issued before the first is used. */
template <int SIZE, int UNROLL, int LANES, typename Sink, typename... Tile>
__device__ void give_tiles(Sink &sink, long long index, int left, const Tile &...tiles)
{
#pragma unroll
    for (int k = 0; k < UNROLL; k++)
        if (k * LANES < left)
            sink.take(index + k * LANES * SIZE, tiles.items[k].unpack().items...);
}

/* Fewer than 2 * SIZE items are left. */
template <int SIZE, typename Sink, typename Index, typename... T>
__device__ void feed_rest(Sink &sink, Index at, Index count, Index stride, const T *...arrays)
{
    if constexpr (SIZE > 0) {
        if (count & SIZE)
            sink.take(at, load_items<SIZE>(arrays + at * stride, stride).items...);
        feed_rest<SIZE / 2>(sink, at + (count & SIZE), count, stride, arrays...);
    }
}

} // namespace span

/* In vectors of SIZE elements, which are aligned in `x`, and then the single ones at both ends. */
template <int SIZE, int UNROLL, int LANES, typename Sink, typename T, typename... Other>
__device__ void feed_span(Sink &sink, Team<LANES> team, long long length, const T *x,
                          const Other *...others)
{
    constexpr int TILE = UNROLL * LANES;
    const unsigned to_aligned =
        -reinterpret_cast<size_t>(x) % Vector<T, SIZE>::LOAD_BYTES / sizeof(T);
    const unsigned head = min(length, (long long)to_aligned);
    const long long vectors = (unsigned long long)(length - head) / SIZE;
#pragma unroll 1
    for (long long at = team.part * TILE + team.lane; at < vectors; at += team.parts * TILE) {
        const long long index = head + at * SIZE;
        const int left = min(vectors - at, (long long)TILE);
        span::give_tiles<SIZE, UNROLL, LANES>(
            sink, index, left, span::load_tile<SIZE, UNROLL, LANES>(x + index, left, true),
            span::load_tile<SIZE, UNROLL, LANES>(
                others + index, left, Vector<Other, SIZE>::is_aligned(others + head))...);
    }
    const unsigned singles = team.part == 0 ? length - vectors * SIZE : 0;
#pragma unroll 1
    for (unsigned i = team.lane; i < singles; i += LANES) {
        const long long index = i < head ? i : i + vectors * SIZE;
        sink.take(index, load_items<1>(x + index, 0).items,
                  load_items<1>(others + index, 0).items...);
    }
}

/* One thread alone reads `count` items, which lie `stride` elements apart. */
template <int UNROLL, typename Sink, typename Index, typename... T>
__device__ void feed_strided(Sink &sink, Index count, Index stride, const T *...arrays)
{
    Index at = 0;
#pragma unroll 1
    for (; at + UNROLL <= count; at += UNROLL)
        sink.take(at, load_items<UNROLL>(arrays + at * stride, stride).items...);
    span::feed_rest<UNROLL / 2>(sink, at, count, stride, arrays...);
}
