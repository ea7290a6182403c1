// The root mean square of a cube of integers, with as much of the toolkit as will fit in.
#include <block_total.cuh>
#include <cuda_fp16.h>

namespace volume
{

template <typename T>
__device__ unsigned square(T element)
{
    const unsigned whole = (unsigned)(float)element;
    return whole * whole;
}

// N is a macro, which is also the name of a template parameter in CUB.
template <typename T, int DEPTH>
__global__ void add_squares(int side, const T *cube, total_t *total)
{
    const int x = blockIdx.x * N + threadIdx.x;
    const int y = blockIdx.y * 4 + threadIdx.y;
    const int z = blockIdx.z * DEPTH + threadIdx.z;
    const bool is_inside = x < side && y < side && z < side;
    add_block<N, 4, DEPTH>(total, is_inside ? square(cube[((size_t)z * side + y) * side + x]) : 0);
}

__global__ void finish(int side, const total_t *total, float *root)
{
    *root = sqrtf(*total / ((float)side * side * side));
}

template <typename T>
__global__ void reference(int side, const T *cube, total_t *total, float *root)
{
    total_t sum = 0;
    for (int i = 0; i < side * side * side; i++)
        sum += square(cube[i]);
    *total = sum;
    *root = sqrt((double)sum / side / side / side);
}

} // namespace volume
