/*
 * A user's operator. The macro OPERATOR spells it as `custom(MAP, COMBINE, IDENTITY)`, with three
 * expressions: of an element `x`, of two partial results `a` and `b`, and of nothing. The macro
 * OPERATOR_RESULT is the type of those results.
 */
#pragma once

#include "operators.cuh"

#define custom(MAP, COMBINE, IDENTITY)                                                             \
    template <typename Value>                                                                      \
    struct Expressions {                                                                           \
        template <typename X>                                                                      \
        __device__ static Value map(X x)                                                           \
        {                                                                                          \
            return MAP;                                                                            \
        }                                                                                          \
        __device__ static Value combine(Value a, Value b)                                          \
        {                                                                                          \
            return COMBINE;                                                                        \
        }                                                                                          \
        __device__ static Value identity()                                                         \
        {                                                                                          \
            return IDENTITY;                                                                       \
        }                                                                                          \
    };

#ifndef INFINITY
#define INFINITY infinity()
#endif

/* Outside `op`, whose names would hide CUDA's own min() and max(). */
template <typename Value>
struct Expressions;
OPERATOR
#undef custom

namespace op
{

template <typename T, typename V = OPERATOR_RESULT>
struct custom : Expressions<V> {
    using Value = V;
    using Result = V;
    static constexpr bool COMBINES_WARPS = false;

    __device__ static Value map(T element)
    {
        return Expressions<V>::map(typename Number<T>::Compared(element));
    }
    __device__ static Result result(Value value)
    {
        return value;
    }

    template <int SIZE>
    __device__ static Value accumulate(Value value, const T (&items)[SIZE], long long)
    {
        Value own = map(items[0]);
#pragma unroll
        for (int i = 1; i < SIZE; i++)
            own = custom::combine(own, map(items[i]));
        return custom::combine(value, own);
    }
};

} // namespace op
