/*
 * The method, which is the same for every contender. A graph holds up to 64 back-to-back calls,
 * each with an input and an output of its own. It is timed after a read that flushes L2. The
 * contenders take turns, and each one's median counts.
 *
 * All work goes on one stream, and none on the default stream. Once other streams have been used,
 * each plain launch may take 0.35 us longer, which would count against peers that make two.
 */
#include "bench/kernels/bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/median.h"

enum { MOST_CALLS = 64, ROUNDS = 15, MOST_OUTPUT_BYTES = 4 * 65536 + SPARE_BYTES };

#define INPUT_BYTES ((size_t)4 << 30)
#define TEMPORARY_BYTES ((size_t)1 << 30)
#define OUTPUT_BYTES ((size_t)MOST_CALLS * MOST_OUTPUT_BYTES)

struct arena {
    ktune_handle *handles[CUB];
    char *inputs;
    char *outputs[CONTENDERS];
    void *temporary;
    void *zeros;
    size_t zero_bytes;
    cudaStream_t stream;
    cudaEvent_t start, stop;
};

static void fail(const char *cause)
{
    fprintf(stderr, "ktune-bench-kernels: %s\n", cause);
    exit(EXIT_FAILURE);
}

void require(cudaError_t error)
{
    if (error != cudaSuccess)
        fail(cudaGetErrorString(error));
}

static void *allocate(const arena *a, size_t bytes)
{
    void *memory;
    require(cudaMalloc(&memory, bytes));
    require(cudaMemsetAsync(memory, 0, bytes, a->stream));
    return memory;
}

arena *arena_open(void)
{
    static arena a;
    int l2_bytes;
    ktune_db *db;
    ktune_error err;
    require(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
    require(cudaStreamCreateWithFlags(&a.stream, cudaStreamNonBlocking));
    a.zero_bytes = 4 * (size_t)l2_bytes;
    a.zeros = allocate(&a, a.zero_bytes);
    a.inputs = allocate(&a, INPUT_BYTES);
    a.temporary = allocate(&a, TEMPORARY_BYTES);
    for (contender who = 0; who < CONTENDERS; who++)
        a.outputs[who] = allocate(&a, OUTPUT_BYTES);
    require(cudaEventCreate(&a.start));
    require(cudaEventCreate(&a.stop));
    if (ktune_open(&db, NULL, &err) != KTUNE_OK)
        printf("Using the shipped winners alone: %s\n", err.message);
    if (ktune_handle_open(&a.handles[KTUNE], db, &err) != KTUNE_OK ||
        ktune_handle_open_with_flags(&a.handles[KTUNE_NO_PDL], db, KTUNE_PLAN_NO_PDL, &err) !=
            KTUNE_OK)
        fail(err.message);
    ktune_close(db);
    return &a;
}

void arena_fill(const arena *a, const task *t)
{
    fill(t, a->inputs, INPUT_BYTES, a->stream);
}

static void call_ktune(ktune_handle *handle, const call *c)
{
    const task *t = c->task;
    ktune_error err;
    const ktune_status status =
        t->bins > 0 ? ktune_histogram(handle, c->output, t->result_type, t->bins, c->input, t->type,
                                      c->count, 0, t->type == KTUNE_U8 ? 256 : 1, c->stream, &err)
                    : ktune_reduce(handle, c->output, t->result_type, c->input, t->type, c->count,
                                   t->reduction, c->stream, &err);
    if (status != KTUNE_OK)
        fail(err.message);
}

static size_t padded(size_t bytes)
{
    return (bytes + 255) / 256 * 256;
}

static size_t result_bytes(const task *t)
{
    return size_of(t->result_type) * (size_t)(t->bins > 0 ? t->bins : 1);
}

static size_t output_stride(const task *t)
{
    return padded(result_bytes(t)) + SPARE_BYTES;
}

static size_t calls_of(const cell *c)
{
    const size_t fitting = INPUT_BYTES / padded(bytes_of(c));
    return fitting < MOST_CALLS ? fitting : MOST_CALLS;
}

static void queue_calls(const arena *a, const cell *c, contender who)
{
    for (size_t i = 0; i < calls_of(c); i++) {
        const call next = {.task = c->task,
                           .output = a->outputs[who] + i * output_stride(c->task),
                           .input = a->inputs + i * padded(bytes_of(c)),
                           .count = c->count,
                           .temporary = a->temporary,
                           .temporary_bytes = TEMPORARY_BYTES,
                           .stream = a->stream};
        if (who == TEXTBOOK)
            call_textbook(&next);
        else if (who == CUB)
            call_cub(next);
        else
            call_ktune(a->handles[who], &next);
    }
}

/* The calls are made once beforehand, so that all code is loaded. */
static cudaGraphExec_t capture(const arena *a, const cell *c, contender who)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    queue_calls(a, c, who);
    require(cudaStreamBeginCapture(a->stream, cudaStreamCaptureModeGlobal));
    queue_calls(a, c, who);
    require(cudaStreamEndCapture(a->stream, &graph));
    require(cudaGraphInstantiate(&ready, graph, 0));
    require(cudaGraphUpload(ready, a->stream));
    require(cudaGraphDestroy(graph));
    return ready;
}

