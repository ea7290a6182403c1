// y = a * x + y, with ITEMS elements per thread.
template <int BLOCK, int ITEMS>
__global__ void saxpy(long long n, float a, const float *x, float *y)
{
    const long long first = (long long)blockIdx.x * BLOCK * ITEMS + threadIdx.x;
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const long long i = first + k * BLOCK;
        if (i < n)
            y[i] = a * x[i] + y[i];
    }
}
