/*
 * The classic ways for 256 threads to add up 256 doubles. All fold the upper half of the values
 * onto the lower until one is left; they differ in how the last warp synchronises.
 *
 *   barriers       a block barrier at every level
 *   volatile_tail  the last warp continues alone, through a volatile pointer
 *   function_tail  the same, with the tail in a device function
 *   plain_tail     the same, without `volatile`: WRONG, and the tuner rejects it
 *
 * The volatile tails assume that a warp's lanes run in lockstep, which is not guaranteed since
 * Volta. Do not copy them; kernels/block_reduce.cuh has the safe form.
 */
constexpr int COUNT = 256;

__device__ void load_and_fold(double *values, const double *input, int down_to)
{
    values[threadIdx.x] = input[threadIdx.x];
    __syncthreads();
    for (int half = COUNT / 2; half >= down_to; half /= 2) {
        if (threadIdx.x < half)
            values[threadIdx.x] += values[threadIdx.x + half];
        __syncthreads();
    }
}

__global__ void barriers(const double *input, double *sum)
{
    __shared__ double values[COUNT];
    load_and_fold(values, input, 1);
    if (threadIdx.x == 0)
        *sum = values[0];
}

__global__ void volatile_tail(const double *input, double *sum)
{
    __shared__ double values[COUNT];
    load_and_fold(values, input, 64);
    if (threadIdx.x < 32) {
        volatile double *own = values + threadIdx.x;
        for (int half = 32; half > 0; half /= 2)
            own[0] = own[0] + own[half];
    }
    if (threadIdx.x == 0)
        *sum = values[0];
}

__device__ void fold_last_warp(volatile double *own)
{
    for (int half = 32; half > 0; half /= 2)
        own[0] = own[0] + own[half];
}

__global__ void function_tail(const double *input, double *sum)
{
    __shared__ double values[COUNT];
    load_and_fold(values, input, 64);
    if (threadIdx.x < 32)
        fold_last_warp(values + threadIdx.x);
    if (threadIdx.x == 0)
        *sum = values[0];
}

/*
 * The compiler may now keep own[0] in a register, and store it once at the end. Each lane then adds
 * six neighbours as they were before the tail: on 256 ones, 7 values of 4, which is 28.
 */
__global__ void plain_tail(const double *input, double *sum)
{
    __shared__ double values[COUNT];
    load_and_fold(values, input, 64);
    if (threadIdx.x < 32) {
        double *own = values + threadIdx.x;
        for (int half = 32; half > 0; half /= 2)
            own[0] = own[0] + own[half];
    }
    if (threadIdx.x == 0)
        *sum = values[0];
}

__global__ void one_by_one(const double *input, double *sum)
{
    double total = 0;
    for (int i = 0; i < COUNT; i++)
        total += input[i];
    *sum = total;
}
