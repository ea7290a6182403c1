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

constexpr unsigned NO_BIN = ~0U;

/* Past this, a double's high word counts whole bins, and its low word is the fraction of one. */
constexpr double FIXED_POINT = 0x1p20;

/* A sample's place is (x - low) * factor + origin, rounded down. */
struct Scaling {
    double low, factor, origin;
    unsigned doubt; /* a place whose fraction is below this may belong to the bin before */
};

/* One thread works this out for its block, since many GPUs are slow at doubles. */
struct Bins {
    double low, high, count, scale;
    double slack; /* in bins: more than all the rounding in an edge and in a scaled sample */
    Scaling scaling;
    unsigned fraction_of_low; /* such samples are common and on an edge, yet in no doubt */

    __device__ void set(double from, double to, unsigned bins, bool are_samples_whole)
    {
        low = from, high = to, count = bins;
        scale = count / (high - low);
        slack = 0x1p-30 + 0x1p-48 * (fmax(fabs(low), fabs(high)) * scale);
        if (count > FIXED_POINT || !(slack < 0.25)) {
            scaling = {low, 0, FIXED_POINT, 1}; /* scaling is no use: all are in doubt */
            fraction_of_low = ~0U;
            return;
        }
        /* With the slack added, a place errs only upwards: so only its low fractions can mislead.
         */
        const bool is_exact = has_binary_edges();
        const bool is_sure = is_exact || (are_samples_whole && keeps_wholes_off_edges());
        const double origin = is_exact ? FIXED_POINT : FIXED_POINT + slack;
        fraction_of_low = __double2loint(origin);
        scaling = {low, scale, origin, is_sure ? 0 : unsigned(0x1p33 * slack) + 2};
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
    __device__ bool keeps_wholes_off_edges() const
    {
        return is_whole(low) && is_whole(high) && 4 * slack * (high - low) < 1;
    }

    /* The rule itself, over the bins within `slack` of where scaling puts the sample. */
    __device__ __noinline__ unsigned search(double x) const
    {
        if (!(x >= low && x < high))
            return NO_BIN;
        const double place = (x - low) * scale;
        unsigned first = fmin(fmax(place - slack, 0.0), count - 1); /* both pass over a NaN */
        unsigned last = fmin(place + slack, count - 1);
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

/* At eight samples a load, the conversion instruction cannot keep up. An addition can. */
__device__ inline double widen(unsigned short sample)
{
    return __hiloint2double(__double2hiint(0x1p52), sample) - 0x1p52;
}

/* A thread's way to the bins, with what every sample needs in registers. */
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
        bool has_doubt = false;
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            const double place = __fma_rd(__dsub_rd(widen(samples[i]), low), factor, origin);
            found[i] = __double2hiint(place) - __double2hiint(FIXED_POINT);
            fractions[i] = __double2loint(place);
            has_doubt |= fractions[i] < doubt;
        }
        if (!has_doubt)
            return;
        const unsigned of_low = bins.fraction_of_low;
        unsigned doubtful = 0;
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            doubtful |= (fractions[i] < doubt && (found[i] != 0 || fractions[i] != of_low)) << i;
        settle(found, samples, doubtful);
    }

    /* Each lane takes its own next sample, by selects: an index would put the arrays in memory. */
    template <typename T, int SIZE>
    __device__ void settle(unsigned (&found)[SIZE], const T (&samples)[SIZE],
                           unsigned doubtful) const
    {
#pragma unroll 1
        for (unsigned next; doubtful != 0; doubtful -= next) {
            next = doubtful & -doubtful;
            T sample = samples[0];
#pragma unroll
            for (int i = 1; i < SIZE; i++)
                sample = next == 1U << i ? samples[i] : sample;
            const unsigned bin = bins.search(sample);
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                found[i] = next == 1U << i ? bin : found[i];
        }
    }
};
