/*
 * Ragged segments of an array, each reduced to one value.
 *
 * The work is balanced as in a merge-path SpMV (Merrill and Garland). The path lists each segment's
 * elements and then its end, and every warp gets an equal share of it, however long or empty the
 * segments are. A warp gives short segments to teams of a few lanes, and takes long ones together.
 * A second kernel joins the pieces of the segments that cross from one share to the next.
 */
#include "partial.cuh"
#include "spans_reference.cuh"
#include "waiting.cuh"

template <typename Offset>
struct Path {
    const Offset *offsets;
    long long segments;
    long long elements;
    long long share; /* of a warp */

    /* Offsets are clamped, so that bad ones give wrong results but no stray access. */
    __device__ long long first_element(long long segment) const
    {
        return max(0LL, min((long long)offsets[segment], elements));
    }

    /* The first segment whose end is at `place` or later. The warp searches 32 ways at once. */
    __device__ long long find_segment(long long place) const
    {
        long long low = 0;
        for (long long high = segments; low < high;) {
            const long long step = (high - low + WARP_SIZE - 1) / WARP_SIZE;
            const long long probe = low + threadIdx.x % WARP_SIZE * step;
            const bool is_before = probe < high && first_element(probe + 1) + probe < place;
            const int before = __popc(__ballot_sync(ALL_LANES, is_before));
            high = min(high, low + before * step);
            low += before > 0 ? (before - 1) * step + 1 : 0;
        }
        return low;
    }
};

/* What a warp has of the two segments that may reach beyond its share. */
template <typename Value>
struct Pieces {
    long long ending_segment; /* one that began in an earlier share and ends here; or -1 */
    Value ending;
    Value unfinished;
};

/* Keeps L2 filled ahead of a warp, whose few loads in flight could not hide DRAM's latency. */
struct Prefetcher {
    size_t done = 0; /* an address */

    template <typename T>
    __device__ void cover(const T *first, const T *end)
    {
#if __CUDA_ARCH__ >= 900
        const size_t from = max(done, (reinterpret_cast<size_t>(first) + 15) / 16 * 16);
        const size_t to = reinterpret_cast<size_t>(end) / 16 * 16;
        if (!IS_ABSENT<T> && from < to && threadIdx.x % WARP_SIZE == 0)
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from),
                         "r"(unsigned(to - from)));
        done = max(done, to);
#endif
    }
};

__device__ inline long long warp_index()
{
    return ((long long)blockIdx.x * blockDim.x + threadIdx.x) / WARP_SIZE;
}

/* Each team's span, for the team's first lane. The whole warp reads those over `longest`. */
template <typename Op, int LANES, int UNROLL, typename T, typename U>
__device__ typename Op::Value reduce_spans(const T *x, const U *y, long long first, int length,
                                           int longest)
{
    const bool is_long = LANES < WARP_SIZE && length > longest;
    auto value = reduce_span<Op, UNROLL, LANES>(x + first, y + first, is_long ? 0 : length);
    for (unsigned leaders = __ballot_sync(ALL_LANES, is_long && threadIdx.x % LANES == 0);
         LANES < WARP_SIZE && leaders; leaders &= leaders - 1) {
        const int leader = __ffs(leaders) - 1;
        const long long at = __shfl_sync(ALL_LANES, first, leader);
        Words<typename Op::Value> whole(reduce_span<Op, UNROLL, WARP_SIZE>(
            x + at, y + at, __shfl_sync(ALL_LANES, length, leader)));
#pragma unroll
        for (unsigned &word : whole.words)
            word = __shfl_sync(ALL_LANES, word, 0);
        if (threadIdx.x % WARP_SIZE == leader)
            value = whole.value();
    }
    return value;
}

template <typename Op, typename T, typename U, typename Offset, int BLOCK, int LANES, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    reduce_segments(Results results, const T *x, const U *y, Path<Offset> path, int longest,
                    int ahead, Pieces<typename Op::Value> *all_pieces)
{
    constexpr int TEAMS = WARP_SIZE / LANES;
    pdl_trigger();
    const long long start = warp_index() * path.share, stop = start + path.share;
    auto &pieces = all_pieces[warp_index()];
    if (threadIdx.x % WARP_SIZE == 0)
        pieces.ending_segment = -1;
    __syncwarp();

    Prefetcher elements, offsets;
    for (long long next = path.find_segment(start); next < path.segments; next += TEAMS) {
        const long long segment = min(next + threadIdx.x % WARP_SIZE / LANES, path.segments);
        const long long first = path.first_element(segment);
        const long long end = path.first_element(min(segment + 1, path.segments));
        const bool is_own = segment < path.segments && first + segment < stop;
        if (!__any_sync(ALL_LANES, is_own))
            return;
        if (ahead > 0) {
            const long long after = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
            elements.cover(x + after, x + min(min(after + ahead, stop - next), path.elements));
            offsets.cover(path.offsets + next + TEAMS,
                          path.offsets + min(next + TEAMS + 2 * WARP_SIZE, path.segments));
        }

        const long long from = max(first, start - segment);
        const int length = is_own ? max(0LL, min(end, stop - segment) - from) : 0;
        const auto value = renumber<Op>(
            reduce_spans<Op, LANES, UNROLL>(x, y, from, length, longest), from - first, 1);
        if (!is_own || threadIdx.x % LANES != 0)
            continue;
        if (end + segment >= stop) {
            pieces.unfinished = value;
        } else if (first + segment < start) {
            pieces.ending_segment = segment;
            pieces.ending = value;
        } else {
            results.store(segment, Op::result(value));
        }
    }
}

/* It has the same grid: each warp finishes the segment that ends in its share, if it has one. */
template <typename Op, typename Offset>
__global__ void join_pieces(Results results, Path<Offset> path,
                            const Pieces<typename Op::Value> *pieces)
{
    pdl_wait();
    const long long segment = pieces[warp_index()].ending_segment;
    if (segment < 0)
        return;
    const long long first_warp = (path.first_element(segment) + segment) / path.share;
    auto value = threadIdx.x % WARP_SIZE == 0 ? pieces[warp_index()].ending : Op::identity();
#pragma unroll 8
    for (long long warp = first_warp + threadIdx.x % WARP_SIZE; warp < warp_index();
         warp += WARP_SIZE)
        value = Op::combine(value, pieces[warp].unfinished);
    value = reduce_lanes<Op, WARP_SIZE>(value);
    if (threadIdx.x % WARP_SIZE == 0)
        results.store(segment, Op::result(value));
}
