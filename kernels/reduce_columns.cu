/*
 * An array of shape (outer, length, inner) reduced along its middle axis: each column of `outer`
 * matrices to one value.
 *
 * A block moves a tile down a matrix, and has a partial result for each place in the tile, its
 * slot. A narrow matrix gets a tile of many whole rows, so loads stay coalesced however few the
 * columns. At the end the block folds the tile's rows together. If there are too few tiles to fill
 * the GPU, several blocks take turns at each. They combine their results as a cluster, or leave
 * that to a second kernel.
 */
#include "cluster.cuh"
#include "columns.cuh"
#include "spans_reference.cuh"
#include "stored.cuh"
#include "waiting.cuh"

struct Matrices {
    long long length;
    long long inner;
};

struct Tiling {
    unsigned across; /* the tiles across a matrix */
    unsigned width;  /* if this is not `inner`, it is ACROSS * SIZE */
    unsigned height;
    unsigned rounds;    /* in which every block has a whole tile */
    unsigned last_rows; /* that are left after those */
};

/* Fill the block's slots in shared memory. `x` and `y` point at the top left of its columns. */
template <typename Op, int SIZE, int SPACING, int UNROLL, typename T, typename U>
__device__ void reduce_tiles(Stored<typename Op::Value> *values, const T *x, const U *y,
                             long long inner, Tiling tiling, unsigned columns)
{
    const unsigned slot = threadIdx.x / SPACING * (SPACING * SIZE) + threadIdx.x % SPACING;
    const unsigned top = blockIdx.y * tiling.height, period = gridDim.y * tiling.height;
    const unsigned column = slot % tiling.width;
    const auto live_slots = [&](int rows) {
        const int below = rows * tiling.width - slot;
        const int ahead = tiling.width == inner ? below : min(below, int(columns - column));
        return max(0, min(SIZE, (ahead + SPACING - 1) / SPACING));
    };
    const int live = live_slots(tiling.height);
    const int last_live = live_slots(min(int(tiling.last_rows - top), int(tiling.height)));

    const long long first = (top + slot / tiling.width) * inner + column;
    Columns<Op, T, U, long long, SIZE, SPACING> own = {x + first, y + first, period * inner, live};
    if (live > 0)
        own.template take<UNROLL, false>(tiling.rounds + (last_live == live));

    /* The matrix may end among one thread's slots. */
    if (SIZE > 1 && last_live > 0 && last_live < live) {
        const long long last = tiling.rounds * own.stride;
#pragma unroll
        for (int i = 0; i < SIZE - 1; i++)
            if (const long long at = last + i * SPACING; i < last_live)
                own.partials[i].take(tiling.rounds, load_items<1>(own.x + at, 0).items,
                                     load_items<1>(own.y + at, 0).items);
    }
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
        const unsigned at = slot + i * SPACING;
        values[at] = own.partials[i].finish(top + at / tiling.width, period);
    }
}

/* Leave each column's result in the first row. Four rows become one between two barriers. */
template <typename Op>
__device__ void fold_rows(Stored<typename Op::Value> *values, unsigned width, unsigned height)
{
    __syncthreads();
    while (height > 1) {
        const unsigned count = height * width;
        height = (height + 3) / 4;
        const unsigned kept = height * width;
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < kept; i += blockDim.x) {
            const auto row = [&](unsigned k) -> typename Op::Value {
                return i + k * kept < count ? values[i + k * kept] : Op::identity();
            };
            values[i] = Op::combine(Op::combine(values[i], row(1)), Op::combine(row(2), row(3)));
        }
        __syncthreads();
    }
}

