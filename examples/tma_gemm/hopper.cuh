// The PTX instructions that tma_gemm.cu needs. An `unsigned` address is one in shared memory.
#pragma once

// A CUtensorMap. Its own header has host code, which would need nvcc in place of NVRTC.
struct alignas(64) TensorMap {
    char opaque[128];
};

// An mbarrier completes a phase once it has had all its arrivals, and all the bytes that they have
// announced. It then starts the next. Waiters tell consecutive phases apart by their parity.

__device__ inline void barrier_init(unsigned barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); // so that TMA sees it
}

__device__ inline void barrier_arrive(unsigned barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void barrier_arrive_expecting(unsigned barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

__device__ inline bool barrier_try_wait(unsigned barrier, unsigned parity)
{
    unsigned is_complete;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                 "  selp.u32 %0, 1, 0, p; }"
                 : "=r"(is_complete)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return is_complete;
}

__device__ inline long long nanoseconds()
{
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// A mistake in a count of arrivals or bytes would hang the GPU, so this traps after two seconds.
__device__ inline void barrier_wait(unsigned barrier, unsigned parity)
{
    if (barrier_try_wait(barrier, parity))
        return;
    const long long start = nanoseconds();
    while (!barrier_try_wait(barrier, parity))
        if (nanoseconds() - start > 2'000'000'000)
            __trap();
}

// Copy the map's box at this position to shared memory, with zeros for what lies outside the
// matrix. The barrier is credited with the bytes of the whole box, zeros included.
__device__ inline void tma_load(unsigned to, const TensorMap &map, int row, int column,
                                unsigned barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                 "l"(&map), "r"(column), "r"(row), "r"(barrier)
                 : "memory");
}

// How wgmma finds an operand that TMA has stored in swizzled rows of SWIZZLE bytes. Addresses and
// offsets are in units of 16 bytes.
template <int SWIZZLE>
__device__ unsigned long long matrix_descriptor(unsigned address)
{
    constexpr unsigned long long leading_offset = 1;               // unused with a swizzle
    constexpr unsigned long long stride_offset = 8 * SWIZZLE / 16; // from 8 rows to the next 8
    constexpr unsigned long long mode = SWIZZLE == 128 ? 1 : SWIZZLE == 64 ? 2 : 3;
    return (address & 0x3FFFF) / 16 | leading_offset << 16 | stride_offset << 32 | mode << 62;
}

// clang-format off
#define SUMS_8(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), \
                     "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define SUMS_64(d, i) SUMS_8(d, i), SUMS_8(d, i + 8), SUMS_8(d, i + 16), SUMS_8(d, i + 24), \
                      SUMS_8(d, i + 32), SUMS_8(d, i + 40), SUMS_8(d, i + 48), SUMS_8(d, i + 56)
#define TEN(tens) "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, " \
                  "%" #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define SIXTY TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5)

// Start d += a * transpose(b), where a is 64 x 16 and b is 128 x 16 or 256 x 16. All 128 threads of
// a warpgroup call it. The five constants keep d, negate neither operand, and transpose neither.
__device__ inline void wgmma(float (&d)[64], unsigned long long a, unsigned long long b)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16"
                 " {" SIXTY "%60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 0;"
                 : SUMS_64(d, 0) : "l"(a), "l"(b));
}

__device__ inline void wgmma(float (&d)[128], unsigned long long a, unsigned long long b)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16"
                 " {" SIXTY TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
                 "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, 1, 1, 1, 0, 0;"
                 : SUMS_64(d, 0), SUMS_64(d, 64) : "l"(a), "l"(b));
}
// clang-format on

// A group of wgmmas stands between these two.
__device__ inline void wgmma_fence()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void wgmma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Wait for all groups but the latest PENDING.
template <int PENDING>
__device__ void wgmma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// The compiler does not know that wgmma is asynchronous. This keeps it from moving a use of the
// sums across a fence or a wait.
template <int PARTS, int COUNT>
__device__ void pin(float (&sums)[PARTS][COUNT])
{
#pragma unroll
    for (int i = 0; i < PARTS * COUNT; i++)
        asm volatile("" : "+f"(sums[i / COUNT][i % COUNT])::"memory");
}
