/*
 * The reference kernels and test data for reductions. They share no code with the timed kernel.
 *
 * One launch of `summarise` has each of its threads sum up a share of the array; `merge` and then
 * `write_result` reduce those summaries to one. The data hold no NaN, which no check would pass.
 */
#pragma once

#include "test_data.cuh"

/*
 * Where a fill plants the extreme. The edge is the last power of two, at which every smaller tile
 * ends too. A tie is between the element before that edge and the last.
 */
enum class Spot { first, last, after_edge, tied };

namespace reference
{

enum class Op { sum, min, max, argmin, argmax };

__device__ constexpr bool seeks_max(Op op)
{
    return op == Op::max || op == Op::argmax;
}

struct Summary {
    double high = 0; /* a sum of floats, with its rounding errors in `low`: about 100 bits in all */
    double low = 0;
    double magnitude = 0;
    unsigned long long integer_sum = 0;
    long long index = -1; /* of the extreme */

    /* Knuth's two-sum. */
    __device__ void add(double term)
    {
        const double rounded = high + term;
        const double term_kept = rounded - high;
        low += (high - (rounded - term_kept)) + (term - term_kept);
        high = rounded;
    }

    template <Op OP, typename T>
    __device__ void consider(const T *input, long long other)
    {
        if (other < 0 || index < 0) {
            index = max(index, other);
            return;
        }
        const bool is_tie = input[other] == input[index];
        if (is_tie ? other < index : seeks_max(OP) == (input[other] > input[index]))
            index = other;
    }
};

template <typename T, Op OP>
__global__ void summarise(const T *input, long long n, Summary *summaries)
{
    Summary own;
    FOR_EACH_INDEX (i, n) {
        if constexpr (OP != Op::sum) {
            own.consider<OP>(input, i);
        } else if constexpr (IS_INTEGER<T>) {
            own.integer_sum += input[i];
        } else {
            own.add(double(input[i]));
            own.magnitude += fabs(double(input[i]));
        }
    }
    summaries[blockIdx.x * blockDim.x + threadIdx.x] = own;
}

/* Thread t puts summaries t, t + threads, ... together, in the place of the first. */
template <typename T, Op OP>
__global__ void merge(const T *input, Summary *summaries, long long count)
{
    Summary own;
    FOR_EACH_INDEX (i, count) {
        own.add(summaries[i].high);
        own.low += summaries[i].low;
        own.magnitude += summaries[i].magnitude;
        own.integer_sum += summaries[i].integer_sum;
        own.consider<OP>(input, summaries[i].index);
    }
    summaries[blockIdx.x * blockDim.x + threadIdx.x] = own;
}

/* The highest or the lowest value of the type. */
template <typename T>
__device__ T limit(bool is_highest)
{
    if constexpr (!IS_INTEGER<T>)
        return T(is_highest ? infinity() : -infinity());
    else if constexpr (T(-1) > 0)
        return is_highest ? T(-1) : 0;
    else
        return T((1ULL << (8 * sizeof(T) - 1)) - is_highest);
}

template <typename T, Op OP, typename Result>
__global__ void write_result(const T *input, const Summary *all, Result *result, double *magnitude)
{
    *magnitude = all->magnitude;
    if constexpr (OP == Op::argmin || OP == Op::argmax)
        *result = all->index;
    else if constexpr (OP != Op::sum)
        *result = all->index < 0 ? limit<T>(OP == Op::min) : input[all->index];
    else if constexpr (IS_INTEGER<T>)
        *result = all->integer_sum;
    else /* after an infinity, `low` is NaN */
        *result = isfinite(all->high) ? all->high + all->low : all->high;
}

/*
 * Scattered odd numbers from -63 to 63. They mostly cancel, so partial sums stay far below 2^24 and
 * are exact in any order; and as none is zero, a single dropped element changes the total.
 */
template <typename T>
__global__ void fill_summable(T *out, long long n)
{
    FOR_EACH_INDEX (i, n)
        out[i] = T(2 * int(random_bits(i) >> 58) - 63);
}

/* Numbers from 32 to 95, and at the spot one that is beyond them all. */
template <typename T, bool SEEKS_MAX, Spot SPOT>
__global__ void plant(T *out, long long n)
{
    const long long edge = n < 2 ? 0 : 1LL << (63 - __clzll(n - 1));
    FOR_EACH_INDEX (i, n) {
        const bool is_spot = SPOT == Spot::first        ? i == 0
                             : SPOT == Spot::last       ? i == n - 1
                             : SPOT == Spot::after_edge ? i == edge
                                                        : i == edge - 1 || i == n - 1;
        out[i] = T(is_spot ? (SEEKS_MAX ? 100 : 1) : 32 + int(random_bits(i) >> 58));
    }
}

/* The largest terms that a sum can get; for the other operators, a tie of their worst value. */
template <typename T, bool SEEKS_MAX>
__global__ void fill_limit(T *out, long long n)
{
    FOR_EACH_INDEX (i, n)
        out[i] = limit<T>(!SEEKS_MAX);
}

} // namespace reference
