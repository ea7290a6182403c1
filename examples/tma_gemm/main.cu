// Launch the GEMM through a plan, at a shape that was never tuned. The plan makes the tensor maps.
#include <ktune/launch.h>

#include <cstdio>
#include <cuda_bf16.h>

static ktune_plan *open_gemm(ktune_error *err)
{
    const int64_t largest[] = {1 << 16, 1 << 16, 1 << 16};
    ktune_db *db;
    ktune_table *table = nullptr;
    ktune_plan *plan = nullptr;
    if (ktune_open(&db, nullptr, err) == KTUNE_OK &&
        ktune_table_open(&table, db, "tma_gemm", nullptr, "m=? n=? k=?", err) == KTUNE_OK)
        ktune_plan_open(&plan, table, "const bf16 *a, const bf16 *b, bf16 *c", largest, 3, 0, err);
    ktune_table_close(table);
    ktune_close(db);
    return plan;
}

static int fail(const char *message)
{
    std::fprintf(stderr, "%s\n", message);
    return 1;
}

int main()
{
    constexpr int m = 700, n = 522, k = 200;
    __nv_bfloat16 *a;
    if (cudaMallocManaged(&a, (m * k + n * k + m * n) * sizeof *a) != cudaSuccess)
        return fail(cudaGetErrorString(cudaGetLastError()));
    __nv_bfloat16 *b = a + m * k, *c = b + n * k;
    // With elements of -1, 0 and 1, every sum is exact in bf16.
    for (unsigned i = 0; i < m * k + n * k; i++)
        a[i] = __float2bfloat16((i * 2654435761U >> 16) % 3 - 1.0F);

    ktune_error err;
    ktune_plan *plan = open_gemm(&err);
    const int64_t sizes[] = {m, n, k};
    const void *args[] = {&a, &b, &c};
    if (!plan || ktune_plan_launch(plan, sizes, 3, args, 3, nullptr, &err) != KTUNE_OK)
        return fail(err.message);
    if (cudaDeviceSynchronize() != cudaSuccess)
        return fail(cudaGetErrorString(cudaGetLastError()));
    for (int i = 0; i < m * n; i++) {
        float sum = 0;
        for (int at = 0; at < k; at++)
            sum += __bfloat162float(a[i / n * k + at]) * __bfloat162float(b[i % n * k + at]);
        if (__bfloat162float(c[i]) != sum)
            return fail("the result is wrong");
    }

    const ktune_config *config = ktune_plan_config(plan, nullptr);
    std::printf("%d x %d x %d is right, with tiles of %d x %d\n", m, n, k,
                (int)ktune_config_int(config, "bm", 0), (int)ktune_config_int(config, "bn", 0));
    ktune_plan_close(plan);
    cudaFree(a);
}
