/*
 * Ragged segments as a merge path (Merrill and Garland). The path lists each segment's elements and
 * then its end, so equal shares of it are equal work, however long or empty the segments are.
 */
#pragma once

#include "block_reduce.cuh"

/* Offsets are always clamped, so that bad ones give wrong results but no stray access. */
template <typename Offset>
struct Path {
    const Offset *offsets;
    long long segments;
    long long elements;
    int share;      /* the places that one warp or block takes */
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
    int first_share;   /* which has that segment's start */
    int segments, elements;
    int places; /* from the first element on */
    const Offset *ends;

    __device__ Share(const Path<Offset> &path, int index)
    {
        const long long start = (long long)index * path.share;
        first_segment = path.find_segment(start);
        const long long segment_start = path.first_element(first_segment);
        const long long earlier_ends = first_segment * path.end_places;
        first_element = min(max(segment_start, start - earlier_ends), path.elements);
        skipped = first_element - segment_start;
        first_share = min((segment_start + earlier_ends) / path.share, (long long)index);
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
