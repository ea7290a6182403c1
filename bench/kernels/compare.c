/*
 * The method, which is the same for every contender. A sample is a read that flushes L2, and then
 * up to 64 calls, each with an input and an output of its own. So in every way of calling, the
 * inputs are cold, and only the first call follows the flush directly.
 *
 *   AFTER_KERNEL   A graph holds the calls, each after a small kernel that is launched without
 *                  programmatic dependent launch. The time of a graph of only those is subtracted.
 *   BACK_TO_BACK   A graph holds the calls and nothing else.
 *   ALONE          Each call is between two events, with no graph. The sample is their median time.
 *
 * All ways and contenders take turns, and the median of each one's samples counts.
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

/* In place of a contender: the ordinary kernels with no calls between them. */
#define NO_CALLS CONTENDERS

/* The samples of one contender in one way. */
typedef struct series {
    way how;
    contender who;
    char *outputs;
    cudaGraphExec_t graph; /* NULL for ALONE */
    double samples_us[ROUNDS];
} series;

struct arena {
    ktune_handle *handles[CUB];
    char *inputs;
    char *outputs[WAYS][NO_CALLS + 1];
    unsigned *word; /* the ordinary kernel's output */
    void *temporary;
    void *zeros;
    size_t zero_bytes;
    cudaStream_t stream;
    cudaEvent_t starts[MOST_CALLS], stops[MOST_CALLS];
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
    for (way how = 0; how < WAYS; how++)
        for (contender who = 0; who <= NO_CALLS; who++)
            a.outputs[how][who] = allocate(&a, OUTPUT_BYTES);
    a.word = allocate(&a, sizeof *a.word);
    for (size_t i = 0; i < MOST_CALLS; i++) {
        require(cudaEventCreate(&a.starts[i]));
        require(cudaEventCreate(&a.stops[i]));
    }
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

static void queue_call(const arena *a, const cell *c, const series *s, size_t i)
{
    const call next = {.task = c->task,
                       .output = s->outputs + i * output_stride(c->task),
                       .input = a->inputs + i * padded(bytes_of(c)),
                       .count = c->count,
                       .temporary = a->temporary,
                       .temporary_bytes = TEMPORARY_BYTES,
                       .stream = a->stream};
    if (s->who == TEXTBOOK)
        call_textbook(&next);
    else if (s->who == CUB)
        call_cub(next);
    else if (s->who != NO_CALLS)
        call_ktune(a->handles[s->who], &next);
}

/* The host queues the timed work while the GPU is busy, so that its launch time does not count. */
static void start_interval(const arena *a, size_t i)
{
    keep_gpu_busy(a->stream);
    require(cudaEventRecord(a->starts[i], a->stream));
}

static void stop_interval(const arena *a, size_t i)
{
    require(cudaEventRecord(a->stops[i], a->stream));
}

static double median_interval_us(const arena *a, size_t count)
{
    double times_us[MOST_CALLS];
    require(cudaStreamSynchronize(a->stream));
    for (size_t i = 0; i < count; i++) {
        float milliseconds;
        require(cudaEventElapsedTime(&milliseconds, a->starts[i], a->stops[i]));
        times_us[i] = 1e3 * milliseconds;
    }
    return median(times_us, count);
}

static void queue_calls(const arena *a, const cell *c, const series *s)
{
    for (size_t i = 0; i < calls_of(c); i++) {
        if (s->how == AFTER_KERNEL)
            launch_ordinary_kernel(a->word, a->stream);
        if (s->how == ALONE)
            start_interval(a, i);
        queue_call(a, c, s, i);
        if (s->how == ALONE)
            stop_interval(a, i);
    }
}

static cudaGraphExec_t capture(const arena *a, const cell *c, const series *s)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    require(cudaStreamBeginCapture(a->stream, cudaStreamCaptureModeGlobal));
    queue_calls(a, c, s);
    require(cudaStreamEndCapture(a->stream, &graph));
    require(cudaGraphInstantiate(&ready, graph, 0));
    require(cudaGraphUpload(ready, a->stream));
    require(cudaGraphDestroy(graph));
    return ready;
}

/* The calls are made once beforehand, so that all code is loaded. */
static series prepare(const arena *a, const cell *c, way how, contender who)
{
    series s = {.how = how, .who = who, .outputs = a->outputs[how][who]};
    queue_calls(a, c, &s);
    if (how != ALONE)
        s.graph = capture(a, c, &s);
    return s;
}

static double sample_us(const arena *a, const cell *c, const series *s)
{
    require(cudaMemsetAsync(s->outputs, 0xA5, OUTPUT_BYTES, a->stream));
    read_through_l2(a->zeros, a->zero_bytes, a->stream);
    if (s->how == ALONE) {
        queue_calls(a, c, s);
        return median_interval_us(a, calls_of(c));
    }
    start_interval(a, 0);
    require(cudaGraphLaunch(s->graph, a->stream));
    stop_interval(a, 0);
    return median_interval_us(a, 1) / (double)calls_of(c);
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

static void fail_series(const cell *c, const series *s, const char *cause)
{
    fprintf(stderr, "%s of %d elements, %s, %s: ", c->task->name, c->count, contender_names[s->who],
            way_names[s->how]);
    fail(cause);
}

static void check_outputs(const arena *a, const cell *c, const series *s)
{
    static double ours[MOST_OUTPUT_BYTES / sizeof(double)], theirs[sizeof ours / sizeof *ours];
    for (size_t i = 0; i < calls_of(c); i++) {
        const size_t at = i * output_stride(c->task);
        download(a, ours, s->outputs + at, result_bytes(c->task));
        download(a, theirs, a->outputs[BACK_TO_BACK][CUB] + at, result_bytes(c->task));
        if (!agree(c->task, ours, theirs))
            fail_series(c, s, "the result is not that of CUB's back-to-back call");
    }
}

void arena_time(const arena *a, cell *c)
{
    const contender end = has_textbook(c->task) ? CONTENDERS : TEXTBOOK;
    series all[1 + WAYS * CONTENDERS] = {prepare(a, c, AFTER_KERNEL, NO_CALLS)};
    size_t count = 1;
    for (way how = 0; how < WAYS; how++)
        for (contender who = 0; who < end; who++)
            all[count++] = prepare(a, c, how, who);
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            series *const s = &all[(turn + round) % count];
            s->samples_us[round] = sample_us(a, c, s);
        }
    }
    const double ordinary_us = median(all[0].samples_us, ROUNDS);
    for (series *s = all + 1; s < all + count; s++) {
        check_outputs(a, c, s);
        const double time_us =
            median(s->samples_us, ROUNDS) - (s->how == AFTER_KERNEL ? ordinary_us : 0);
        if (time_us <= 0)
            fail_series(c, s, "the calls added no time; is another program using the GPU?");
        c->time_us[s->how][s->who] = time_us;
    }
    for (const series *s = all; s < all + count; s++)
        if (s->graph)
            require(cudaGraphExecDestroy(s->graph));
}
