/*
 * The reference kernel and test data for reductions of rows, columns and segments. Apart from a
 * user's own expressions, they share no code with the timed kernels. Each result has a row of a
 * block's threads, which makes as many passes as are plainest, in double precision.
 */
#pragma once

#include "custom_operator.cuh"
#include "reduce_reference.cuh"

namespace reference
{

enum class Statistic {
    sum,
    min,
    max,
    argmin,
    argmax,
    min_max,
    variance,
    sample_variance,
    norm,
    logsumexp,
    dot,
    custom,
};

/* The elements of one result. */
struct Span {
    long long first, length, stride;
};

struct Axis {
    long long length, pitch, inner; /* rows have an `inner` of 1 */

    __device__ Span span(long long i) const
    {
        return {i / inner * pitch * inner + i % inner, length, inner};
    }

    __device__ bool suits_block(long long) const
    {
        return true;
    }
};

template <typename Offset>
struct Segments {
    const Offset *offsets;

    __device__ Span span(long long i) const
    {
        return {offsets[i], offsets[i + 1] - offsets[i], 1};
    }

    /* There are two launches: one with many rows of threads, and one for the long segments. */
    __device__ bool suits_block(long long i) const
    {
        return (span(i).length > 4096) == (blockDim.y == 1);
    }
};

/* Combine `term(i)` over the span's elements i. Each thread of the row gets the result. */
template <typename Value, typename Term, typename Combine>
__device__ Value fold(Span span, Value value, Term term, Combine combine)
{
    __shared__ Value values[1024];
    Value *const row = values + threadIdx.y * blockDim.x;
#pragma unroll 4
    for (long long k = threadIdx.x; k < span.length; k += blockDim.x)
        value = combine(value, Value(term(span.first + k * span.stride)));
    row[threadIdx.x] = value;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            row[threadIdx.x] = combine(row[threadIdx.x], row[threadIdx.x + half]);
        __syncthreads();
    }
    value = row[0];
    __syncthreads();
    return value;
}

template <typename Value = double, typename Term>
__device__ Value total(Span span, Term term)
{
    return fold(span, Value(0), term, [](Value a, Value b) { return a + b; });
}

/* Where in `x` the first extreme is, or -1. */
template <typename T>
__device__ long long find_extreme(Span span, const T *x, bool is_max)
{
    return fold(
        span, -1LL, [](long long i) { return i; },
        [&](long long a, long long b) {
            return a < 0 || b < 0            ? max(a, b)
                   : x[a] == x[b]            ? min(a, b)
                   : (x[a] > x[b]) == is_max ? a
                                             : b;
        });
}

template <typename T>
__device__ T extreme(Span span, const T *x, bool is_max)
{
    const long long at = find_extreme(span, x, is_max);
    return at < 0 ? limit<T>(!is_max) : x[at];
}

/* Stores a span's results, each with the size that its error is measured against. */
template <typename Result>
struct Output {
    Result *results;
    double *scales;
    long long count, index;

    template <typename Value>
    __device__ void operator()(int which, Value result, double scale) const
    {
        if (index < count && threadIdx.x == 0) {
            results[which * count + index] = Result(result);
            scales[which * count + index] = scale;
        }
    }
};

