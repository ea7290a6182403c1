/*
 * What a reduction computes. Each operator has:
 *
 *   Value                     a partial result
 *   identity()                the partial result of no elements
 *   accumulate(v, items, i)   v combined with a vector of elements, the first of them at index i
 *   combine(a, b)             two partial results combined; it is commutative
 *   result(v)                 what the caller gets
 *   combine_warp(v)           if COMBINES_WARPS: a warp's partial results, faster than by shuffles
 */
#pragma once

#include "extremes.cuh"
#include "warp_extremes.cuh"

namespace op
{

/* The types that elements are compared and summed in. Those not named here are floats. */
template <typename T>
struct Number {
    using Compared = float;
    using Summed = float;
    __device__ static float lowest()
    {
        return -infinity();
    }
    __device__ static float highest()
    {
        return infinity();
    }
};

template <>
struct Number<double> : Number<float> {
    using Compared = double;
    using Summed = double;
};

template <>
struct Number<unsigned char> {
    using Compared = int;
    using Summed = unsigned long long;
    __device__ static int lowest()
    {
        return 0;
    }
    __device__ static int highest()
    {
        return 255;
    }
};

template <>
struct Number<int> {
    using Compared = int;
    using Summed = long long;
    __device__ static int lowest()
    {
        return -highest() - 1;
    }
    __device__ static int highest()
    {
        return 0x7FFFFFFF;
    }
};

template <>
struct Number<long long> {
    using Compared = long long;
    using Summed = unsigned long long; /* so that it wraps */
    __device__ static long long lowest()
    {
        return -highest() - 1;
    }
    __device__ static long long highest()
    {
        return 0x7FFFFFFFFFFFFFFF;
    }
};

/* A vector is summed on its own first: that rounds less, and shortens the dependency chain. */
template <typename Sum, typename T, int SIZE>
__device__ Sum sum_of(const T (&items)[SIZE])
{
    Sum sum = Sum(items[0]);
#pragma unroll
    for (int i = 1; i < SIZE; i++)
        sum += Sum(items[i]);
    return sum;
}

/* Bytes go four at a time, as a dot product with ones. */
template <typename Sum>
__device__ Sum sum_of(const unsigned char (&items)[16])
{
    unsigned words[4];
    unsigned sum = 0;
    memcpy(words, items, sizeof words);
#pragma unroll
    for (const unsigned word : words)
        sum = __dp4a(word, 0x01010101U, sum);
    return sum;
}

template <typename T>
struct sum {
    using Value = typename Number<T>::Summed;
    using Result = Value;
    static constexpr bool COMBINES_WARPS = false;

    __device__ static Value identity()
    {
        return 0;
    }
    __device__ static Value combine(Value a, Value b)
    {
        return a + b;
    }
    __device__ static Result result(Value value)
    {
        return value;
    }

    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE], long long)
    {
        return value + sum_of<Value>(items);
    }
};

template <typename T, bool IS_MAX>
struct Extreme {
    using Value = typename Number<T>::Compared;
    using Result = T;
    static constexpr bool COMBINES_WARPS = HAS_EXTREME_IN_WARP;

    __device__ static Value identity()
    {
        return IS_MAX ? Number<T>::lowest() : Number<T>::highest();
    }
    __device__ static Value combine(Value a, Value b)
    {
        return extreme_of_two<IS_MAX>(a, b);
    }
    __device__ static Value combine_warp(Value value)
    {
        return extreme_in_warp<IS_MAX>(value);
    }
    __device__ static Result result(Value value)
    {
        return T(value);
    }

    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE], long long)
    {
        return combine(value, extreme_of<IS_MAX, Value>(items));
    }
};

/* The index of the extreme. The lowest wins a tie; no elements give -1, the highest of all. */
template <typename T, bool IS_MAX>
struct ArgExtreme {
    using Plain = Extreme<T, IS_MAX>;
    using Key = typename Plain::Value;
    using Result = long long;
    static constexpr bool COMBINES_WARPS = HAS_EXTREME_IN_WARP;

#pragma pack(push, 4) /* padding would be shuffled too */
    struct Value {
        unsigned long long index;
        Key key;
    };
#pragma pack(pop)

    __device__ static Value identity()
    {
        return {~0ULL, Plain::identity()};
    }
    __device__ static Value combine(Value a, Value b)
    {
        const bool keeps = precedes(a, b);
        return {keeps ? a.index : b.index, keeps ? a.key : b.key};
    }
    __device__ static Value combine_warp(Value value)
    {
        const Key key = Plain::combine_warp(value.key);
        return {extreme_in_warp<false>(is_no_worse(value.key, key) ? value.index : ~0ULL), key};
    }
    __device__ static Result result(Value value)
    {
        return value.index;
    }

    /* Bitwise, since a branch between two shuffles costs more than these comparisons. */
    __device__ static bool is_no_worse(Key a, Key b)
    {
        return (IS_MAX ? a >= b : a <= b) | (a != a);
    }

    __device__ static bool precedes(Value a, Value b)
    {
        return is_no_worse(a.key, b.key) & (!is_no_worse(b.key, a.key) | (a.index < b.index));
    }

    /* Few vectors hold a new extreme, so only those are searched for its index. */
    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE],
                                       unsigned long long index)
    {
        const Key key = extreme_of<IS_MAX, Key>(items);
        if (!precedes({index, key}, value))
            return value;
        unsigned first = SIZE - 1;
#pragma unroll
        for (int i = SIZE - 2; i >= 0; i--)
            first = is_no_worse(Key(items[i]), key) ? i : first;
        return {index + first, key};
    }
};

template <typename T>
using min = Extreme<T, false>;
template <typename T>
using max = Extreme<T, true>;
template <typename T>
using argmin = ArgExtreme<T, false>;
template <typename T>
using argmax = ArgExtreme<T, true>;

} // namespace op
