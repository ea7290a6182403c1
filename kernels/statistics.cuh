/* More operators, of the form that operators.cuh describes. */
#pragma once

#include "operators.cuh"

namespace op
{

/* Two results of one reduction. */
template <typename T>
struct Two {
    T first, second;
};

template <typename T>
struct min_max {
    using Value = Two<typename min<T>::Value>;
    using Result = Two<T>;
    static constexpr bool COMBINES_WARPS = false;

    __device__ static Value identity()
    {
        return {min<T>::identity(), max<T>::identity()};
    }
    __device__ static Value combine(Value a, Value b)
    {
        return {min<T>::combine(a.first, b.first), max<T>::combine(a.second, b.second)};
    }
    __device__ static Result result(Value value)
    {
        return {T(value.first), T(value.second)};
    }

    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE], long long index)
    {
        return {min<T>::accumulate(value.first, items, index),
                max<T>::accumulate(value.second, items, index)};
    }
};

/* It takes the items of a second array in place of an index. */
template <typename T>
struct dot : sum<T> {
    using Value = typename sum<T>::Value;

    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&x)[SIZE], const T (&y)[SIZE])
    {
        Value products = Value(x[0]) * Value(y[0]);
#pragma unroll
        for (int i = 1; i < SIZE; i++)
            products += Value(x[i]) * Value(y[i]);
        return value + products;
    }
};

template <typename T>
struct norm : sum<T> {
    using Value = typename sum<T>::Value;

    __device__ static Value result(Value value)
    {
        return sqrt(value);
    }

    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE], long long)
    {
        return dot<T>::accumulate(value, items, items);
    }
};

/* The special function unit does these for floats, to about two units in the last place. */

__device__ inline float quick_ratio(float a, float b)
{
    return __fdividef(a, b);
}

__device__ inline double quick_ratio(double a, double b)
{
    return a / b;
}

__device__ inline float quick_exp(float x)
{
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.442695041F));
    return x;
}

__device__ inline double quick_exp(double x)
{
    return exp(x);
}

__device__ inline float quick_log(float x)
{
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x * 0.6931471806F;
}

__device__ inline double quick_log(double x)
{
    return log(x);
}

/*
 * The mean and the variance, by the pairwise update of Chan, Golub and LeVeque. It adds squared
 * distances from the mean, so unlike a sum of squares it survives a mean that is large.
 */
template <typename T, int CORRECTION>
struct Moments {
    using Real = typename Number<T>::Summed;
    using Result = Two<Real>;
    static constexpr bool COMBINES_WARPS = false;

    struct Value {
        Real count, mean, squares;
    };

    __device__ static Value identity()
    {
        return {0, 0, 0};
    }
    __device__ static Value combine(Value a, Value b)
    {
        const Real count = a.count + b.count;
        const Real distance = b.mean - a.mean;
        const Real shift = a.count == 0 ? distance : distance * quick_ratio(b.count, count);
        return {count, a.mean + shift, a.squares + b.squares + a.count * shift * distance};
    }
    __device__ static Result result(Value value)
    {
        const Real nan = infinity() - infinity();
        return {value.count > 0 ? value.mean : nan,
                value.count > CORRECTION ? quick_ratio(value.squares, value.count - CORRECTION)
                                         : nan};
    }

    /* A vector's first item is near enough to its mean to measure the others from. */
    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE], long long)
    {
        const Real first = Real(items[0]);
        Real total = 0;
        Real squares = 0;
#pragma unroll
        for (int i = 1; i < SIZE; i++) {
            const Real distance = Real(items[i]) - first;
            total += distance;
            squares += distance * distance;
        }
        return combine(value, {SIZE, first + total / SIZE, squares - total * (total / SIZE)});
    }
};

template <typename T>
using variance = Moments<T, 0>;
template <typename T>
using sample_variance = Moments<T, 1>;

/*
 * In one pass, as in an online softmax: `total` sums exp(x - top), and is rescaled when `top`
 * rises. `top` is kept finite, so that infinities need no test.
 */
template <typename T>
struct logsumexp {
    using Real = typename Number<T>::Summed;
    using Result = Real;
    static constexpr bool COMBINES_WARPS = false;
    static constexpr Real LARGEST = sizeof(Real) == 4 ? 0x1.FFFFFEp127 : 0x1.FFFFFFFFFFFFFp1023;

    struct Value {
        Real top, total;
    };

    __device__ static Value identity()
    {
        return {-LARGEST, 0};
    }
    __device__ static Value combine(Value a, Value b)
    {
        const Real factor = quick_exp(-fabs(a.top - b.top));
        return a.top > b.top ? Value{a.top, a.total + b.total * factor}
                             : Value{b.top, b.total + a.total * factor};
    }
    __device__ static Result result(Value value)
    {
        return value.top + quick_log(value.total);
    }

    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE], long long)
    {
        const Real top = fmax(value.top, fmin(extreme_of<true, Real>(items), LARGEST));
        Real total = quick_exp(Real(items[0]) - top);
#pragma unroll
        for (int i = 1; i < SIZE; i++)
            total += quick_exp(Real(items[i]) - top);
        return {top, value.total * quick_exp(value.top - top) + total};
    }
};

} // namespace op