template <Statistic S, typename T, typename Result>
__device__ void compute(Span span, const T *x, const T *y, Output<Result> put)
{
    if constexpr ((S == Statistic::sum || S == Statistic::dot) && IS_INTEGER<T>) {
        using Whole = unsigned long long;
        put(0, total<Whole>(span, [&](long long i) { return Whole(x[i]) * (y ? y[i] : 1); }), 0);
    } else if constexpr (S == Statistic::sum || S == Statistic::dot) {
        const auto term = [&](long long i) { return double(x[i]) * (y ? double(y[i]) : 1); };
        put(0, total(span, term), total(span, [&](long long i) { return fabs(term(i)); }));
    } else if constexpr (S == Statistic::min || S == Statistic::max || S == Statistic::min_max) {
        put(0, extreme(span, x, S == Statistic::max), 0);
        if (S == Statistic::min_max)
            put(1, extreme(span, x, true), 0);
    } else if constexpr (S == Statistic::argmin || S == Statistic::argmax) {
        const long long at = find_extreme(span, x, S == Statistic::argmax);
        put(0, at < 0 ? -1 : (at - span.first) / span.stride, 0);
    } else if constexpr (S == Statistic::variance || S == Statistic::sample_variance) {
        const double mean = total(span, [&](long long i) { return double(x[i]); }) / span.length;
        const double variance =
            total(span, [&](long long i) { return (x[i] - mean) * (x[i] - mean); }) /
            (span.length - (S == Statistic::sample_variance));
        put(0, mean, fabs(mean) + sqrt(variance));
        put(1, variance, variance + fabs(mean) * sqrt(variance));
    } else if constexpr (S == Statistic::norm) {
        const double norm = sqrt(total(span, [&](long long i) { return double(x[i]) * x[i]; }));
        put(0, norm, norm);
    } else if constexpr (S == Statistic::logsumexp) {
        const double top = extreme(span, x, true);
        const double shift = isfinite(top) ? top : 0;
        put(0, shift + log(total(span, [&](long long i) { return exp(x[i] - shift); })),
            1 + fabs(shift));
    } else {
        using Op = op::custom<T, Result>;
        const auto combine = [](Result a, Result b) { return Op::combine(a, b); };
        const Result result = fold(
            span, Op::identity(), [&](long long i) { return Op::map(x[i]); }, combine);
        const double terms = total(span, [&](long long i) { return fabs(double(Op::map(x[i]))); });
        put(0, result, 10 * fmax(fabs(double(result)), terms / max(span.length, 1LL)));
    }
}

/* A block's first dimension is a power of two, and it has 1,024 threads. */
template <Statistic S, typename T, typename Result, typename Spans>
__global__ void __launch_bounds__(1024)
    reduce_spans(Result *results, double *scales, long long count, const T *x, const T *y,
                 Spans spans)
{
    for (long long first = blockIdx.x * blockDim.y; first < count;
         first += gridDim.x * blockDim.y) {
        const long long i = first + threadIdx.y;
        const bool is_taken = i < count && spans.suits_block(i);
        if (__syncthreads_or(is_taken))
            compute<S>(is_taken ? spans.span(i) : Span{0, 0, 1}, x, y,
                       Output<Result>{results, scales, count, is_taken ? i : count});
    }
}

/*
 *   mixed      lengths from 0 to twice the mean in the first half, and a heavy tail in the second
 *   one_long   one segment has nearly all elements, and some are in none
 */
enum class Lengths { mixed, one_long };

__device__ inline double random_share(unsigned long long seed)
{
    return (random_bits(seed) >> 11) * 0x1p-53;
}

/* Segments come in groups of 64. Each half of a group gets a random share of it, and so on down. */
__device__ inline double cascade(long long segment)
{
    double start = segment / 64 * 64, size = 64;
    for (int level = 5; level >= 0; level--) {
        const double left = size * random_share((segment >> (level + 1)) * 8 + level);
        const bool is_right = segment >> level & 1;
        start += is_right ? left : 0;
        size = is_right ? size - left : left;
    }
    return start;
}

/* Each segment gets `fewest` elements or more, if there are enough. */
template <typename Offset, Lengths LENGTHS>
__global__ void fill_offsets(Offset *offsets, long long segments, long long n, long long fewest)
{
    const long long spare = max(0LL, n - fewest * segments);
    const long long second_half = segments / 128 * 64;
    FOR_EACH_INDEX (i, segments + 1) {
        const double place = i < second_half ? i + random_share(i) : cascade(i);
        const double share = LENGTHS == Lengths::one_long ? (i <= segments / 2 ? 0.01 : 0.99)
                             : i == segments              ? 1
                                                          : fmin(1.0, place / segments);
        offsets[i] = min(n, i * fewest + (long long)(share * spare));
    }
}

} // namespace reference
