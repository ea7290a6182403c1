/*
 * The ways to find a sample's bin along one axis. Each is made by the whole block.
 *
 * find_each() gives each of a vector's samples its bin; or for NaN and samples outside all bins, a
 * number past the last.
 */
#pragma once

#include "bins.cuh"
#include "numbers.cuh"
#include "tables.cuh"
#include "vector.cuh"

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

/* The narrowest type that holds each sample. An edge rounds so that it compares the same. */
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

/* The same, where that is likely to be near `low`. */
template <typename Test>
__device__ unsigned exponential_search(unsigned low, unsigned high, Test test)
{
    unsigned step = 1;
    for (; low + step <= high && test(low + step - 1); step *= 2)
        low += step;
    return partition_point(low, min(low + step - 1, high), test);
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
    static constexpr unsigned ONE_KEY = 1 << 16;
    Real *const keys;      /* each bin's lower edge */
    unsigned *const cells; /* the index of its first key, plus ONE_KEY for each that it has */
    const unsigned last_cell;
    const Real last; /* the greatest sample that a bin holds */
    bool is_geometric = false;
    float scale, shift;

    __device__ explicit guide(const Axis &axis)
        : keys(reinterpret_cast<Real *>(table::memory + axis.first_word)),
          cells(reinterpret_cast<unsigned *>(keys + axis.bins)), last_cell(axis.cells - 1),
          last(last_below(axis.edges[axis.bins], axis.is_closed))
    {
        for (unsigned i = threadIdx.x; i < axis.bins; i += blockDim.x)
            keys[i] = Key<T>::above(axis.edges[i]);
        __syncthreads();
        /* The outermost edges are often zero or infinite, so they are left out. */
        fit_cells(keys[min(1U, axis.bins - 1)], keys[axis.bins / 2], keys[axis.bins - 1]);
        list_keys(axis.bins);
    }

    /* NaN if there is none. */
    __device__ static Real last_below(double edge, bool is_closed)
    {
        const Real lowest = -infinity(), above = Key<T>::above(edge);
        return is_closed        ? Key<T>::below(edge)
               : above > lowest ? nextafter(above, lowest)
                                : lowest - lowest;
    }

    /* Each thread takes a run of cells. Its length is odd, against bank conflicts. */
    __device__ void list_keys(unsigned bins) const
    {
        const unsigned run = (last_cell / blockDim.x + 1) | 1, first = threadIdx.x * run;
        unsigned low = partition_point(0, bins, [&](unsigned i) { return cell(keys[i]) < first; });
        for (unsigned c = first; c < first + run && c <= last_cell; c++) {
            const unsigned high =
                exponential_search(low, bins, [&](unsigned i) { return cell(keys[i]) <= c; });
            cells[c] = low + (high - low) * ONE_KEY;
            low = high;
        }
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
        /* The first cell is for what lies below `low`. */
        const float width = coordinate(high) - coordinate(low);
        const float origin = coordinate(low) - width / (last_cell - 1.0F);
        scale = 1 / (coordinate(high) - origin);
        shift = -origin * scale;
    }

    /* Saturating takes NaN to 0. A sum with 2^23 has an integer in its low bits. */
    __device__ unsigned cell(float x) const
    {
        const float share = __saturatef(fmaf(coordinate(x), scale, shift));
        return __float_as_uint(fmaf(share, last_cell, 0x1p23F)) - __float_as_uint(0x1p23F);
    }
};

template <typename Binning, typename T, int SIZE>
__device__ Items<unsigned, SIZE> find_each(const Binning &binning, const T (&samples)[SIZE])
{
    Items<unsigned, SIZE> bins;
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        bins.items[i] = binning.find(samples[i]);
    return bins;
}

/* The first key of a cell nearly always decides, so that step has no branch. */
template <typename T, int SIZE>
__device__ Items<unsigned, SIZE> find_each(const guide<T> &g, const T (&samples)[SIZE])
{
    using Real = typename guide<T>::Real;
    constexpr unsigned ONE_KEY = guide<T>::ONE_KEY;
    unsigned cells[SIZE], below[SIZE];
    bool is_undecided[SIZE];
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
        const Real x = samples[i];
        const unsigned cell = cells[i] = g.cells[g.cell(x)];
        const bool is_past = cell >= ONE_KEY && g.keys[cell % ONE_KEY] <= x;
        below[i] = cell % ONE_KEY + is_past;
        is_undecided[i] = is_past & (cell >= 2 * ONE_KEY);
    }
    Items<unsigned, SIZE> bins;
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
        const Real x = samples[i];
        if (is_undecided[i])
            below[i] = partition_point(below[i], cells[i] % ONE_KEY + cells[i] / ONE_KEY,
                                       [&](unsigned k) { return g.keys[k] <= x; });
        bins.items[i] = x <= g.last ? below[i] - 1 : NO_BIN;
    }
    return bins;
}

} // namespace binning
