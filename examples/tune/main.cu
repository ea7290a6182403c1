// Tune a histogram on the program's own data, with no file and no `tune`. How many copies of the
// bins are best depends on how often the values repeat.
//
//     nvcc main.cu $(pkg-config --cflags --libs ktune_tuning) && ./a.out
#include <ktune/tune.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static const char source[] = R"(
template <int COPIES>
__global__ void count_values(int n, const unsigned char *values, unsigned *counts)
{
    __shared__ unsigned own[256 * COPIES];
    for (int i = threadIdx.x; i < 256 * COPIES; i += blockDim.x)
        own[i] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[values[i] * COPIES + threadIdx.x % COPIES], 1);
    __syncthreads();
    for (int i = threadIdx.x; i < 256 * COPIES; i += blockDim.x)
        if (own[i] > 0)
            atomicAdd(&counts[i / COPIES], own[i]);
})";

static const char space[] = R"(
name: count_values
source: count.cu
problem: {n: [2^22]}
params: {block: [256, 512, 1024], copies: [1, 4, 16, 32]}
args:
  length: {type: i32, value: n}
  values: {type: u8, count: n, role: in}
  counts: {type: u32, count: 256, role: out}
launch:
  - zero: counts
  - {kernel: "count_values<{copies}>", grid: 2 * gpu.sms, block: block, args: [length, values, counts]}
)";

static ktune_error err;

static void check(ktune_status status)
{
    if (status != KTUNE_OK) {
        std::fprintf(stderr, "%s\n", err.message);
        std::exit(EXIT_FAILURE);
    }
}

static ktune_status status_of(cudaError_t result, ktune_error *error)
{
    std::snprintf(error->message, sizeof error->message, "%s", cudaGetErrorString(result));
    return result == cudaSuccess ? KTUNE_OK : KTUNE_ERROR_CUDA;
}

static __global__ void count_plainly(size_t n, const unsigned char *values, unsigned *counts)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[values[i]], 1);
}

static ktune_status reference(void *, const ktune_call *call, cudaStream_t stream,
                              ktune_error *error)
{
    size_t n;
    auto *values = static_cast<const unsigned char *>(ktune_call_arg(call, "values", &n));
    auto *counts = static_cast<unsigned *>(ktune_call_arg(call, "counts", nullptr));
    cudaMemsetAsync(counts, 0, 256 * sizeof *counts, stream);
    count_plainly<<<128, 256, 0, stream>>>(n, values, counts);
    return status_of(cudaGetLastError(), error);
}

int main()
{
    std::vector<unsigned char> image(1 << 22); // mostly black
    for (size_t i = 0; i < image.size(); i += 10)
        image[i] = i % 251;
    unsigned char *values;
    check(status_of(cudaMalloc(&values, image.size()), &err));
    check(status_of(cudaMemcpy(values, image.data(), image.size(), cudaMemcpyDefault), &err));

    ktune_tuner *tuner;
    check(ktune_tuner_open(&tuner, &err));
    check(ktune_tuner_set_file(tuner, "count.yaml", space, &err));
    check(ktune_tuner_set_file(tuner, "count.cu", source, &err));
    check(ktune_tuner_set(tuner, "space", "count.yaml", &err));
    check(ktune_tuner_set_input(tuner, "values", values, image.size(), nullptr, &err));
    check(ktune_tuner_set_reference(tuner, reference, nullptr, "1", &err));
    check(ktune_tuner_run(tuner, &err));

    for (const ktune_output output : {KTUNE_OUTPUT_TABLE, KTUNE_OUTPUT_DETAILS}) {
        const char *text;
        check(ktune_tuner_output(&text, tuner, output, &err));
        std::fputs(text, stdout);
    }
    ktune_tuner_close(tuner);
    check(status_of(cudaFree(values), &err));
}
