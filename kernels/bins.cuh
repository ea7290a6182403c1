/*
 * Which bin a sample belongs to. The rule, with each operation rounded to a double:
 *
 *     edge(i) = low + i * (high - low) / count, and edge(count) = high
 *     bin i holds x if edge(i) <= x < edge(i + 1)
 *
 * Scaling a sample gives its bin in two operations, but may be wrong very near an edge. Only such
 * samples are held against the edges themselves.
 */
#pragma once

#include "numbers.cuh"

constexpr unsigned NO_BIN = ~0U;

/* The rule itself. The sample lies within `slack` bins of where `scale` puts it. */
__device__ __noinline__ inline unsigned search_edges(double x, double low, double high,
                                                     unsigned count, double scale, double slack)
{
    if (!(x >= low && x < high))
        return NO_BIN;
    const double place = (x - low) * scale;
    unsigned first = fmin(fmax(place - slack, 0.0), count - 1.0); /* both pass over a NaN */
    unsigned last = fmin(place + slack, count - 1.0);
    while (first < last) {
        const unsigned middle = last - (last - first) / 2;
        if (__dadd_rn(low, __ddiv_rn(middle * (high - low), count)) <= x)
            first = middle;
        else
            last = middle - 1;
    }
    return first;
}

template <typename T>
class Bins
{
  public:
    __device__ Bins(double low, double high, unsigned count)
        : low(low), high(high), count(count), scale(count / (high - low)),
          slack(0x1p-30 + 0x1p-48 * (fmax(fabs(low), fabs(high)) * scale))
    {
        const bool is_hopeless = count > FIXED_POINT || !(slack < 0.25);
        const bool is_exact = !is_hopeless && has_binary_edges();
        const bool is_sure = is_exact || (!is_hopeless && keeps_samples_off_edges());
        factor = is_hopeless ? 0 : scale;
        origin = is_hopeless || is_exact ? FIXED_POINT : FIXED_POINT + slack;
        place_of_low = is_hopeless ? infinity() : origin;
        doubt = is_sure ? 0 : is_hopeless ? 1 : unsigned(0x1p33 * slack) + 2;
    }

    /* A sample outside the range, or NaN, gets a number that is not below `count`. */
    template <int SIZE>
    __device__ void find(unsigned (&bins)[SIZE], const T (&samples)[SIZE]) const
    {
        double places[SIZE];
        bool has_doubt = false;
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            places[i] = __fma_rd(__dsub_rd(samples[i], low), factor, origin);
            bins[i] = __double2hiint(places[i]) - __double2hiint(FIXED_POINT);
            has_doubt |= is_near_edge(places[i]);
        }
        if (!has_doubt)
            return;
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            if (is_near_edge(places[i]) && places[i] != place_of_low)
                bins[i] = search_edges(samples[i], low, high, count, scale, slack);
    }

  private:
    /* Past this, a double's high word counts whole bins, and its low word is the fraction. */
    static constexpr double FIXED_POINT = 0x1p20;

    const double low, high;
    const unsigned count;
    const double scale;
    const double slack; /* in bins: more than all the rounding in an edge and in a scaled sample */
    double factor, origin;
    double place_of_low; /* which is common, and on an edge, yet in no doubt */
    unsigned doubt;      /* a sample whose fraction is below this may belong to the bin before */

    __device__ bool is_near_edge(double place) const
    {
        return unsigned(__double2loint(place)) < doubt;
    }

    __device__ static bool is_whole(double x)
    {
        return x == floor(x);
    }

    /* The edges are multiples of a power of two, and so rounding down never crosses one. */
    __device__ bool has_binary_edges() const
    {
        const double first = low * scale, last = high * scale;
        return __double_as_longlong(scale) << 12 == 0 && is_whole(first) && is_whole(last) &&
               last - first == count && (first == 0) == (low == 0) && (last == 0) == (high == 0);
    }

    /* A whole number in a whole range is on an edge, or 1 / (high - low) bins or more from it. */
    __device__ bool keeps_samples_off_edges() const
    {
        return T(0.5) == 0 && is_whole(low) && is_whole(high) && 4 * slack * (high - low) < 1;
    }
};
