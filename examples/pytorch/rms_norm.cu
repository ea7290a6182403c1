// y = x / sqrt(mean(x^2) + eps) * weight, over each row. A block takes one row, and a thread loads
// WIDTH elements at once. BLOCK is a multiple of 32, and WIDTH divides `columns`.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T, int WIDTH>
struct alignas(sizeof(T) * WIDTH) Pack {
    T items[WIDTH];
};

// Every thread gets the total.
template <int BLOCK>
__device__ float block_sum(float sum)
{
    __shared__ float warp_sums[BLOCK / 32];
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, distance);
    if (threadIdx.x % 32 == 0)
        warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    float total = 0;
    for (float warp_sum : warp_sums)
        total += warp_sum;
    return total;
}

template <typename T, int BLOCK, int WIDTH>
__global__ void rms_norm(T *y, const T *x, const T *weight, float eps, int rows, int columns)
{
    using P = Pack<T, WIDTH>;
    const long long start = (long long)blockIdx.x * columns;
    const P *in = reinterpret_cast<const P *>(x + start);
    const P *weights = reinterpret_cast<const P *>(weight);
    P *out = reinterpret_cast<P *>(y + start);

    float squares = 0;
    for (int i = threadIdx.x; i < columns / WIDTH; i += BLOCK) {
        const P pack = in[i];
        for (T item : pack.items)
            squares += float(item) * float(item);
    }
    const float scale = rsqrtf(block_sum<BLOCK>(squares) / columns + eps);
    for (int i = threadIdx.x; i < columns / WIDTH; i += BLOCK) {
        P pack = in[i];
        const P gains = weights[i];
        for (int k = 0; k < WIDTH; k++)
            pack.items[k] = T(float(pack.items[k]) * scale * float(gains.items[k]));
        out[i] = pack;
    }
}