static double sample_us(const arena *a, const cell *c, contender who, cudaGraphExec_t graph)
{
    float milliseconds;
    require(cudaMemsetAsync(a->outputs[who], 0xA5, OUTPUT_BYTES, a->stream));
    read_through_l2(a->zeros, a->zero_bytes, a->stream);
    require(cudaEventRecord(a->start, a->stream));
    require(cudaGraphLaunch(graph, a->stream));
    require(cudaEventRecord(a->stop, a->stream));
    require(cudaEventSynchronize(a->stop));
    require(cudaEventElapsedTime(&milliseconds, a->start, a->stop));
    return 1e3 * milliseconds / (double)calls_of(c);
}

/* Sums of floats are taken in different orders; all else must be equal. */
static bool agree(const task *t, const void *ours, const void *theirs)
{
    if (t->reduction == KTUNE_SUM && t->type == KTUNE_F32)
        return fabsf(*(const float *)ours / *(const float *)theirs - 1) < 1e-5F;
    if (t->reduction == KTUNE_SUM && t->type == KTUNE_F64)
        return fabs(*(const double *)ours / *(const double *)theirs - 1) < 1e-13;
    return memcmp(ours, theirs, result_bytes(t)) == 0;
}

static void download(const arena *a, void *to, const void *from, size_t bytes)
{
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, a->stream));
    require(cudaStreamSynchronize(a->stream));
}

static void check_outputs(const arena *a, const cell *c, contender who)
{
    static double ours[MOST_OUTPUT_BYTES / sizeof(double)], theirs[sizeof ours / sizeof *ours];
    for (size_t i = 0; i < calls_of(c); i++) {
        const size_t at = i * output_stride(c->task);
        download(a, ours, a->outputs[who] + at, result_bytes(c->task));
        download(a, theirs, a->outputs[CUB] + at, result_bytes(c->task));
        if (agree(c->task, ours, theirs))
            continue;
        fprintf(stderr, "%s of %d elements, contender %d: ", c->task->name, c->count, who);
        fail("the result is not CUB's");
    }
}

void arena_time(const arena *a, cell *c)
{
    const contender end = has_textbook(c->task) ? CONTENDERS : TEXTBOOK;
    cudaGraphExec_t graphs[CONTENDERS];
    double samples[CONTENDERS][ROUNDS];
    for (contender who = 0; who < end; who++)
        graphs[who] = capture(a, c, who);
    for (int round = 0; round < ROUNDS; round++) {
        for (contender turn = 0; turn < end; turn++) {
            const contender who = (turn + round) % end;
            samples[who][round] = sample_us(a, c, who, graphs[who]);
        }
    }
    for (contender who = 0; who < end; who++) {
        if (who != CUB)
            check_outputs(a, c, who);
        c->time_us[who] = median(samples[who], ROUNDS);
        require(cudaGraphExecDestroy(graphs[who]));
    }
}
