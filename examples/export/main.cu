// Time saxpy's winners as nvcc builds them from an exported header, beside a plan that runs NVRTC's
// build of the same winners. Only that comparison needs libktune. run.sh has the commands.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include <ktune/launch.h>

#include "tuned_saxpy.cuh"

constexpr int64_t LARGEST = 1 << 24;
constexpr int CALLS = 50; // in a graph, so that the host's cost of a launch does not count
constexpr int ROUNDS = 21;

using Launch = std::function<void(int64_t n)>;

struct Data {
    float a = 2;
    float *x;
    float *y;
    cudaStream_t stream;
};

static void require(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static void check(cudaError_t status)
{
    require(status == cudaSuccess, cudaGetErrorString(status));
}

static void verify(const Launch &launch, const Data &data, int64_t n)
{
    // Small integers, so that every result is exact.
    std::vector<float> host(n);
    for (int64_t i = 0; i < n; i++)
        host[i] = (float)(1 + i % 1000);
    const size_t bytes = n * sizeof(float);
    check(cudaMemcpyAsync(data.x, host.data(), bytes, cudaMemcpyHostToDevice, data.stream));
    check(cudaMemcpyAsync(data.y, host.data(), bytes, cudaMemcpyHostToDevice, data.stream));
    launch(n);
    check(cudaMemcpyAsync(host.data(), data.y, bytes, cudaMemcpyDeviceToHost, data.stream));
    check(cudaStreamSynchronize(data.stream));
    for (int64_t i = 0; i < n; i++)
        require(host[i] == (float)(3 * (1 + i % 1000)), "the result is wrong");
}

static cudaGraphExec_t capture(const Launch &launch, cudaStream_t stream, int64_t n)
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int call = 0; call < CALLS; call++)
        launch(n);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    check(cudaGraphDestroy(graph));
    return runnable;
}

static float microseconds_a_call(cudaGraphExec_t graph, cudaStream_t stream)
{
    cudaEvent_t start;
    cudaEvent_t stop;
    float milliseconds;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    check(cudaGraphLaunch(graph, stream)); // keeps the GPU busy while the rest is queued
    check(cudaEventRecord(start, stream));
    check(cudaGraphLaunch(graph, stream));
    check(cudaEventRecord(stop, stream));
    check(cudaStreamSynchronize(stream));
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(stop));
    return milliseconds * 1000 / CALLS;
}

// The median time of each launch method. They are interleaved, so clock drift favours neither.
static std::vector<float> race(const std::vector<Launch> &ways, const Data &data, int64_t n)
{
    std::vector<cudaGraphExec_t> graphs;
    for (const Launch &way : ways) {
        verify(way, data, n);
        graphs.push_back(capture(way, data.stream, n));
    }
    std::vector<std::vector<float>> samples(ways.size());
    for (int round = 0; round < ROUNDS; round++)
        for (size_t way = 0; way < ways.size(); way++)
            samples[way].push_back(microseconds_a_call(graphs[way], data.stream));

    std::vector<float> medians;
    for (size_t way = 0; way < ways.size(); way++) {
        std::sort(samples[way].begin(), samples[way].end());
        medians.push_back(samples[way][ROUNDS / 2]);
        check(cudaGraphExecDestroy(graphs[way]));
    }
    return medians;
}

static ktune_plan *open_plan()
{
    ktune_error err;
    ktune_db *db;
    ktune_table *table;
    ktune_plan *plan;
    require(ktune_open(&db, nullptr, &err) == KTUNE_OK, err.message);
    require(ktune_table_open(&table, db, "saxpy", nullptr,
                             "n=? ktune.revision=" KTUNE_SAXPY_REVISION, &err) == KTUNE_OK,
            err.message);
    require(ktune_plan_open(&plan, table, "float a, const float *x, float *y", &LARGEST, 1, 0,
                            &err) == KTUNE_OK,
            err.message);
    ktune_table_close(table);
    ktune_close(db);
    return plan;
}

int main()
{
    Data data;
    cudaDeviceProp gpu;
    check(cudaGetDeviceProperties(&gpu, 0));
    check(cudaMalloc(&data.x, LARGEST * sizeof(float)));
    check(cudaMalloc(&data.y, LARGEST * sizeof(float)));
    check(cudaStreamCreateWithFlags(&data.stream, cudaStreamNonBlocking));
    const ktune_saxpy_table *table = ktune_saxpy_find(gpu.name);
    ktune_plan *plan = open_plan();

    const Launch by_header = [&](int64_t n) {
        check(tuned_saxpy(table, n, data.a, data.x, data.y, data.stream));
    };
    const Launch by_plan = [&](int64_t n) {
        ktune_error err;
        const void *args[] = {&data.a, &data.x, &data.y};
        require(ktune_plan_launch(plan, &n, 1, args, 3, data.stream, &err) == KTUNE_OK,
                err.message);
    };

    printf("%s, with a warm cache\n", gpu.name);
    printf("%10s %6s %6s %8s %10s %10s %6s\n", "n", "block", "items", "match", "nvcc, us",
           "NVRTC, us", "ratio");
    for (const int64_t n : {65536, 1000003, 1048576, 16777216}) {
        const std::vector<float> times = race({by_header, by_plan}, data, n);
        kt_match match;
        ktune_match plan_match;
        const ktune_saxpy_config *config = ktune_saxpy_lookup(table, n, &match);
        const ktune_config *plan_config = ktune_plan_config(plan, &plan_match);
        require(config->block == ktune_config_int(plan_config, "block", 0) &&
                    config->items == ktune_config_int(plan_config, "items", 0) &&
                    (int)match == (int)plan_match,
                "the header and the library give different answers");
        printf("%10lld %6d %6d %8s %10.2f %10.2f %6.3f\n", (long long)n, (int)config->block,
               (int)config->items, ktune_match_name(plan_match), times[0], times[1],
               times[0] / times[1]);
    }
    ktune_plan_close(plan);
    puts("Every result is right.");
}