/* The cluster's blocks share the columns out, and read each other's first row. */
template <typename Op>
__device__ void combine_in_cluster(Results results, long long first,
                                   const Stored<typename Op::Value> *values, unsigned columns)
{
    synchronise_cluster();
#pragma unroll 1
    for (unsigned i = blockIdx.y * blockDim.x + threadIdx.x; i < columns;
         i += gridDim.y * blockDim.x) {
        auto value = Op::identity();
#pragma unroll 4
        for (unsigned rank = 0; rank < gridDim.y; rank++)
            value = Op::combine(value, in_cluster_block(values, rank)[i]);
        results.store(first + i, Op::result(value));
    }
    leave_cluster();
}

/*
 * ACROSS threads span a tile, with SIZE columns each. The grid is (tiles, blocks for each). Several
 * blocks of a tile are a cluster, or else each fills a row of `partials` for combine_parts().
 */
template <typename Op, typename T, typename U, int BLOCK, int ACROSS, int SIZE, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 512 / BLOCK)
    reduce_columns(Results results, const T *x, const U *y, Matrices matrices, Tiling tiling,
                   Stored<typename Op::Value> *partials, int is_cluster)
{
    __shared__ __align__(16) Stored<typename Op::Value> values[BLOCK * SIZE];
    pdl_trigger();
    const long long matrix = blockIdx.x / tiling.across, inner = matrices.inner;
    const long long left = (long long)(blockIdx.x % tiling.across) * tiling.width;
    const unsigned columns = min(inner - left, (long long)tiling.width);
    x += matrix * matrices.length * inner + left;
    y += matrix * matrices.length * inner + left;

    const unsigned period = tiling.width == inner ? tiling.height * tiling.width : inner;
    if (SIZE == 1 ||
        (period % SIZE == 0 && Vector<T, SIZE>::is_aligned(x) && Vector<U, SIZE>::is_aligned(y)))
        reduce_tiles<Op, SIZE, 1, UNROLL>(values, x, y, inner, tiling, columns);
    else
        reduce_tiles<Op, SIZE, ACROSS, UNROLL>(values, x, y, inner, tiling, columns);
    fold_rows<Op>(values, tiling.width, tiling.height);

    const long long first = matrix * inner + left;
    if (is_cluster)
        return combine_in_cluster<Op>(results, first, values, columns);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < columns; i += BLOCK)
        if (gridDim.y > 1)
            partials[blockIdx.y * results.count + first + i] = values[i];
        else
            results.store(first + i, Op::result(values[i]));
}

/* `partials` is a matrix too, with `parts` rows. A block takes `width` of its columns. */
template <typename Op, int BLOCK>
__global__ void __launch_bounds__(BLOCK)
    combine_parts(Results results, const Stored<typename Op::Value> *partials, unsigned parts,
                  unsigned width)
{
    __shared__ Stored<typename Op::Value> values[BLOCK];
    const unsigned height = BLOCK / width;
    const long long column = (long long)blockIdx.x * width + threadIdx.x % width;
    auto value = Op::identity();
    pdl_wait();
    if (column < results.count)
#pragma unroll 4
        for (unsigned part = threadIdx.x / width; part < parts; part += height)
            value = Op::combine(value, partials[part * results.count + column]);
    values[threadIdx.x] = value;
    fold_rows<Op>(values, width, height);
    if (threadIdx.x < width && column < results.count)
        results.store(column, Op::result(values[threadIdx.x]));
}

/* For short columns, or many small matrices: a thread for each result. */
template <typename Op, typename T, typename U, int BLOCK, int UNROLL>
__global__ void __launch_bounds__(BLOCK)
    reduce_short_columns(Results results, const T *x, const U *y, Matrices matrices)
{
    const long long result = (long long)blockIdx.x * BLOCK + threadIdx.x, inner = matrices.inner;
    if (result >= results.count)
        return;
    const long long matrix = result < inner ? 0 : result / inner; /* the division is slow */
    const long long top = result + matrix * (matrices.length - 1) * inner;
    Columns<Op, T, U, long long> own = {x + top, y + top, inner};
    own.template take<UNROLL, true>(matrices.length);
    results.store(result, Op::result(own.partials[0].finish(0, 1)));
}
