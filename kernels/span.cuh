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
template <int SIZE, int UNROLL, int LANES, Cache CACHE, typename T>
__device__ Items<Vector<T, SIZE>, UNROLL> load_tile(const T *first, int left, bool is_aligned)
{
    Items<Vector<T, SIZE>, UNROLL> tile;
    if (is_aligned) {
#pragma unroll
        for (int k = 0; k < UNROLL; k++)
            if (k * LANES < left)
                tile.items[k].template load<CACHE>(first + k * LANES * SIZE);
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

} // namespace span

/* Have the team's first tiles on their way to L2, while it prepares to take them. */
template <int SIZE, int UNROLL, int LANES, typename T>
__device__ void prefetch_span(Team<LANES> team, long long length, const T *x)
{
#pragma unroll
    for (int k = 0; k < UNROLL; k++)
        if (const long long at = ((team.part * UNROLL + k) * LANES + team.lane) * SIZE; at < length)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(x + at));
}

/* In vectors of SIZE elements, which are aligned in `x`, and then the single ones at both ends. */
template <int SIZE, int UNROLL, Cache CACHE, int LANES, typename Sink, typename T,
          typename... Other>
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
            sink, index, left, span::load_tile<SIZE, UNROLL, LANES, CACHE>(x + index, left, true),
            span::load_tile<SIZE, UNROLL, LANES, CACHE>(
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
