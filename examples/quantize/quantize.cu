// Quantize f32 to fp8, with a scale for each group of 128 values: x is about q * scale. The scale
// maps the group's largest magnitude to the largest finite value of the type.
#include <cuda_fp8.h>

constexpr int GROUP = 128;

template <class T>
constexpr float LARGEST = 448;
template <>
constexpr float LARGEST<__nv_fp8_e5m2> = 57344;

template <class T>
__device__ float scale_for(float magnitude)
{
    return fmaxf(magnitude, 1e-20F) / LARGEST<T>; // so that a group of zeros stays zeros
}

template <class T>
struct alignas(4) Four {
    T x, y, z, w;
};

// LANES neighbouring threads share a group.
template <class T, int LANES>
__global__ void quantize(int groups, const float4 *x, T *q, float *scales)
{
    constexpr int LOADS = GROUP / 4 / LANES;
    const size_t group = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    const size_t first = group * (GROUP / 4) + threadIdx.x % LANES;
    float4 values[LOADS];
    float magnitude = 0;
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        const float4 v = values[i] = group < groups ? x[first + i * LANES] : float4{};
        magnitude =
            fmaxf(magnitude, fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w))));
    }
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        magnitude = fmaxf(magnitude, __shfl_xor_sync(~0U, magnitude, distance));
    if (group >= groups)
        return;

    // This can round to the neighbour of the reference's quotient, which the tolerance allows.
    const float scale = scale_for<T>(magnitude), factor = 1 / scale;
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        const float4 v = values[i];
        reinterpret_cast<Four<T> *>(q)[first + i * LANES] = {T(v.x * factor), T(v.y * factor),
                                                             T(v.z * factor), T(v.w * factor)};
    }
    if (threadIdx.x % LANES == 0)
        scales[group] = scale;
}

// The reference, with a thread for each group.
template <class T>
__global__ void plain_quantize(int groups, const float *x, T *q, float *scales)
{
    const size_t group = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (group >= groups)
        return;
    float magnitude = 0;
    for (size_t i = group * GROUP; i < (group + 1) * GROUP; i++)
        magnitude = fmaxf(magnitude, fabsf(x[i]));
    scales[group] = scale_for<T>(magnitude);
    for (size_t i = group * GROUP; i < (group + 1) * GROUP; i++)
        q[i] = T(x[i] / scales[group]);
}
