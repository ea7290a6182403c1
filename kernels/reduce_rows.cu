/*
 * Each row of a matrix reduced to one value. Who takes a row depends on its length:
 *
 *   a few elements  a few lanes, element by element                           reduce_tiny_rows
 *   or some more    the same, from a copy of many rows in shared memory       reduce_staged_rows
 *   up to some KiB  a few lanes or a warp, straight from global memory        reduce_short_rows
 *   any more        a block, or several if the rows would not fill the GPU    reduce_long_rows
 */
#include "columns.cuh"
#include "gather_cluster.cuh"
#include "spans_reference.cuh"
#include "staging.cuh"

struct Rows {
    long long length;
    long long pitch;
};

/* A block's teams take its `count` rows in turn, each by `reduce_row(row, length)`. */
template <typename Op, int BLOCK, int LANES, typename Function>
__device__ void reduce_each(Results results, long long first, int count, int length,
                            Function reduce_row)
{
#pragma unroll 1
    for (int turn = 0; turn < count; turn += BLOCK / LANES) {
        const int row = turn + threadIdx.x / LANES;
        const auto value = reduce_row(row, row < count ? length : 0); /* all lanes must shuffle */
        if (row < count && threadIdx.x % LANES == 0)
            results.store(first + row, Op::result(value));
    }
}

template <typename Op, typename T, typename U, int BLOCK, int LANES, int UNROLL>
__global__ void __launch_bounds__(BLOCK)
    reduce_tiny_rows(Results results, const T *x, const U *y, Rows rows, int block_rows)
{
    const long long first = (long long)blockIdx.x * block_rows;
    const int count = min(results.count - first, (long long)block_rows);
    reduce_each<Op, BLOCK, LANES>(results, first, count, rows.length, [&](int row, int length) {
        const long long at = (first + row) * rows.pitch;
        return reduce_elements<Op, UNROLL, LANES == 1>(Team<LANES>{threadIdx.x % LANES}, x + at,
                                                       y + at, length);
    });
}

template <typename Op, typename T, typename U, int BLOCK, int LANES, int UNROLL>
__global__ void __launch_bounds__(BLOCK)
    reduce_staged_rows(Results results, const T *x, const U *y, Rows rows, int block_rows)
{
    extern __shared__ __align__(16) char room[];
    const long long first = (long long)blockIdx.x * block_rows;
    const int count = min(results.count - first, (long long)block_rows);
    const int pitch = rows.pitch;
    const unsigned elements = (count - 1) * pitch + rows.length;
    const T *const x_copy = stage<BLOCK>(room, x + first * pitch, elements);
    const U *const y_copy =
        stage<BLOCK>(room + (elements * sizeof(T) + 31) / 16 * 16, y + first * pitch, elements);
    wait_for_staging<BLOCK>();

    reduce_each<Op, BLOCK, LANES>(results, first, count, rows.length, [&](int row, int length) {
        return reduce_elements<Op, UNROLL, LANES == 1>(
            Team<LANES>{threadIdx.x % LANES}, x_copy + row * pitch, y_copy + row * pitch, length);
    });
}

template <typename Op, typename T, typename U, int BLOCK, int LANES, int UNROLL>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    reduce_short_rows(Results results, const T *x, const U *y, Rows rows, int block_rows)
{
    const long long first = (long long)blockIdx.x * block_rows;
    const int count = min(results.count - first, (long long)block_rows);
    reduce_each<Op, BLOCK, LANES>(results, first, count, rows.length, [&](int row, int length) {
        const long long at = (first + row) * rows.pitch;
        return reduce_span<Op, UNROLL, LANES>(x + at, y + at, length);
    });
}

/* The grid's first dimension has the blocks of one row, and the other two number the rows. */
template <typename Op, typename T, typename U, int BLOCK, int UNROLL,
          template <typename, int> class Gather>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    reduce_long_rows(Results results, const T *x, const U *y, Rows rows, gather::Slot *scratch,
                     gather::Slot *state)
{
    const long long row = (long long)blockIdx.z * gridDim.y + blockIdx.y;
    if (row >= results.count)
        return;
    Partial<Op> own;
    feed_span<16 / sizeof(T), UNROLL, Cache::normal>(
        own, Team<BLOCK>{threadIdx.x, blockIdx.x, gridDim.x}, rows.length, x + row * rows.pitch,
        y + row * rows.pitch);
    auto value = reduce_block<Op, BLOCK, 0, Finish::shuffle>(own.value);
    if (gridDim.x > 1) {
        Gather<Op, BLOCK> blocks(scratch + row * gridDim.x, state + row * gridDim.x);
        if (!blocks.publish(value))
            return;
        value = reduce_block<Op, BLOCK, 0, Finish::shuffle>(blocks.collect());
    }
    if (threadIdx.x == 0)
        results.store(row, Op::result(value));
}
