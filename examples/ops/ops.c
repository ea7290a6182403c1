/*
 * Sum an array and histogram its bytes with ktune's built-in kernels. No tuning is needed, but
 * `tune --space reduce` and `tune --space histogram` make them faster.
 *
 *     cc ops.c $(pkg-config --cflags --libs ktune) -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcudart
 */
#include <cuda_runtime_api.h>
#include <ktune/ops.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1000003, BINS = 256 };

static ktune_error err;

static void check(bool succeeded, const char *message)
{
    if (!succeeded) {
        fprintf(stderr, "%s\n", message);
        exit(EXIT_FAILURE);
    }
}

static void check_cuda(cudaError_t error)
{
    check(error == cudaSuccess, cudaGetErrorString(error));
}

static void check_ktune(ktune_status status)
{
    check(status == KTUNE_OK, err.message);
}

static void *allocate(size_t bytes)
{
    void *memory = NULL;
    check_cuda(cudaMalloc(&memory, bytes));
    return memory;
}

int main(void)
{
    /* Small integers, so that their sum is exact in any order. */
    static float values[N];
    float expected_sum = 0;
    uint64_t expected_counts[BINS] = {0};
    for (size_t i = 0; i < N; i++)
        expected_sum += values[i] = (float)(i % 7);
    for (size_t i = 0; i < sizeof values; i++)
        expected_counts[((const unsigned char *)values)[i]]++;

    float sum;
    uint64_t counts[BINS];
    void *device_values = allocate(sizeof values);
    void *device_sum = allocate(sizeof sum);
    void *device_counts = allocate(sizeof counts);
    check_cuda(cudaMemcpy(device_values, values, sizeof values, cudaMemcpyHostToDevice));

    ktune_db *db;
    ktune_handle *handle;
    if (ktune_open(&db, NULL, &err) != KTUNE_OK)
        printf("using the shipped tables (%s)\n", err.message);
    check_ktune(ktune_handle_open(&handle, db, &err));
    ktune_close(db);

    check_ktune(ktune_reduce(handle, device_sum, KTUNE_F32, device_values, KTUNE_F32, N, KTUNE_SUM,
                             NULL, &err));
    check_ktune(ktune_histogram(handle, device_counts, KTUNE_U64, BINS, device_values, KTUNE_U8,
                                sizeof values, 0, BINS, NULL, &err));
    check_cuda(cudaMemcpy(&sum, device_sum, sizeof sum, cudaMemcpyDeviceToHost));
    check_cuda(cudaMemcpy(counts, device_counts, sizeof counts, cudaMemcpyDeviceToHost));
    ktune_handle_close(handle);
    cudaFree(device_values);
    cudaFree(device_sum);
    cudaFree(device_counts);

    printf("the sum is %.0f, and %llu of the bytes are zero\n", sum, (unsigned long long)counts[0]);
    check(sum == expected_sum, "the sum is wrong");
    check(memcmp(counts, expected_counts, sizeof counts) == 0, "the histogram is wrong");
    return EXIT_SUCCESS;
}
