// What a folder of test programs usually shares: host headers, error checks and made-up data.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include <cuda_runtime.h>

inline void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        std::exit(EXIT_FAILURE);
    }
}

inline std::vector<float> random_floats(std::size_t count)
{
    std::mt19937 engine(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<float> values(count);
    for (float &value : values)
        value = uniform(engine);
    return values;
}

inline float *to_device(const std::vector<float> &values)
{
    float *copy;
    check(cudaMalloc(&copy, values.size() * sizeof *copy));
    check(cudaMemcpy(copy, values.data(), values.size() * sizeof *copy, cudaMemcpyHostToDevice));
    return copy;
}
