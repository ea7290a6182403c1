// C = A * transpose(B) in bf16, with sums in f32, on Hopper. A is m x k, B is n x k and C is m x n,
// all row-major, as in a linear layer.
//
// Each SM runs one block, which takes one BM x BN tile of C after another. One thread, the
// producer, has TMA copy slices of A and B into a ring of stages in shared memory. Two warpgroups,
// the consumers, multiply those with wgmma, each for half of the tile's rows. While they store a
// tile, the producer is already loading the next.
#include <cuda_bf16.h>

#include "hopper.cuh"

constexpr int CONSUMER_WARPS = 8; // the producer's warp comes after them

// A position in the ring. Each stage has BM rows of A, then BN rows of B, and two barriers.
template <int BM, int BN, int STAGES, int SWIZZLE>
struct Ring {
    static constexpr int STAGE_BYTES = (BM + BN) * SWIZZLE;
    unsigned start;
    unsigned stage = 0;
    unsigned parity = 0; // of the laps so far

    __device__ unsigned a() const
    {
        return start + stage * STAGE_BYTES;
    }
    __device__ unsigned b() const
    {
        return a() + BM * SWIZZLE;
    }
    __device__ unsigned full() const
    {
        return start + STAGES * STAGE_BYTES + 16 * stage;
    }
    __device__ unsigned empty() const
    {
        return full() + 8;
    }

    __device__ void advance()
    {
        stage = stage + 1 < STAGES ? stage + 1 : 0;
        parity ^= stage == 0;
    }
};

// A tile's column (x) and row (y). Tiles are numbered down the columns of a band of rows, so that
// those in progress at one time share much of A and B in L2.
__device__ int2 locate(int tile, int2 tiles, int band)
{
    const int first_row = tile / (band * tiles.x) * band;
    const int height = min(band, tiles.y - first_row);
    const int index = tile % (band * tiles.x);
    return {index / height, first_row + index % height};
}

// Store a warp's 16 rows of a wgmma's result. Of every 8 columns, a thread has 2 in each of 2 rows.
template <int COUNT>
__device__ void store(const float (&sums)[COUNT], __nv_bfloat16 *c, int m, int n, int top, int left)
{
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < COUNT; i += 2) {
        const int row = top + lane / 4 + i / 2 % 2 * 8;
        const int column = left + i / 4 * 8 + lane % 4 * 2;
        if (row < m && column < n)
            *reinterpret_cast<__nv_bfloat162 *>(&c[(size_t)row * n + column]) =
                __floats2bfloat162_rn(sums[i], sums[i + 1]);
    }
}

// A row of a slice is SWIZZLE bytes long. n must be even.
template <int BM, int BN, int STAGES, int SWIZZLE>
__global__ void __launch_bounds__(32 * CONSUMER_WARPS + 32, 1)
    tma_gemm(int m, int n, int k, const __grid_constant__ TensorMap a,
             const __grid_constant__ TensorMap b, __nv_bfloat16 *c, int band)
{
    static_assert(STAGES >= 2, "a consumer takes a stage before it gives back the one before");
    constexpr int BK = SWIZZLE / 2;
    constexpr int PARTS = BM / 128; // of 64 rows each, for one consumer
    const int2 tiles{(n + BN - 1) / BN, (m + BM - 1) / BM};
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); // so the compiler knows it is uniform
    const bool leads_warp = threadIdx.x % 32 == 0;

    // The swizzle is a function of the address, and repeats every 1024 bytes.
    extern __shared__ char memory[];
    const unsigned start = __cvta_generic_to_shared(memory);
    Ring<BM, BN, STAGES, SWIZZLE> ring{(start + 1023) / 1024 * 1024};
    if (threadIdx.x == 0) {
        for (auto each = ring; each.parity == 0; each.advance()) {
            barrier_init(each.full(), 1);
            barrier_init(each.empty(), CONSUMER_WARPS);
        }
    }
    __syncthreads();

    if (warp == CONSUMER_WARPS) {
        for (int tile = blockIdx.x; leads_warp && tile < tiles.x * tiles.y; tile += gridDim.x) {
            const int2 place = locate(tile, tiles, band);
            for (int at = 0; at < k; at += BK, ring.advance()) {
                // For the lap before this one. A new barrier counts that phase as complete.
                barrier_wait(ring.empty(), ring.parity ^ 1);
                barrier_arrive_expecting(ring.full(), ring.STAGE_BYTES);
                tma_load(ring.a(), a, place.y * BM, at, ring.full());
                tma_load(ring.b(), b, place.x * BN, at, ring.full());
            }
        }
        return;
    }

    const int first_row = warp / 4 * (BM / 2);
    for (int tile = blockIdx.x; tile < tiles.x * tiles.y; tile += gridDim.x) {
        float sums[PARTS][BN / 2] = {};
        unsigned in_use = 0; // the `empty` barrier of the stage that wgmma may still be reading
        pin(sums);
        for (int at = 0; at < k; at += BK, ring.advance()) {
            barrier_wait(ring.full(), ring.parity);
            wgmma_fence();
#pragma unroll
            for (int byte = 0; byte < SWIZZLE; byte += 32)
#pragma unroll
                for (int part = 0; part < PARTS; part++)
                    wgmma(sums[part],
                          matrix_descriptor<SWIZZLE>(ring.a() + (first_row + 64 * part) * SWIZZLE +
                                                     byte),
                          matrix_descriptor<SWIZZLE>(ring.b() + byte));
            wgmma_commit();
            wgmma_wait<1>(); // for the slice before, so that the tensor cores always have work
            if (leads_warp && at > 0)
                barrier_arrive(in_use);
            in_use = ring.empty();
        }
        wgmma_wait<0>();
        pin(sums);
        if (leads_warp)
            barrier_arrive(in_use);

        const int2 place = locate(tile, tiles, band);
        const int top = place.y * BM + first_row + warp % 4 * 16;
#pragma unroll
        for (int part = 0; part < PARTS; part++)
            store(sums[part], c, m, n, top + 64 * part, place.x * BN);
    }
}

// The reference. A block of 32 x 32 threads computes as many elements of C.
__global__ void plain_gemm(int m, int n, int k, const __nv_bfloat16 *a, const __nv_bfloat16 *b,
                           __nv_bfloat16 *c)
{
    __shared__ float a_slice[32][33], b_slice[32][33];
    const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.x * 32, left = blockIdx.y * 32;
    float sum = 0;
    for (int at = x; at - x < k; at += 32) {
        a_slice[y][x] = top + y < m && at < k ? __bfloat162float(a[(size_t)(top + y) * k + at]) : 0;
        b_slice[y][x] =
            left + y < n && at < k ? __bfloat162float(b[(size_t)(left + y) * k + at]) : 0;
        __syncthreads();
        for (int i = 0; i < 32; i++)
            sum += a_slice[y][i] * b_slice[x][i];
        __syncthreads();
    }
    if (top + y < m && left + x < n)
        c[(size_t)(top + y) * n + left + x] = __float2bfloat16(sum);
}

#ifndef __CUDACC_RTC__
#include <cublas_v2.h>

// The baseline. cuBLAS is column-major, so it computes transpose(C) = B * transpose(A).
cublasStatus_t cublas_gemm(int m, int n, int k, const void *a, const void *b, void *c,
                           cudaStream_t stream)
{
    static cublasHandle_t handle;
    const float one = 1, zero = 0;
    if (const cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&handle))
        return status;
    cublasSetStream(handle, stream);
    return cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16BF, k, a,
                        CUDA_R_16BF, k, &zero, c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F,
                        CUBLAS_GEMM_DEFAULT);
}
#endif
