/*
 * The ways to find a sample's bin along one axis. Each is made by the whole block, and has:
 *
 *   find(sample)   its bin; or for NaN and samples outside all bins, a number past the last
 */
#pragma once

#include "bins.cuh"
#include "numbers.cuh"
#include "tables.cuh"

struct Axis {
    double low, high;    /* of even bins */
    const double *edges; /* of uneven ones */
    unsigned bins;
    unsigned cells;      /* of the guide table */
    unsigned first_word; /* of that and the edges, in shared memory */
    int is_closed;       /* whether the last bin holds its upper edge */
};

namespace binning
{

/* The sample is its bin's number. */
template <typename T>
struct index {
    __device__ explicit index(const Axis &)
    {
    }

    __device__ unsigned find(T sample) const
    {
        return sizeof(T) == 8 && (unsigned long long)sample > NO_BIN ? NO_BIN : unsigned(sample);
    }
};

/*
 * NumPy's rule: edge(i) = i * step + low, where each operation rounds. Scaling finds the nearest
 * edge, and one comparison with that decides between the bins on its two sides.
 */
template <typename T>
struct even {
    static constexpr double ROUNDER = 0x1.8p52; /* a sum with it has an integer in its low word */
    const double low, last, step, scale;
    const unsigned bins;

    __device__ explicit even(const Axis &axis)
        : low(axis.low), last(axis.is_closed ? axis.high : nextafter(axis.high, axis.low)),
          step((axis.high - axis.low) / axis.bins), scale(1 / step), bins(axis.bins)
    {
    }

    __device__ unsigned find(T sample) const
    {
        const double x = sample;
        const double nearest = fma(x - low, scale, ROUNDER);
        const double edge = __dadd_rn(__dmul_rn(nearest - ROUNDER, step), low);
        const unsigned bin = __double2loint(nearest) - (x < edge);
        return (x >= low) & (x <= last) ? min(bin, bins - 1) : NO_BIN;
    }
};

/* The narrowest type that holds each sample exactly. An edge rounds so that it compares the same.
 */
template <typename T>
struct Key {
    using Type = float;
    __device__ static float above(double edge)
    {
        return __double2float_ru(edge);
    }
    __device__ static float below(double edge)
    {
        return __double2float_rd(edge);
    }
};

template <>
struct Key<double> {
    using Type = double;
    __device__ static double above(double edge)
    {
        return edge;
    }
    __device__ static double below(double edge)
    {
        return edge;
    }
};

template <>
struct Key<int> : Key<double> {
};

template <>
struct Key<long long> : Key<double> {
};

/* The first of the indexes from `low` to `high` that fails the test, or else `high`. */
template <typename Test>
__device__ unsigned partition_point(unsigned low, unsigned high, Test test)
{
    while (low < high) {
        const unsigned middle = (low + high) / 2;
        if (test(middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A binary search of the edges where they are. Any number of them will do. */
template <typename T>
struct search {
    const Axis axis;
    const double end;

    __device__ explicit search(const Axis &axis) : axis(axis), end(axis.edges[axis.bins])
    {
    }

    __device__ unsigned find(T sample) const
    {
        const double x = sample;
        if (!(axis.is_closed ? x <= end : x < end))
            return NO_BIN;
        return partition_point(0, axis.bins, [&](unsigned i) { return axis.edges[i] <= x; }) - 1;
    }
};

/*
 * A guide table (Chen and Asau). Equal cells cover the range, and each lists the edges within it,
 * which are mostly one or none. Only those are searched. Any rising function of a sample gives a
 * right cell, so edges that grow geometrically get cells by their floating-point bits.
 */
template <typename T>
struct guide {
    using Real = typename Key<T>::Type;
    Real *const keys;      /* each bin's lower edge */
    ushort2 *const ranges; /* of a cell's keys */
    const unsigned last_cell;
    bool is_geometric = false;
    float origin, scale;
    Real end;
    bool holds_end;

    __device__ explicit guide(const Axis &axis)
        : keys(reinterpret_cast<Real *>(table::memory + axis.first_word)),
          ranges(reinterpret_cast<ushort2 *>(keys + axis.bins)), last_cell(axis.cells - 1),
          end(axis.is_closed ? Key<T>::below(axis.edges[axis.bins])
                             : Key<T>::above(axis.edges[axis.bins])),
          holds_end(axis.is_closed)
    {
        for (unsigned i = threadIdx.x; i < axis.bins; i += blockDim.x)
            keys[i] = Key<T>::above(axis.edges[i]);
        __syncthreads();
        /* The outermost edges are often zero or infinite, so they are left out. */
        fit_cells(keys[min(1U, axis.bins - 1)], keys[axis.bins / 2], keys[axis.bins - 1]);
        for (unsigned c = threadIdx.x; c <= last_cell; c += blockDim.x)
            ranges[c].x =
                partition_point(0, axis.bins, [&](unsigned i) { return cell(keys[i]) < c; });
        __syncthreads();
        for (unsigned c = threadIdx.x; c <= last_cell; c += blockDim.x)
            ranges[c].y = c < last_cell ? ranges[c + 1].x : axis.bins;
    }

    __device__ float coordinate(float x) const
    {
        return is_geometric ? float(__float_as_int(x)) : x;
    }

    /* Choose the scale on which the middle edge lies nearer to the middle. */
    __device__ void fit_cells(float low, float middle, float high)
    {
        const auto skew = [&] {
            return fabsf((coordinate(middle) - coordinate(low)) /
                             (coordinate(high) - coordinate(low)) -
                         0.5F);
        };
        const float linear_skew = skew();
        is_geometric = true;
        is_geometric = low > 0 && skew() < linear_skew;
        origin = coordinate(low);
        scale = last_cell / (coordinate(high) - origin);
    }

    /* The conversion saturates, and takes NaN to 0. */
    __device__ unsigned cell(float x) const
    {
        return min(__float2uint_rz((coordinate(x) - origin) * scale), last_cell);
    }

    __device__ unsigned find(T sample) const
    {
        const Real x = sample;
        const ushort2 range = ranges[cell(x)];
        const unsigned below =
            partition_point(range.x, range.y, [&](unsigned i) { return keys[i] <= x; });
        return (x < end) | (holds_end & (x == end)) ? below - 1 : NO_BIN;
    }
};

} // namespace binning
