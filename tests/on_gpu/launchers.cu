/* Host functions that double an array, in the ways that users write them. */
#include <cstdlib>

#include <cublas_v2.h>

__global__ void twice(int n, const float *x, float *y)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 2 * x[i];
}

__global__ void trap()
{
    __trap();
}

enum Way { given_stream, default_stream, too_large, traps, allocates, synchronises, by_cublas };

static void check(cudaError_t error)
{
    if (error != cudaSuccess)
        std::exit(1);
}

template <Way WAY>
void launch(int n, const float *x, float *y, cudaStream_t stream)
{
    const int block = WAY == too_large ? 2048 : 256;
    void *scratch = nullptr;
    if (WAY == allocates)
        check(cudaMalloc(&scratch, 256));
    if (WAY == traps)
        trap<<<1, 1>>>();
    twice<<<(n + block - 1) / block, block, 0, WAY == given_stream ? stream : nullptr>>>(n, x, y);
    if (WAY == synchronises)
        check(cudaDeviceSynchronize());
    if (scratch)
        check(cudaFree(scratch));
}

/* A library that is given no stream uses the legacy default one. */
template <>
void launch<by_cublas>(int n, const float *x, float *y, cudaStream_t)
{
    static cublasHandle_t handle;
    const float two = 2;
    if ((!handle && cublasCreate(&handle)) || cublasScopy(handle, n, x, 1, y, 1) ||
        cublasSscal(handle, n, &two, y, 1))
        std::exit(1);
}
