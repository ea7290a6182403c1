/*
 * An array of shape (outer, length, inner) reduced along its middle axis: each column of `outer`
 * matrices to one value.
 *
 * A block moves a tile down a matrix, and has a partial result for each place in the tile, its
 * slot. A narrow matrix gets a tile of many whole rows, so loads stay coalesced however few the
 * columns. At the end the block folds the tile's rows together. If there are too few tiles to fill
 * the GPU, several blocks take turns at each, and the last to finish combines their results.
 */
#include "partial.cuh"
#include "spans_reference.cuh"
#include "stored.cuh"

struct Matrices {
    long long length;
    long long inner;
};

struct Tiling {
    long long steps; /* the tiles that fit down a matrix; a partial one may follow */
    unsigned across; /* the tiles across it */
    unsigned width;  /* if this is not `inner`, it is ACROSS * SIZE */
    unsigned height;
};

/* A thread's slots, SPACING apart. Adjacent ones can be loaded as a vector. */
template <typename Op, int SIZE, int SPACING>
struct Slots {
    Partial<Op> partials[SIZE];

    /* For each slot, its element in each of STEPS tiles. Only the first `live` slots are in use. */
    template <int STEPS, typename T>
    __device__ static Items<Items<T, STEPS>, SIZE> load(const T *first, long long stride, int live)
    {
        Items<Items<T, STEPS>, SIZE> columns = {};
        if (SPACING == 1 && (STEPS > 1 || live == SIZE)) {
            Vector<T, SIZE> rows[STEPS];
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                rows[step].load(first + step * stride);
#pragma unroll
            for (int i = 0; i < STEPS * SIZE; i++)
                columns.items[i % SIZE].items[i / SIZE] = rows[i / SIZE].unpack().items[i % SIZE];
            return columns;
        }
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            if (i < live)
                columns.items[i] = load_items<STEPS>(first + i * SPACING, stride);
        return columns;
    }

    /* Take `count` tiles, `stride` elements apart, from the one that the thread numbers `at`. */
    template <int STEPS, typename T, typename U>
    __device__ void feed(unsigned at, unsigned count, const T *x, const U *y, long long stride,
                         int live)
    {
#pragma unroll 1
        for (; at + STEPS <= count; at += STEPS) {
            const auto xs = load<STEPS>(x + at * stride, stride, live);
            const auto ys = load<STEPS>(y + at * stride, stride, live);
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                if (STEPS > 1 || i < live) /* the partial tile leaves some slots as they are */
                    partials[i].take(at, xs.items[i].items, ys.items[i].items);
        }
        if constexpr (STEPS > 1)
            feed<STEPS / 2>(at, count, x, y, stride, live);
    }
};

/* Fill the block's slots in shared memory. `x` and `y` point at the top left of its columns. */
template <typename Op, int SIZE, int SPACING, int UNROLL, typename T, typename U>
__device__ void reduce_tiles(Stored<typename Op::Value> *values, const T *x, const U *y,
                             Matrices matrices, Tiling tiling, unsigned columns)
{
    const unsigned slot = threadIdx.x / SPACING * (SPACING * SIZE) + threadIdx.x % SPACING;
    const unsigned column = slot % tiling.width;
    const auto live_slots = [&](unsigned rows) {
        const int below = rows * tiling.width - slot;
        const int ahead =
            tiling.width == matrices.inner ? below : min(below, int(columns - column));
        return min(SIZE, (ahead + SPACING - 1) / SPACING);
    };

    const unsigned part = blockIdx.y, parts = gridDim.y;
    const long long offset =
        ((long long)part * tiling.height + slot / tiling.width) * matrices.inner + column;
    const long long stride = (long long)parts * tiling.height * matrices.inner;
    const unsigned count = (tiling.steps + parts - 1 - part) / parts;
    Slots<Op, SIZE, SPACING> own;
    if (const int live = live_slots(tiling.height); live > 0)
        own.template feed<UNROLL>(0, count, x + offset, y + offset, stride, live);
    const int live = live_slots(matrices.length - tiling.steps * tiling.height);
    if (live > 0 && (long long)count * parts + part == tiling.steps)
        own.template feed<1>(count, count + 1, x + offset, y + offset, stride, live);

#pragma unroll
    for (int i = 0; i < SIZE; i++) {
        const unsigned at = slot + i * SPACING;
        values[at] = renumber<Op>(own.partials[i].value, part * tiling.height + at / tiling.width,
                                  parts * tiling.height);
    }
}

