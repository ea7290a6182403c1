// Filter an image with a square of weights, taking the pixels beyond its edges as zero.
//
// A block stages its tile, with a halo, in shared memory. Each thread then keeps a column of ROWS
// sums in registers, so that a pixel that it reads once serves several of them. All threads want
// the same weight at the same time, which is what constant memory is good at.
constexpr int MAX_RADIUS = 7;

__constant__ float filter[(2 * MAX_RADIUS + 1) * (2 * MAX_RADIUS + 1)];

template <int RADIUS, int BLOCK_X, int BLOCK_Y, int COLUMNS, int ROWS>
__global__ void __launch_bounds__(BLOCK_X *BLOCK_Y)
    convolve(int height, int width, const float *__restrict__ image, float *__restrict__ result)
{
    static_assert(RADIUS <= MAX_RADIUS, "the filter is too large");
    constexpr int SIDE = 2 * RADIUS + 1;
    constexpr int TILE_HEIGHT = BLOCK_Y * ROWS + 2 * RADIUS;
    constexpr int TILE_WIDTH = BLOCK_X * COLUMNS + 2 * RADIUS;
    __shared__ float tile[TILE_HEIGHT][TILE_WIDTH];
    const int top = blockIdx.y * BLOCK_Y * ROWS;
    const int left = blockIdx.x * BLOCK_X * COLUMNS;

#pragma unroll 4
    for (int i = threadIdx.y * BLOCK_X + threadIdx.x; i < TILE_HEIGHT * TILE_WIDTH;
         i += BLOCK_X * BLOCK_Y) {
        const int y = top + i / TILE_WIDTH - RADIUS;
        const int x = left + i % TILE_WIDTH - RADIUS;
        const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
        tile[i / TILE_WIDTH][i % TILE_WIDTH] = is_inside ? image[(size_t)y * width + x] : 0;
    }
    __syncthreads();

    // A thread's columns are BLOCK_X apart, so that a warp reads consecutive banks.
#pragma unroll
    for (int column = 0; column < COLUMNS; column++) {
        const int x = column * BLOCK_X + threadIdx.x;
        const int y = threadIdx.y * ROWS;
        float sums[ROWS] = {};
#pragma unroll
        for (int dy = 0; dy < ROWS + 2 * RADIUS; dy++)
#pragma unroll
            for (int dx = 0; dx < SIDE; dx++) {
                const float pixel = tile[y + dy][x + dx];
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    if (dy - row >= 0 && dy - row < SIDE)
                        sums[row] += filter[(dy - row) * SIDE + dx] * pixel;
            }
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (top + y + row < height && left + x < width)
                result[(size_t)(top + y + row) * width + left + x] = sums[row];
    }
}
