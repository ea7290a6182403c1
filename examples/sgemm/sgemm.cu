// C = A B in f32, for row-major matrices of any size: A is m x k, B is k x n, and C is m x n.
//
// A block computes a BM x BN tile of C. It walks along k in steps of BK, and keeps each step's
// tiles of A and B in shared memory. A thread keeps TM x TN sums in registers, so it makes TM * TN
// multiply-adds for every TM + TN values that it reads. Large tiles reuse data best, but a small C
// has too few of them to fill the GPU.
//
// For such shapes, gridDim.z splits k into slices. Each slice writes its own m x n matrix, and
// add_slices() adds them in a fixed order, so the result is the same in every run.

// WIDTH floats that one instruction loads or stores. Pack<4> is a float4 that can be indexed.
template <int WIDTH>
struct alignas(4 * WIDTH) Pack {
    float at[WIDTH];
};

// One thread's share of a ROWS x COLUMNS tile, on its way from global to shared memory.
template <int ROWS, int COLUMNS, int THREADS, int WIDTH>
struct Share {
    static_assert(ROWS * COLUMNS % (THREADS * WIDTH) == 0, "threads must have equal shares");
    static constexpr int PACKS = ROWS * COLUMNS / (THREADS * WIDTH);
    Pack<WIDTH> packs[PACKS];

    // Neighbouring threads hold neighbouring packs, so that their loads are coalesced.
    __device__ static int row(int i)
    {
        return (i * THREADS + threadIdx.x) / (COLUMNS / WIDTH);
    }
    __device__ static int column(int i)
    {
        return (i * THREADS + threadIdx.x) % (COLUMNS / WIDTH) * WIDTH;
    }

    // What lies outside the matrix reads as zero. WIDTH must divide `columns`, so that every pack
    // is aligned, and is wholly inside or outside.
    __device__ void load(const float *matrix, int rows, int columns, int top, int left)
    {
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            const int y = top + row(i), x = left + column(i);
            packs[i] = {};
            if (y < rows && x < columns)
                packs[i] = *(const Pack<WIDTH> *)&matrix[(size_t)y * columns + x];
        }
    }

    __device__ void store(float (&tile)[ROWS][COLUMNS]) const
    {
#pragma unroll
        for (int i = 0; i < PACKS; i++)
            *(Pack<WIDTH> *)&tile[row(i)][column(i)] = packs[i];
    }

    template <int PITCH>
    __device__ void store_transposed(float (&tile)[COLUMNS][PITCH]) const
    {
#pragma unroll
        for (int i = 0; i < PACKS; i++)
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                tile[column(i) + j][row(i)] = packs[i].at[j];
    }
};

// Where a thread's i-th row or column lies in the block's tile. Threads take turns at runs of four,
// so that a run is one 16-byte read of shared memory, and a warp's reads have no bank conflicts.
__device__ int place(int i, int thread, int threads)
{
    return (i / 4 * threads + thread) * 4 + i % 4;
}

// WIDTH is 1 or 4, and must divide n and k. The compiler limits its use of registers so that
// RESIDENT blocks fit on an SM.
template <int BM, int BN, int BK, int TM, int TN, int WIDTH, int RESIDENT>
__global__ void __launch_bounds__((BM / TM) * (BN / TN), RESIDENT)
    sgemm(int m, int n, int k, const float *__restrict__ a, const float *__restrict__ b,
          float *__restrict__ c)
{
    constexpr int DOWN = BM / TM, ACROSS = BN / TN, THREADS = DOWN * ACROSS;
    const int y = threadIdx.x / ACROSS, x = threadIdx.x % ACROSS;
    const int top = blockIdx.y * BM, left = blockIdx.x * BN;

    const long long steps = (k + BK - 1) / BK;
    const int first = steps * blockIdx.z / gridDim.z, end = steps * (blockIdx.z + 1) / gridDim.z;

    // Steps alternate between two buffers, so one barrier per step is enough. A's tile is
    // transposed, to make a thread's rows adjacent, and padded against bank conflicts.
    __shared__ __align__(16) float a_tiles[2][BK][BM + 4];
    __shared__ __align__(16) float b_tiles[2][BK][BN];
    Share<BM, BK, THREADS, WIDTH> a_share;
    Share<BK, BN, THREADS, WIDTH> b_share;
    a_share.load(a, m, k, top, first * BK);
    b_share.load(b, k, n, first * BK, left);

    float sums[TM][TN] = {};
    for (int step = first; step < end; step++) {
        auto &a_tile = a_tiles[step % 2];
        auto &b_tile = b_tiles[step % 2];
        a_share.store_transposed(a_tile);
        b_share.store(b_tile);
        __syncthreads();

        // The next step's loads are in flight during this step's arithmetic.
        if (step + 1 < end) {
            a_share.load(a, m, k, top, (step + 1) * BK);
            b_share.load(b, k, n, (step + 1) * BK, left);
        }
#pragma unroll
        for (int depth = 0; depth < BK; depth++) {
            Pack<4> from_a[TM / 4], from_b[TN / 4];
#pragma unroll
            for (int i = 0; i < TM; i += 4)
                from_a[i / 4] = *(const Pack<4> *)&a_tile[depth][place(i, y, DOWN)];
#pragma unroll
            for (int j = 0; j < TN; j += 4)
                from_b[j / 4] = *(const Pack<4> *)&b_tile[depth][place(j, x, ACROSS)];
#pragma unroll
            for (int i = 0; i < TM; i++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    sums[i][j] += from_a[i / 4].at[i % 4] * from_b[j / 4].at[j % 4];
        }
    }

    c += (size_t)blockIdx.z * m * n;
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j += WIDTH) {
            const int row = top + place(i, y, DOWN), column = left + place(j, x, ACROSS);
            Pack<WIDTH> pack;
#pragma unroll
            for (int w = 0; w < WIDTH; w++)
                pack.at[w] = sums[i][j + w];
            if (row < m && column < n)
                *(Pack<WIDTH> *)&c[(size_t)row * n + column] = pack;
        }
}

__global__ void add_slices(int m, int n, int slices, const float *__restrict__ partial,
                           float *__restrict__ c)
{
    const size_t count = (size_t)m * n, i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float sum = 0;
    for (int slice = 0; slice < slices; slice++)
        sum += partial[slice * count + i];
    c[i] = sum;
}

namespace reference
{

// One thread for each element. A square block shares its rows of A and columns of B through L1.
__global__ void sgemm(int m, int n, int k, const float *a, const float *b, float *c)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || column >= n)
        return;
    float sum = 0;
    for (int i = 0; i < k; i++)
        sum += a[(size_t)row * k + i] * b[(size_t)i * n + column];
    c[(size_t)row * n + column] = sum;
}

} // namespace reference
