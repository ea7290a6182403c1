/*
 * What ktune's kernels are held against. CUB gets 32-bit counts, for its narrowest offsets, and
 * storage that is already allocated. Its sums are the default ones, which are reproducible from run
 * to run as ktune's are.
 */
#include "bench/kernels/bench.h"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>
#include <cuda_fp16.h>

const char *cub_version(void)
{
    static char text[32];
    snprintf(text, sizeof text, "%d.%d.%d", CUB_MAJOR_VERSION, CUB_MINOR_VERSION,
             CUB_SUBMINOR_VERSION);
    return text;
}

template <typename T, typename Result>
static cudaError_t sum(call c)
{
    return cub::DeviceReduce::Sum(c.temporary, c.temporary_bytes, static_cast<const T *>(c.input),
                                  static_cast<Result *>(c.output), c.count, c.stream);
}

template <typename T>
static cudaError_t maximum(call c)
{
    return cub::DeviceReduce::Max(c.temporary, c.temporary_bytes, static_cast<const T *>(c.input),
                                  static_cast<T *>(c.output), c.count, c.stream);
}

static cudaError_t argmax(call c)
{
    int64_t *const index = static_cast<int64_t *>(c.output);
    return cub::DeviceReduce::ArgMax(
        c.temporary, c.temporary_bytes, static_cast<const float *>(c.input),
        reinterpret_cast<float *>(index + 1), index, c.count, c.stream);
}

template <typename T, typename Level>
static cudaError_t histogram(call c, Level high)
{
    return cub::DeviceHistogram::HistogramEven(
        c.temporary, c.temporary_bytes, static_cast<const T *>(c.input),
        static_cast<unsigned *>(c.output), c.task->bins + 1, Level(0), high, c.count, c.stream);
}

void call_cub(call c)
{
    const ktune_type type = c.task->type;
    if (c.task->bins > 0)
        require(type == KTUNE_U8 ? histogram<uint8_t>(c, 256) : histogram<float>(c, 1.0F));
    else if (c.task->reduction == KTUNE_ARGMAX)
        require(argmax(c));
    else if (c.task->reduction == KTUNE_MAX)
        require(type == KTUNE_F16 ? maximum<__half>(c) : maximum<int>(c));
    else if (type == KTUNE_U8)
        require(sum<uint8_t, uint64_t>(c));
    else
        require(type == KTUNE_F32 ? sum<float, float>(c) : sum<double, double>(c));
}

constexpr int THREADS = 256;

/* An element a thread a step, then a tree with a barrier at each level. */
__global__ static void textbook_sum(const float *input, int n, float *block_sums)
{
    __shared__ float tree[THREADS];
    float own = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
        own += input[i];
    tree[threadIdx.x] = own;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            tree[threadIdx.x] += tree[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        block_sums[blockIdx.x] = tree[0];
}

/* A byte a thread a step, into one shared table. */
__global__ static void textbook_histogram(const uint8_t *samples, int n, unsigned *counts)
{
    __shared__ unsigned table[THREADS];
    table[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
        atomicAdd(table + samples[i], 1);
    __syncthreads();
    atomicAdd(counts + threadIdx.x, table[threadIdx.x]);
}

/* All of this file is compiled alike. Code that the driver made from PTX has that PTX's version. */
int peers_architecture(void)
{
    cudaFuncAttributes kernel;
    return cudaFuncGetAttributes(&kernel, textbook_sum) == cudaSuccess ? kernel.ptxVersion : 0;
}

bool has_textbook(const task *t)
{
    return t->bins > 0 ? t->type == KTUNE_U8 : t->type == KTUNE_F32 && t->reduction == KTUNE_SUM;
}

void call_textbook(const call *c)
{
    int sms;
    require(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    const int blocks = 2 * sms;
    if (c->task->bins > 0) {
        require(cudaMemsetAsync(c->output, 0, THREADS * sizeof(unsigned), c->stream));
        textbook_histogram<<<blocks, THREADS, 0, c->stream>>>(
            static_cast<const uint8_t *>(c->input), c->count, static_cast<unsigned *>(c->output));
    } else {
        float *const block_sums = static_cast<float *>(c->temporary);
        textbook_sum<<<blocks, THREADS, 0, c->stream>>>(static_cast<const float *>(c->input),
                                                        c->count, block_sums);
        textbook_sum<<<1, THREADS, 0, c->stream>>>(block_sums, blocks,
                                                   static_cast<float *>(c->output));
    }
    require(cudaGetLastError());
}
