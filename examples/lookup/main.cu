// Look up the best config of saxpy, and launch it with the CUDA runtime.
//
//     tune --space examples/saxpy/saxpy.yaml
//     nvcc -arch=native examples/lookup/main.cu $(pkg-config --cflags --libs ktune) && ./a.out
//
// Any config may have won, so all are compiled in. With no database it uses fallback values.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <ktune/ktune.h>

#include "../saxpy/saxpy.cu"

using Kernel = void (*)(long long n, float a, const float *x, float *y);

static void require(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static void check(cudaError_t status)
{
    require(status == cudaSuccess, cudaGetErrorString(status));
}

// Map run-time values to a template instance. Both params are powers of two.
template <int BLOCK = 64, int ITEMS = 1>
static Kernel find_kernel(int64_t block, int64_t items)
{
    if constexpr (BLOCK > 1024 || ITEMS > 8)
        return nullptr;
    else if (block != BLOCK)
        return find_kernel<2 * BLOCK, ITEMS>(block, items);
    else if (items != ITEMS)
        return find_kernel<BLOCK, 2 * ITEMS>(block, items);
    else
        return saxpy<BLOCK, ITEMS>;
}

static void launch_saxpy(const ktune_table *table, int64_t n, float a, const float *x, float *y)
{
    ktune_match match;
    const ktune_config *config = ktune_lookup(table, &n, 1, &match);
    const int block = (int)ktune_config_int(config, "block", 256);
    const int items = (int)ktune_config_int(config, "items", 1);
    printf("n=%lld block=%d items=%d match=%s\n", (long long)n, block, items,
           ktune_match_name(match));

    const Kernel kernel = find_kernel(block, items);
    require(kernel != nullptr, "this program lacks that config's kernel");
    const unsigned grid = (unsigned)((n + block * items - 1) / (block * items));
    kernel<<<grid, block>>>(n, a, x, y);
    check(cudaGetLastError());
}

static void run_and_verify(const ktune_table *table, int64_t n)
{
    // Small integers, so that every result is exact.
    std::vector<float> host(n);
    for (int64_t i = 0; i < n; i++)
        host[i] = (float)(1 + i % 1000);

    const size_t bytes = n * sizeof(float);
    float *x;
    float *y;
    check(cudaMalloc(&x, bytes));
    check(cudaMalloc(&y, bytes));
    check(cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(y, host.data(), bytes, cudaMemcpyHostToDevice));
    launch_saxpy(table, n, 2.0f, x, y);
    check(cudaMemcpy(host.data(), y, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(x));
    check(cudaFree(y));

    for (int64_t i = 0; i < n; i++)
        require(host[i] == (float)(3 * (1 + i % 1000)), "the result is wrong");
}

int main()
{
    ktune_error err;
    ktune_db *db;
    ktune_table *table;
    if (ktune_open(&db, nullptr, &err) != KTUNE_OK)
        fprintf(stderr, "note: %s\n", err.message);
    if (ktune_table_open(&table, db, "saxpy", nullptr, "n=?", &err) != KTUNE_OK)
        fprintf(stderr, "note: %s\n", err.message);
    ktune_close(db);

    for (const int64_t n : {1, 65536, 1000003, 1048576, 16777216})
        run_and_verify(table, n);
    ktune_table_close(table);
    puts("Every result is right.");
}
