// Launch your own tuned kernel through a plan. The program needs neither the kernel's source nor
// its space: the database has both, and the winners' code.
//
//     tune --space ../saxpy/saxpy.yaml
//     nvcc main.cu $(pkg-config --cflags --libs ktune) && ./a.out
#include <ktune/launch.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static ktune_error err;

static void check(bool succeeded, const char *message)
{
    if (!succeeded) {
        std::fprintf(stderr, "%s\n", message);
        std::exit(EXIT_FAILURE);
    }
}

static void check(cudaError_t error)
{
    check(error == cudaSuccess, cudaGetErrorString(error));
}

static void check(ktune_status status)
{
    check(status == KTUNE_OK, err.message);
}

static ktune_plan *open_saxpy(int64_t largest)
{
    ktune_db *db;
    ktune_table *table;
    ktune_plan *plan;
    check(ktune_open(&db, nullptr, &err));
    check(ktune_table_open(&table, db, "saxpy", nullptr, "n=?", &err));
    check(ktune_plan_open(&plan, table, "float a, const float *x, float *y", &largest, 1, 0, &err));
    ktune_table_close(table);
    ktune_close(db);
    return plan;
}

static void saxpy(ktune_plan *plan, int64_t n, float a, const float *x, float *y,
                  cudaStream_t stream)
{
    const void *args[] = {&a, &x, &y};
    check(ktune_plan_launch(plan, &n, 1, args, 3, stream, &err));
}

__global__ void set_up(int64_t n, float *x, float *y)
{
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        x[i] = i % 1000;
        y[i] = 1;
    }
}

int main()
{
    constexpr int64_t largest = 1 << 22;
    float *x;
    float *y;
    cudaStream_t stream;
    check(cudaMalloc(&x, largest * sizeof *x));
    check(cudaMalloc(&y, largest * sizeof *y));
    check(cudaStreamCreate(&stream));
    ktune_plan *plan = open_saxpy(largest);

    std::vector<float> found(largest);
    for (const int64_t n : {1000, 1 << 20, 3000017}) {
        set_up<<<256, 256, 0, stream>>>(largest, x, y);
        saxpy(plan, n, 3, x, y, stream);
        check(
            cudaMemcpyAsync(found.data(), y, largest * sizeof *y, cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
        for (int64_t i = 0; i < largest; i++)
            check(found[i] == (i < n ? 3 * (i % 1000) + 1 : 1), "the result is wrong");

        ktune_match match;
        const ktune_config *config = ktune_plan_config(plan, &match);
        std::printf("n=%lld is right, with block=%d items=%d (%s)\n", (long long)n,
                    (int)ktune_config_int(config, "block", 0),
                    (int)ktune_config_int(config, "items", 0), ktune_match_name(match));
    }

    ktune_plan_close(plan);
    check(cudaStreamDestroy(stream));
    check(cudaFree(x));
    check(cudaFree(y));
}
