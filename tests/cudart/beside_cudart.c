/* The shared library beside the CUDA runtime: its context, streams, graphs and reset. */
#include <cuda_runtime_api.h>
#include <ktune/ops.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

enum { N = 100000 };

static ktune_error err;

static void require(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s fails; ktune: %s; CUDA: %s\n", line, condition, err.message,
                cudaGetErrorString(cudaGetLastError()));
        exit(EXIT_FAILURE);
    }
}

/* N ones, and then room for their sum. */
static float *make_ones(void)
{
    static float ones[N + 1];
    void *memory = NULL;
    for (size_t i = 0; i < N; i++)
        ones[i] = 1;
    REQUIRE(cudaMalloc(&memory, sizeof ones) == cudaSuccess);
    REQUIRE(cudaMemcpy(memory, ones, sizeof ones, cudaMemcpyHostToDevice) == cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    return memory;
}

static void queue_sum(ktune_handle *handle, float *ones, int64_t n, cudaStream_t stream)
{
    REQUIRE(ktune_reduce(handle, ones + N, KTUNE_F32, ones, KTUNE_F32, n, KTUNE_SUM, stream,
                         &err) == KTUNE_OK);
}

static float read_sum(const float *ones, cudaStream_t stream)
{
    float sum = 0;
    REQUIRE(cudaMemcpyAsync(&sum, ones + N, sizeof sum, cudaMemcpyDeviceToHost, stream) ==
            cudaSuccess);
    REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
    return sum;
}

static void every_kind_of_stream_serves(ktune_handle *handle, float *ones)
{
    cudaStream_t streams[] = {NULL, cudaStreamLegacy, cudaStreamPerThread, NULL};
    REQUIRE(cudaStreamCreateWithFlags(&streams[3], cudaStreamNonBlocking) == cudaSuccess);
    for (int i = 0; i < 4; i++) {
        queue_sum(handle, ones, N - i, streams[i]);
        REQUIRE(read_sum(ones, streams[i]) == (float)(N - i));
    }
}

static void the_runtime_captures_a_call(ktune_handle *handle, float *ones)
{
    cudaStream_t stream = cudaStreamPerThread;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    const float before = read_sum(ones, stream);
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    queue_sum(handle, ones, 777, stream);
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    REQUIRE(read_sum(ones, stream) == before);
    REQUIRE(cudaGraphInstantiate(&exec, graph, 0) == cudaSuccess);
    REQUIRE(cudaGraphLaunch(exec, stream) == cudaSuccess);
    REQUIRE(read_sum(ones, stream) == 777);
}

/* The new context's memory is likely to be at the addresses that the old handle had. */
static void closing_after_a_reset_frees_nothing_of_the_new_context(ktune_handle *old)
{
    ktune_handle *handle;
    REQUIRE(cudaDeviceReset() == cudaSuccess);
    float *ones = make_ones();
    REQUIRE(ktune_handle_open(&handle, NULL, &err) == KTUNE_OK);
    queue_sum(handle, ones, N, NULL);
    REQUIRE(read_sum(ones, NULL) == N);
    ktune_handle_close(old);
    queue_sum(handle, ones, N - 1, NULL);
    REQUIRE(read_sum(ones, NULL) == N - 1);
    ktune_handle_close(handle);
}

int main(void)
{
    ktune_handle *handle; /* before the runtime has started: they must come to share a context */
    REQUIRE(ktune_handle_open(&handle, NULL, &err) == KTUNE_OK);
    float *ones = make_ones();
    every_kind_of_stream_serves(handle, ones);
    the_runtime_captures_a_call(handle, ones);
    closing_after_a_reset_frees_nothing_of_the_new_context(handle);
    return EXIT_SUCCESS;
}
