/* One thread reduces a few columns by itself: items that lie a fixed stride apart. */
#pragma once

#include "partial.cuh"

/* A partial result of items that are numbered from 0, and arrive in that order. */
template <typename Op>
struct InOrder : Partial<Op> {
    /* The result, given that the items' true indexes are `first`, `first + stride`, ... */
    __device__ typename Op::Value finish(long long, long long) const
    {
        return this->value;
    }
};

/* A later item never wins a tie, so no indexes are compared, and 32 bits hold one. */
template <typename T, bool IS_MAX>
struct InOrder<op::ArgExtreme<T, IS_MAX>> {
    using Op = op::ArgExtreme<T, IS_MAX>;
    static constexpr unsigned NONE = ~0U;
    typename Op::Key key = Op::identity().key;
    unsigned index = NONE;

    template <int SIZE>
    __device__ void take(unsigned at, const T (&items)[SIZE], const Absent (&)[SIZE])
    {
        index = min(index, at); /* the first item counts even if it equals the identity */
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            const bool keeps = Op::is_no_worse(key, items[i]);
            index = keeps ? index : at + i;
            key = keeps ? key : typename Op::Key(items[i]);
        }
    }

    __device__ typename Op::Value finish(long long first, long long stride) const
    {
        return {index == NONE ? Op::identity().index : first + index * stride, key};
    }
};

/* ROWS rows of SIZE columns, which lie SPACING apart. Adjacent columns are loaded as a vector. */
template <typename T, int ROWS, int SIZE, int SPACING>
struct Batch {
    Items<T, ROWS> columns[SIZE] = {};

    template <typename Stride>
    __device__ void load(const T *first, Stride stride, int width)
    {
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            if (i == 0 || i < width)
                columns[i] = load_items<ROWS>(first + i * SPACING, stride);
    }

    __device__ Items<T, ROWS> column(int i) const
    {
        return columns[i];
    }
};

template <typename T, int ROWS, int SIZE>
struct Batch<T, ROWS, SIZE, 1> {
    Vector<T, SIZE> rows[ROWS];

    template <typename Stride>
    __device__ void load(const T *first, Stride stride, int)
    {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            rows[row].load(first + row * stride);
    }

    __device__ Items<T, ROWS> column(int i) const
    {
        Items<T, ROWS> column;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            column.items[row] = rows[row].unpack().items[i];
        return column;
    }
};

/* Only the first `width` columns need exist, unless they are loaded as a vector. */
template <typename Op, typename T, typename U, typename Stride, int SIZE = 1, int SPACING = 0>
struct Columns {
    const T *x;
    const U *y;
    Stride stride;
    int width = SIZE;
    InOrder<Op> partials[SIZE];

    /* Take the first `count` rows, with up to UNROLL in flight. */
    template <int UNROLL, bool IS_COUNT_UNIFORM>
    __device__ void take(unsigned count)
    {
        static_assert(UNROLL > 1, "the rest is loaded into an array");
        unsigned at = 0;
#pragma unroll 1
        for (; at + UNROLL <= count; at += UNROLL)
            take_batch(at, load<UNROLL>(at));
        if (at == count)
            return;
        if constexpr (IS_COUNT_UNIFORM)
            take_as_batch<UNROLL - 1>(at, count - at);
        else
            take_singly<UNROLL - 1>(at, count - at);
    }

  private:
    template <int ROWS>
    struct Batches {
        Batch<T, ROWS, SIZE, SPACING> x;
        Batch<U, ROWS, SIZE, SPACING> y;
    };

    template <int ROWS>
    __device__ Batches<ROWS> load(unsigned at, int row = 0) const
    {
        Batches<ROWS> batches;
        batches.x.load(x + Stride(at) * stride + row * stride, stride, width);
        batches.y.load(y + Stride(at) * stride + row * stride, stride, width);
        return batches;
    }

    template <int ROWS>
    __device__ void take_batch(unsigned at, const Batches<ROWS> &batches)
    {
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            partials[i].take(at, batches.x.column(i).items, batches.y.column(i).items);
    }

    /* An operator is quicker over a batch, but each count has a branch of its own. */
    template <int MOST>
    __device__ void take_as_batch(unsigned at, unsigned count)
    {
        if (count == MOST)
            take_batch(at, load<MOST>(at));
        else if constexpr (MOST > 1)
            take_as_batch<MOST - 1>(at, count);
    }

    /* All these rows are loaded before any is used, so that they wait for memory only once. */
    template <int MOST>
    __device__ void take_singly(unsigned at, unsigned count)
    {
        Batches<1> rows[MOST];
#pragma unroll
        for (int k = 0; k < MOST; k++)
            if (k < count)
                rows[k] = load<1>(at, k);
#pragma unroll
        for (int k = 0; k < MOST; k++)
            if (k < count)
                take_batch(at + k, rows[k]);
    }
};

/* As reduce_span(), but by single elements. That suits a very short span, or shared memory. */
template <typename Op, int UNROLL, bool IS_COUNT_UNIFORM, int LANES, typename T, typename U>
__device__ typename Op::Value reduce_elements(Team<LANES> team, const T *x, const U *y, int length)
{
    Columns<Op, T, U, int> own = {x + team.lane, y + team.lane, LANES};
    own.template take<UNROLL, IS_COUNT_UNIFORM>((length + LANES - 1 - team.lane) / LANES);
    return reduce_lanes<Op, LANES>(own.partials[0].finish(team.lane, LANES));
}
