/* The inputs, made as the tuner makes a histogram's samples, and the kernels between calls. */
#include "bench/kernels/bench.h"

#include "kernels/histogram_reference.cuh"

constexpr int BLOCKS = 1024;
constexpr int THREADS = 256;

template <typename T>
static void fill_as(data_kind data, void *memory, size_t bytes, double low, double high,
                    cudaStream_t stream)
{
    using reference::Data;
    const auto kernel = data == UNIFORM  ? reference::fill<T, Data::uniform>
                        : data == SKEWED ? reference::fill<T, Data::skewed>
                                         : reference::fill<T, Data::constant>;
    kernel<<<BLOCKS, THREADS, 0, stream>>>(static_cast<T *>(memory), bytes / sizeof(T), low, high,
                                           1);
}

void fill(const task *t, void *memory, size_t bytes, cudaStream_t stream)
{
    if (t->type == KTUNE_U8)
        fill_as<unsigned char>(t->data, memory, bytes, 0, 256, stream);
    else if (t->type == KTUNE_F16) /* the bits of all finite halves that are not negative */
        fill_as<unsigned short>(t->data, memory, bytes, 0, 0x7C00, stream);
    else if (t->type == KTUNE_I32)
        fill_as<int>(t->data, memory, bytes, -0x1p31, 0x1p31, stream);
    else if (t->type == KTUNE_F32)
        fill_as<float>(t->data, memory, bytes, 0, 1, stream);
    else
        fill_as<double>(t->data, memory, bytes, 0, 1, stream);
    require(cudaStreamSynchronize(stream));
}

__global__ static void read_all(unsigned long long *zeros, long long count)
{
    unsigned long long any = 0;
    FOR_EACH_INDEX (i, count)
        any |= zeros[i];
    if (any != 0) /* never, but the compiler cannot know */
        zeros[0] = any;
}

void read_through_l2(void *zeros, size_t bytes, cudaStream_t stream)
{
    read_all<<<BLOCKS, THREADS, 0, stream>>>(static_cast<unsigned long long *>(zeros), bytes / 8);
}

/* It loads nothing, so that its time does not depend on what the calls have evicted from L2. */
__global__ static void store_word(unsigned *word)
{
    *word = 1;
}

void launch_ordinary_kernel(unsigned *word, cudaStream_t stream)
{
    store_word<<<1, 1, 0, stream>>>(word);
    require(cudaGetLastError());
}

/* It accesses no memory, so it leaves the caches as they are. */
__global__ static void spin(long long cycles)
{
    const long long start = clock64();
    while (clock64() - start < cycles)
        continue;
}

void keep_gpu_busy(cudaStream_t stream)
{
    /* 40 us at 2 GHz, which must be longer than the host takes to queue a call and its events. */
    constexpr long long CYCLES = 80000;
    spin<<<1, 1, 0, stream>>>(CYCLES);
    require(cudaGetLastError());
}
