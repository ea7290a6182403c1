/*
 * Ragged segments of an array, each reduced to one value.
 *
 * The work is balanced as in a merge-path SpMV (Merrill and Garland). The path lists each segment's
 * elements and then its end, and every warp gets an equal share of it, however long or empty the
 * segments are. The warp copies short segments into shared memory, where teams of a few lanes take
 * one each. It reads a long one straight from global memory. A second kernel joins the pieces of
 * the segments that cross from one share to the next.
 */
#include "partial.cuh"
#include "spans_reference.cuh"
#include "staging.cuh"
#include "stored.cuh"
#include "waiting.cuh"

/* Offsets are always clamped, so that bad ones give wrong results but no stray access. */
template <typename Offset>
struct Path {
    const Offset *offsets;
    long long segments;
    long long elements;
    int share;      /* the places of one warp */
    int end_places; /* an element takes one place, but a segment's end costs more */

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
            const bool is_before =
                probe < high && first_element(probe + 1) + probe * end_places < place;
            const int before = __popc(__ballot_sync(ALL_LANES, is_before));
            high = min(high, low + before * step);
            low += before > 0 ? (before - 1) * step + 1 : 0;
        }
        return low;
    }
};

/* A warp's part of the path. It numbers its segments and its elements from 0. */
template <typename Offset>
struct Share {
    long long first_segment, first_element;
    long long skipped; /* the first segment's elements in earlier shares */
    int first_warp;    /* whose share has that segment's start */
    int segments, elements;
    int places; /* from the first element on */
    const Offset *ends;

    __device__ Share(const Path<Offset> &path, int warp)
    {
        const long long start = (long long)warp * path.share;
        first_segment = path.find_segment(start);
        const long long segment_start = path.first_element(first_segment);
        const long long earlier_ends = first_segment * path.end_places;
        first_element = min(max(segment_start, start - earlier_ends), path.elements);
        skipped = first_element - segment_start;
        first_warp = min((segment_start + earlier_ends) / path.share, (long long)warp);
        segments = min(path.segments - first_segment, (long long)path.share);
        elements = min(path.elements - first_element, (long long)path.share);
        places = max(0LL, min(start - earlier_ends - first_element, 0LL) + path.share);
        ends = path.offsets + first_segment + 1;
    }

    __device__ Offset load_end(int segment) const
    {
        return segment < segments ? ends[segment] : 0;
    }

    __device__ int relative(Offset end) const
    {
        return max(first_element, min((long long)end, first_element + elements)) - first_element;
    }
};

constexpr const Absent *NO_ARRAY = nullptr; /* in place of a dot product's second */

/* What a warp has of the two segments that may reach beyond its share. */
template <typename Value>
struct Pieces {
    long long ending_segment;
    int earlier_warps; /* that have a piece of it; 0 unless it ends here */
    Stored<Value> ending;
    Stored<Value> unfinished;
};

/* Each team's span, for the team's first lane. The whole warp takes those over `longest`. */
template <typename Op, int LANES, typename Function>
__device__ typename Op::Value reduce_by_teams(int first, int length, int longest, Function reduce)
{
    const unsigned lane = threadIdx.x % WARP_SIZE;
    const bool is_long = LANES < WARP_SIZE && length > longest;
    auto value = reduce(Team<LANES>{lane % LANES}, first, is_long ? 0 : length);
    for (unsigned leaders = __ballot_sync(ALL_LANES, is_long && lane % LANES == 0);
         LANES < WARP_SIZE && leaders; leaders &= leaders - 1) {
        const int leader = __ffs(leaders) - 1;
        Words<typename Op::Value> whole(reduce(Team<WARP_SIZE>{lane},
                                               __shfl_sync(ALL_LANES, first, leader),
                                               __shfl_sync(ALL_LANES, length, leader)));
#pragma unroll
        for (unsigned &word : whole.words)
            word = __shfl_sync(ALL_LANES, word, 0);
        if (lane == leader)
            value = whole.value();
    }
    return value;
}

template <typename Op, typename T>
struct ReduceCopy {
    const T *copy;

    template <int LANES>
    __device__ typename Op::Value operator()(Team<LANES> team, int first, int length) const
    {
        return reduce_elements<Op, 4>(team, copy + first, NO_ARRAY, length);
    }
};

