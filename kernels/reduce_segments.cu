/*
 * Ragged segments of an array, each reduced to one value. Either kernel balances any lengths, but
 * which is faster depends on their mean:
 *
 *   below some KiB  a warp for each share of the merge path              reduce_short_segments
 *   any more        a block for each segment, or several for a long one  reduce_long_segments
 *
 * A second kernel joins the pieces of the segments that cross from one share to the next.
 */
#include "columns.cuh"
#include "merge_path.cuh"
#include "spans_reference.cuh"
#include "staging.cuh"
#include "stored.cuh"
#include "waiting.cuh"

constexpr const Absent *NO_ARRAY = nullptr; /* in place of a dot product's second */

/* What a share has of the two segments that may reach beyond it. */
template <typename Value>
struct Pieces {
    long long ending_segment;
    int earlier_shares; /* that have a piece of it; 0 unless it ends here */
    Stored<Value> ending;
    Stored<Value> unfinished;

    __device__ void end(long long segment, int shares, Value piece)
    {
        ending_segment = segment;
        earlier_shares = shares;
        ending = piece;
    }
};

/* Each team's span, for the team's first lane. The whole warp takes those over `longest`. */
template <typename Op, int LANES, typename Function>
__device__ typename Op::Value reduce_by_teams(int first, int length, int longest, Function reduce)
{
    const unsigned lane = threadIdx.x % WARP_SIZE;
    const bool is_long = length > longest;
    auto value = reduce(Team<LANES>{lane % LANES}, first, is_long ? 0 : length);
    for (unsigned leaders = __ballot_sync(ALL_LANES, is_long && lane % LANES == 0); leaders;
         leaders &= leaders - 1) {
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
        return reduce_elements<Op, 4, false>(team, copy + first, NO_ARRAY, length);
    }
};

template <typename Op>
constexpr bool HAS_INDEX = false;
template <typename T, bool IS_MAX>
constexpr bool HAS_INDEX<op::ArgExtreme<T, IS_MAX>> = true;

/* For a piece that starts at its segment's element `first`, but was numbered from 0. */
template <typename Op, typename Value>
__device__ Value renumber(Value value, long long first)
{
    if constexpr (HAS_INDEX<Op>)
        if (value.index != Op::identity().index)
            value.index += first;
    return value;
}

/* How many teams come before the first for which this holds. */
template <int LANES>
__device__ int teams_before(bool condition)
{
    return __clz(__brev(__ballot_sync(ALL_LANES, condition))) / LANES;
}

/*
 * A warp copies short segments into shared memory, where teams of a few lanes take one each. It has
 * room there for `window` elements and 16 bytes, and reads a longer segment from global memory.
 */
template <typename Op, typename T, typename Offset, int BLOCK, int LANES, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    reduce_short_segments(Results results, const T *x, Path<Offset> path, int window, int longest,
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
        pieces.earlier_shares = 0;
    x += share.first_element;

    const T *copy = reinterpret_cast<const T *>(room); /* indexed as `x` is */
    int copy_end = 0;
    Offset offset = share.load_end(team);
    for (int segment = team, from = 0;;) {
        const int reach = share.places - segment * path.end_places;
        const int whole_end = share.relative(offset);
        const int ending = teams_before<LANES>(segment >= share.segments || whole_end >= reach);
        const int end = max(from, min(whole_end, reach));
        const int previous_end = __shfl_up_sync(ALL_LANES, end, LANES);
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
            const auto piece = renumber<Op>(value, segment == 0 ? share.skipped : 0);
            if (team == ending)
                pieces.unfinished = piece;
            else if (segment == 0 && share.first_share < warp)
                pieces.end(share.first_segment, warp - share.first_share, piece);
            else
                results.store(share.first_segment + segment, Op::result(piece));
        }
        if (taken > ending)
            return;
        segment += taken;
        from = __shfl_sync(ALL_LANES, end, (taken - 1) * LANES);
    }
}

/*
 * A block for each segment needs no search. Among those blocks lies one for each share of the
 * array, which works only if it starts in a segment that is longer than a share. They are a
 * `fraction` of the grid, in units of 2^-32, and spread evenly to hide the time of their searches.
 */
template <typename Op, typename T, typename Offset, int BLOCK, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    reduce_long_segments(Results results, const T *x, Path<Offset> path, unsigned fraction,
                         Pieces<typename Op::Value> *all_pieces)
{
    pdl_trigger();
    const unsigned share = __umulhi(blockIdx.x, fraction);
    const bool has_share = __umulhi(blockIdx.x + 1, fraction) > share;
    const long long place = (long long)share * path.share;
    auto &pieces = all_pieces[share];
    if (has_share && threadIdx.x == 0)
        pieces.earlier_shares = 0;
    const long long segment = has_share ? path.find_segment(place + 1) : blockIdx.x - share;
    if (segment == path.segments)
        return;
    const long long start = path.first_element(segment), end = path.first_element(segment + 1);
    if (has_share != (end - start > path.share) || (has_share && place < start))
        return;

    /* A segment's first share also takes the elements before it. */
    const long long from = has_share && place - start >= path.share ? place : start;
    const long long to = has_share ? min(end, place + path.share) : end;
    Partial<Op> own;
    feed_span<16 / sizeof(T), UNROLL, Cache::streaming>(own, Team<BLOCK>{threadIdx.x},
                                                        max(0LL, to - from), x + from, NO_ARRAY);
    const auto piece =
        renumber<Op>(reduce_block<Op, BLOCK, 0, Finish::shuffle>(own.value), from - start);
    if (threadIdx.x > 0)
        return;
    if (to < end)
        pieces.unfinished = piece;
    else if (from > start)
        pieces.end(segment, (from - start) / path.share, piece);
    else
        results.store(segment, Op::result(piece));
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

/* A thread for each share finishes the segment that ends there. */
template <typename Op>
__global__ void join_pieces(Results results, const Pieces<typename Op::Value> *pieces, int shares)
{
    pdl_wait();
    const int share = blockIdx.x * blockDim.x + threadIdx.x;
    const int count = share < shares ? pieces[share].earlier_shares : 0;
    const auto earlier =
        reduce_by_teams<Op, 1>(share - count, count, 16, CombineUnfinished<Op>{pieces});
    if (count > 0)
        results.store(pieces[share].ending_segment,
                      Op::result(Op::combine(earlier, pieces[share].ending)));
}
