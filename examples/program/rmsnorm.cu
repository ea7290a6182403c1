// A whole program, as kernels are usually written: with a main(), host headers and all of CUB.
// NVRTC cannot compile it, so ktune uses nvcc. The file needs no changes for ktune.
//
//     nvcc rmsnorm.cu && ./a.out
//     tune --space rmsnorm.yaml
#include <cmath>

#include <cub/cub.cuh>

#include "common.h"

constexpr float EPSILON = 1e-5f;

template <int WIDTH>
struct alignas(WIDTH * sizeof(float)) Vector {
    float items[WIDTH];
};

// One block normalises one row, whose length must be a multiple of WIDTH.
template <int BLOCK, int WIDTH, int UNROLL, cub::BlockReduceAlgorithm ALGORITHM>
__global__ void __launch_bounds__(BLOCK)
    rmsnorm(uint columns, const float *x, const float *weight, float *y)
{
    using Reduce = cub::BlockReduce<float, BLOCK, ALGORITHM>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ float scale;
    const std::size_t start = std::size_t(blockIdx.x) * columns;
    const auto *in = reinterpret_cast<const Vector<WIDTH> *>(x + start);
    const auto *weights = reinterpret_cast<const Vector<WIDTH> *>(weight);
    auto *out = reinterpret_cast<Vector<WIDTH> *>(y + start);

    float squares = 0;
#pragma unroll UNROLL
    for (uint i = threadIdx.x; i < columns / WIDTH; i += BLOCK) {
        const Vector<WIDTH> values = in[i];
        for (const float value : values.items)
            squares += value * value;
    }
    squares = Reduce(storage).Sum(squares);
    if (threadIdx.x == 0)
        scale = 1 / std::sqrt(squares / columns + EPSILON);
    __syncthreads();

#pragma unroll UNROLL
    for (uint i = threadIdx.x; i < columns / WIDTH; i += BLOCK) {
        Vector<WIDTH> values = in[i];
        const Vector<WIDTH> factors = weights[i];
        for (int k = 0; k < WIDTH; k++)
            values.items[k] *= scale * factors.items[k];
        out[i] = values;
    }
}

// One thread per row, in double precision.
static __global__ void rmsnorm_reference(uint columns, const float *x, const float *weight,
                                         float *y)
{
    const std::size_t start = std::size_t(blockIdx.x) * columns;
    double squares = 0;
    for (uint i = 0; i < columns; i++)
        squares += double(x[start + i]) * x[start + i];
    for (uint i = 0; i < columns; i++)
        y[start + i] = x[start + i] / std::sqrt(squares / columns + EPSILON) * weight[i];
}

int main()
{
    constexpr uint rows = 64;
    constexpr uint columns = 768;
    std::vector<float> found(rows * columns);
    std::vector<float> expected(rows * columns);
    const float *x = to_device(random_floats(rows * columns));
    const float *weight = to_device(random_floats(columns));
    float *y = to_device(found);

    rmsnorm<256, 1, 1, cub::BLOCK_REDUCE_RAKING><<<rows, 256>>>(columns, x, weight, y);
    check(cudaMemcpy(found.data(), y, found.size() * sizeof *y, cudaMemcpyDeviceToHost));
    rmsnorm_reference<<<rows, 1>>>(columns, x, weight, y);
    check(cudaMemcpy(expected.data(), y, expected.size() * sizeof *y, cudaMemcpyDeviceToHost));

    float worst = 0;
    for (std::size_t i = 0; i < found.size(); i++)
        worst = std::max(worst, std::abs(found[i] - expected[i]));
    std::printf("The largest error is %g.\n", worst);
    return worst < 1e-5f ? EXIT_SUCCESS : EXIT_FAILURE;
}