/* How many teams come before the first for which this holds. */
template <int LANES>
__device__ int teams_before(bool condition)
{
    return __clz(__brev(__ballot_sync(ALL_LANES, condition))) / LANES;
}

/* Each warp has shared memory for `window` elements, and 16 bytes. */
template <typename Op, typename T, typename Offset, int BLOCK, int LANES, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    reduce_segments(Results results, const T *x, Path<Offset> path, int window, int longest,
                    Pieces<typename Op::Value> *all_pieces)
{
    extern __shared__ __align__(16) char rooms[];
    char *const room = rooms + threadIdx.x / WARP_SIZE * (window * sizeof(T) + 16);
    const int warp = blockIdx.x * (BLOCK / WARP_SIZE) + threadIdx.x / WARP_SIZE;
    const int team = threadIdx.x % WARP_SIZE / LANES;
    pdl_trigger();
    const Share<Offset> share(path, warp);
    auto &pieces = all_pieces[warp];
    if (threadIdx.x % WARP_SIZE == 0)
        pieces.earlier_warps = 0;
    x += share.first_element;

    const T *copy = reinterpret_cast<const T *>(room); /* indexed as `x` is */
    int copy_end = 0;
    Offset offset = share.load_end(team);
    for (int segment = team, from = 0;;) {
        const int reach = share.places - segment * path.end_places;
        const int whole_end = share.relative(offset);
        const int ending = teams_before<LANES>(segment >= share.segments || whole_end >= reach);
        const int end = max(from, min(whole_end, reach));
        const int previous_end = __shfl_up_sync(ALL_LANES, end, LANES % WARP_SIZE);
        const int first = team == 0 ? from : previous_end;

        const int first_length = __shfl_sync(ALL_LANES, end, 0) - from;
        const bool is_long = first_length > window;
        if (!is_long && __any_sync(ALL_LANES, team <= ending && end > copy_end)) {
            copy_end = min(from + window, share.elements);
            __syncwarp();
            copy = stage<WARP_SIZE>(room, x + from, copy_end - from) - from;
        }
        const int taken = is_long ? 1 : teams_before<LANES>(team > ending || end > copy_end);
        offset = share.load_end(segment + taken);
        wait_for_staging<WARP_SIZE>();

        const int length = team < taken ? max(0, end - first) : 0;
        const auto value =
            is_long ? reduce_span<Op, UNROLL, WARP_SIZE>(x + from, NO_ARRAY, first_length)
                    : reduce_by_teams<Op, LANES>(first, length, longest, ReduceCopy<Op, T>{copy});
        if (team < taken && threadIdx.x % LANES == 0) {
            const auto piece = renumber<Op>(value, segment == 0 ? share.skipped : 0, 1);
            if (team == ending) {
                pieces.unfinished = piece;
            } else if (segment == 0 && share.first_warp < warp) {
                pieces.ending_segment = share.first_segment;
                pieces.earlier_warps = warp - share.first_warp;
                pieces.ending = piece;
            } else {
                results.store(share.first_segment + segment, Op::result(piece));
            }
        }
        if (taken > ending)
            return;
        segment += taken;
        from = __shfl_sync(ALL_LANES, end, (taken - 1) * LANES);
    }
}

template <typename Op, typename Value = typename Op::Value>
struct CombineUnfinished {
    const Pieces<Value> *pieces;

    template <int LANES>
    __device__ Value operator()(Team<LANES> team, int first, int count) const
    {
        Value value = Op::identity();
#pragma unroll 8
        for (int i = team.lane; i < count; i += LANES)
            value = Op::combine(value, pieces[first + i].unfinished);
        return reduce_lanes<Op, LANES>(value);
    }
};

/* A thread for each warp of the first kernel finishes the segment that ends in that share. */
template <typename Op>
__global__ void join_pieces(Results results, const Pieces<typename Op::Value> *pieces, int warps)
{
    pdl_wait();
    const int warp = blockIdx.x * blockDim.x + threadIdx.x;
    const int count = warp < warps ? pieces[warp].earlier_warps : 0;
    const auto earlier =
        reduce_by_teams<Op, 1>(warp - count, count, 16, CombineUnfinished<Op>{pieces});
    if (count > 0)
        results.store(pieces[warp].ending_segment,
                      Op::result(Op::combine(earlier, pieces[warp].ending)));
}