/* Leave each column's result in the first row of slots. */
template <typename Op, int BLOCK>
__device__ void fold_rows(Stored<typename Op::Value> *values, unsigned width, unsigned height)
{
    __syncthreads();
    for (; height > 1; height -= height / 2) {
        const unsigned distance = (height - height / 2) * width;
        for (unsigned i = threadIdx.x; i < height / 2 * width; i += BLOCK)
            values[i] = Op::combine(values[i], values[i + distance]);
        __syncthreads();
    }
}

/* True throughout the last block to call it, which then sees what the others wrote before. */
__device__ inline bool is_last_to_arrive(unsigned *ticket, unsigned blocks)
{
    bool is_last = false;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc(ticket, blocks - 1) == blocks - 1; /* which leaves it at zero */
        __threadfence();
    }
    return __syncthreads_or(is_last);
}

/* The blocks' results are a matrix too, with a row for each. The same tile moves down that. */
template <typename Op, int BLOCK, int SIZE, typename Value>
__device__ void combine_parts(Stored<Value> *values, const Stored<Value> *partials, unsigned count,
                              unsigned tile)
{
    Partial<Op> own[SIZE];
#pragma unroll 4
    for (unsigned at = 0; at < count; at += tile)
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            if (const unsigned slot = i * BLOCK + threadIdx.x; slot < min(tile, count - at))
                own[i].value = Op::combine(own[i].value, partials[at + slot]);
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        values[i * BLOCK + threadIdx.x] = own[i].value;
}

/* ACROSS threads span a tile, with SIZE columns each. The grid is (tiles, blocks for each). */
template <typename Op, typename T, typename U, int BLOCK, int ACROSS, int SIZE, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 512 / BLOCK)
    reduce_columns(Results results, const T *x, const U *y, Matrices matrices, Tiling tiling,
                   Stored<typename Op::Value> *partials, unsigned *tickets)
{
    __shared__ Stored<typename Op::Value> values[BLOCK * SIZE];
    const long long matrix = blockIdx.x / tiling.across;
    const long long left = (long long)(blockIdx.x % tiling.across) * tiling.width;
    const unsigned width = tiling.width, parts = gridDim.y;
    const unsigned columns = min(matrices.inner - left, (long long)width);
    x += matrix * matrices.length * matrices.inner + left;
    y += matrix * matrices.length * matrices.inner + left;

    const unsigned period = width == matrices.inner ? tiling.height * width : matrices.inner;
    if (SIZE == 1 ||
        (period % SIZE == 0 && Vector<T, SIZE>::is_aligned(x) && Vector<U, SIZE>::is_aligned(y)))
        reduce_tiles<Op, SIZE, 1, UNROLL>(values, x, y, matrices, tiling, columns);
    else
        reduce_tiles<Op, SIZE, ACROSS, UNROLL>(values, x, y, matrices, tiling, columns);
    fold_rows<Op, BLOCK>(values, width, tiling.height);

    if (parts > 1) {
        partials += (long long)blockIdx.x * parts * width;
        for (unsigned i = threadIdx.x; i < width; i += BLOCK)
            partials[blockIdx.y * width + i] = values[i];
        if (!is_last_to_arrive(tickets + blockIdx.x, parts))
            return;
        combine_parts<Op, BLOCK, SIZE>(values, partials, parts * width, tiling.height * width);
        fold_rows<Op, BLOCK>(values, width, min(parts, tiling.height));
    }
    for (unsigned i = threadIdx.x; i < columns; i += BLOCK)
        results.store(matrix * matrices.inner + left + i, Op::result(values[i]));
}

/* For short columns, or many small matrices: a thread for each result. */
template <typename Op, typename T, typename U, int BLOCK, int UNROLL>
__global__ void __launch_bounds__(BLOCK)
    reduce_short_columns(Results results, const T *x, const U *y, Matrices matrices)
{
    const long long result = (long long)blockIdx.x * BLOCK + threadIdx.x;
    if (result >= results.count)
        return;
    const long long top = result + result / matrices.inner * (matrices.length - 1) * matrices.inner;
    Partial<Op> own;
    feed_strided<UNROLL>(own, matrices.length, matrices.inner, x + top, y + top);
    results.store(result, Op::result(own.value));
}
