// Transpose a row-major matrix through a tile in shared memory, so that both the reads and the
// writes are coalesced. A block has 32 x WARPS threads.
//
// A warp writes a row of the tile and reads a column. With PAD = 0 a column lies in one bank, and
// the reads have a 32-way bank conflict. With PAD = 1 it spans all 32 banks.
//
// Neighbouring blocks run at the same time. With DOWNWARDS their writes are adjacent in memory, and
// otherwise their reads.
template <int HEIGHT, int WIDTH, int WARPS, int PAD, bool DOWNWARDS>
__global__ void transpose(int rows, int columns, const float *__restrict__ in,
                          float *__restrict__ out)
{
    __shared__ float tile[HEIGHT][WIDTH + PAD];
    const int top = (DOWNWARDS ? blockIdx.x : blockIdx.y) * HEIGHT;
    const int left = (DOWNWARDS ? blockIdx.y : blockIdx.x) * WIDTH;

    // Every load is issued before any is waited for.
    float held[HEIGHT / WARPS][WIDTH / 32];
#pragma unroll
    for (int i = 0; i < HEIGHT / WARPS; i++)
#pragma unroll
        for (int j = 0; j < WIDTH / 32; j++) {
            const int row = top + i * WARPS + threadIdx.y;
            const int column = left + j * 32 + threadIdx.x;
            held[i][j] = row < rows && column < columns ? in[(size_t)row * columns + column] : 0;
        }
#pragma unroll
    for (int i = 0; i < HEIGHT / WARPS; i++)
#pragma unroll
        for (int j = 0; j < WIDTH / 32; j++)
            tile[i * WARPS + threadIdx.y][j * 32 + threadIdx.x] = held[i][j];
    __syncthreads();

#pragma unroll
    for (int j = 0; j < WIDTH / WARPS; j++)
#pragma unroll
        for (int i = 0; i < HEIGHT / 32; i++) {
            const int y = i * 32 + threadIdx.x;
            const int x = j * WARPS + threadIdx.y;
            if (top + y < rows && left + x < columns)
                out[(size_t)(left + x) * rows + top + y] = tile[y][x];
        }
}

// The reference: slow, but obviously correct.
__global__ void transpose_reference(int rows, int columns, const float *in, float *out)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < (size_t)rows * columns)
        out[i % columns * rows + i / columns] = in[i];
}
