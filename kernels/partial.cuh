/* What the kernels with many results share: a thread's partial result, a team's, and storing it. */
#pragma once

#include "block_reduce.cuh"
#include "custom_operator.cuh"
#include "span.cuh"
#include "statistics.cuh"

/* The sink of span.cuh. The second array is absent, except in a dot product. */
template <typename Op>
struct Partial {
    typename Op::Value value = Op::identity();

    template <typename T, typename U, int SIZE>
    __device__ void take(long long index, const T (&x)[SIZE], const U (&y)[SIZE])
    {
        if constexpr (IS_ABSENT<U>)
            value = Op::accumulate(value, x, index);
        else
            value = Op::accumulate(value, x, y);
    }
};

template <typename Op>
struct WithinLanes : Op {
    static constexpr bool COMBINES_WARPS = false; /* that would mix the warp's teams */
};

/* The first of each LANES lanes gets their result. The whole warp must call this. */
template <typename Op, int LANES, typename Value>
__device__ Value reduce_lanes(Value value)
{
    if constexpr (LANES == WARP_SIZE)
        return reduce_warp<Op, LANES>(value);
    else
        return reduce_warp<WithinLanes<Op>, LANES>(value);
}

/* A span's result, likewise. Short spans have many results, so the input yields L2 to those. */
template <typename Op, int UNROLL, int LANES, typename T, typename U>
__device__ typename Op::Value reduce_span(const T *x, const U *y, long long length)
{
    Partial<Op> own;
    feed_span<16 / sizeof(T), UNROLL, Cache::streaming>(own, Team<LANES>{threadIdx.x % LANES},
                                                        length, x, y);
    return reduce_lanes<Op, LANES>(own.value);
}

/* An array of `count` results. An operator that gives two has a second array after that. */
struct Results {
    void *elements;
    long long count;

    template <typename Result>
    __device__ void store(long long i, Result result) const
    {
        static_cast<Result *>(elements)[i] = result;
    }

    template <typename T>
    __device__ void store(long long i, op::Two<T> result) const
    {
        store(i, result.first);
        store(count + i, result.second);
    }
};
