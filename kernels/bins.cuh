/*
 * Which bin a sample belongs to. The rule, with each operation rounded to a double:
 *
 *     edge(i) = low + i * (high - low) / count, and edge(count) = high
 *     bin i holds x if edge(i) <= x < edge(i + 1)
 *
 * Scaling a sample gives its bin in two operations, but may be wrong very near an edge. Only such
 * samples are compared with the edges themselves.
 */
#pragma once

constexpr unsigned NO_BIN = ~0U;

/* From this to twice this, a double's high word counts bins, and its low word a fraction. */
constexpr double FIXED_POINT = 0x1p20;

/* The margin where the bins are too many or too narrow to scale: each sample needs a search. */
constexpr unsigned ALWAYS_SEARCH = ~0U;

/* A sample's position is (x - low) * factor + origin, rounded down. */
struct Scaling {
    double low, factor, origin;
    unsigned margin; /* a position whose fraction is below this may belong to the bin before */
};

/* One thread works this out for its block, since many GPUs are slow at doubles. */
struct Bins {
    double low, high, count, scale;
    double slack;      /* in bins: more than all the rounding in an edge and in a scaled sample */
    double reciprocal; /* of the count, where scaling is not exact */
    Scaling scaling;
    unsigned fraction_of_low; /* samples at `low` are common, and on an edge but need no check */

    __device__ void set(double from, double to, unsigned bins, bool are_samples_integers)
    {
        low = from, high = to, count = bins;
        scale = count / (high - low);
        slack = 0x1p-30 + 0x1p-48 * (fmax(fabs(low), fabs(high)) * scale);
        const bool may_underflow = !(scale < 0x1p900); /* in edge() */
        if (count > FIXED_POINT || !(slack < 0.25) || may_underflow) {
            scaling = {low, 0, FIXED_POINT, ALWAYS_SEARCH};
            return;
        }
        /* With the slack added, a position can only be too high, so only low fractions matter. */
        const bool is_exact = has_binary_edges();
        scaling = {low, scale, is_exact ? FIXED_POINT : FIXED_POINT + slack, 0};
        if (is_exact || (are_samples_integers && keeps_integers_off_edges()))
            return;
        scaling.margin = unsigned(0x1p33 * slack) + 2; /* twice the slack, in 2^-32 bins */
        fraction_of_low = __double2loint(scaling.origin);
        reciprocal = 1 / count;
    }

    __device__ static bool is_integer(double x)
    {
        return x == floor(x);
    }

    __device__ static bool is_power_of_two(double x)
    {
        return (unsigned long long)__double_as_longlong(x) << 12 == 0;
    }

    /* The edges are multiples of a power of two, and so rounding down never crosses one. */
    __device__ bool has_binary_edges() const
    {
        const double first = low * scale, last = high * scale;
        return is_power_of_two(scale) && is_integer(first) && is_integer(last) &&
               last - first == count && (first == 0) == (low == 0) && (last == 0) == (high == 0);
    }

    /* In an integer range, an integer is on an edge, or at least 1 / (high - low) bins from it. */
    __device__ bool keeps_integers_off_edges() const
    {
        return is_integer(low) && is_integer(high) && 4 * slack * (high - low) < 1;
    }

    /*
     * The rule's edge, for a fraction of a division's cost. The remainder is exact, and a quotient
     * by a count of 20 bits is never so near a tie that the corrected guess would round otherwise.
     */
    __device__ double edge(double i) const
    {
        const double product = i * (high - low);
        const double guess = product * reciprocal;
        const double quotient = fma(fma(-guess, count, product), reciprocal, guess);
        return i == count ? high : __dadd_rn(low, quotient);
    }

    /* The rule itself, over the bins within `slack` of the sample. */
    __device__ __noinline__ unsigned search(double x) const
    {
        if (!(x >= low && x < high))
            return NO_BIN;
        const double position = (x - low) * scale;
        unsigned first = fmin(fmax(position - slack, 0.0), count - 1); /* both pass over a NaN */
        unsigned last = fmin(position + slack, count - 1);
        while (first < last) {
            const unsigned middle = last - (last - first) / 2;
            if (__dadd_rn(low, __ddiv_rn(middle * (high - low), count)) <= x)
                first = middle;
            else
                last = middle - 1;
        }
        return first;
    }
};

template <typename T>
__device__ double widen(T sample)
{
    return sample;
}

/*
 * A load brings eight 16-bit samples, too many for the conversion instruction. So put the number in
 * the low word of 2^52, and subtract 2^52.
 */
__device__ inline double widen(unsigned integer)
{
    return __hiloint2double(__double2hiint(0x1p52), integer) - 0x1p52;
}

__device__ inline double widen(unsigned short sample)
{
    return widen(unsigned(sample));
}

/* Finds samples' bins. It keeps what every sample needs in registers. */
struct BinFinder : Scaling {
    const Bins &bins;

    __device__ explicit BinFinder(const Bins &bins) : Scaling(bins.scaling), bins(bins)
    {
    }

    /* A sample outside the range, or NaN, gets a number that is past the last bin. */
    template <typename T, int SIZE>
    __device__ void find(unsigned (&found)[SIZE], const T (&samples)[SIZE]) const
    {
        unsigned fractions[SIZE];
        unsigned least_fraction = ~0U;
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            const double position = __fma_rd(__dsub_rd(widen(samples[i]), low), factor, origin);
            found[i] = unsigned(__double2hiint(position)) - __double2hiint(FIXED_POINT);
            fractions[i] = __double2loint(position);
            least_fraction = min(least_fraction, fractions[i]);
        }
        if (least_fraction >= margin)
            return;
        const bool is_scaled = margin != ALWAYS_SEARCH;
        if (is_scaled && !is_any_near_edge(found, fractions))
            return;
        if (is_scaled && SIZE <= 4) /* more edges at once would not fit in registers */
            compare_with_edges(found, samples);
        else
            search_each(found, samples);
    }

    /* Whether any sample is within the margin of an edge, other than those at `low`. */
    template <int SIZE>
    __device__ bool is_any_near_edge(const unsigned (&found)[SIZE],
                                     const unsigned (&fractions)[SIZE]) const
    {
        bool is_near = false;
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            is_near |= (fractions[i] < margin) &
                       ((found[i] != 0) | (fractions[i] != bins.fraction_of_low));
        return is_near;
    }

    /* A scaled bin is right or one too high. Quantised data is often on edges: so no branch. */
    template <typename T, int SIZE>
    __device__ void compare_with_edges(unsigned (&found)[SIZE], const T (&samples)[SIZE]) const
    {
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            found[i] -= widen(samples[i]) < bins.edge(widen(found[i]));
    }

    /* One call site, reached by selects: an index would need local memory. */
    template <typename T, int SIZE>
    __device__ void search_each(unsigned (&found)[SIZE], const T (&samples)[SIZE]) const
    {
#pragma unroll 1
        for (int current = 0; current < SIZE; current++) {
            T sample = samples[0];
#pragma unroll
            for (int i = 1; i < SIZE; i++)
                sample = current == i ? samples[i] : sample;
            const unsigned bin = bins.search(sample);
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                found[i] = current == i ? bin : found[i];
        }
    }
};
