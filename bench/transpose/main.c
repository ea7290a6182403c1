/*
 * The tuned examples/transpose beside a device-to-device copy of the same bytes.
 *
 *     tune --space examples/transpose/transpose.yaml && ktune-bench-transpose [ROWS COLUMNS]
 *
 * Both are timed alike and in turns: events around back-to-back calls, which go round four pairs
 * of buffers so that none finds its data in L2.
 */
#include <ktune/launch.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/median.h"
#include "gpu/device.h"
#include "gpu/driver.h"

enum { PAIRS = 4, CALLS = 4 * PAIRS, ROUNDS = 21 };

typedef struct bench {
    ktune_plan *plan;
    CUstream stream;
    CUevent start, stop;
    int64_t sizes[2];
    size_t bytes; /* of a matrix */
    CUdeviceptr in[PAIRS], out[PAIRS];
    ktune_error err;
} bench;

static void check(const bench *b, ktune_status status)
{
    if (status != KTUNE_OK) {
        fprintf(stderr, "%s\n", b->err.message);
        exit(EXIT_FAILURE);
    }
}

#define CUDA(b, ...) check(b, KT_CUDA(&(b)->err, __VA_ARGS__))

static void copy(bench *b, int pair)
{
    CUDA(b, cuMemcpyDtoDAsync_v2, b->out[pair], b->in[pair], b->bytes, b->stream);
}

static void transpose(bench *b, int pair)
{
    const void *args[] = {&b->in[pair], &b->out[pair]};
    check(b, ktune_plan_launch(b->plan, b->sizes, 2, args, 2, b->stream, &b->err));
}

/* The untimed calls keep the GPU busy while the first timed ones are queued. */
static double time_call_us(bench *b, void (*call)(bench *, int))
{
    float milliseconds;
    for (int i = 0; i < PAIRS; i++)
        call(b, i);
    CUDA(b, cuEventRecord, b->start, b->stream);
    for (int i = 0; i < CALLS; i++)
        call(b, i % PAIRS);
    CUDA(b, cuEventRecord, b->stop, b->stream);
    CUDA(b, cuStreamSynchronize, b->stream);
    CUDA(b, cuEventElapsedTime, &milliseconds, b->start, b->stop);
    return 1e3 * (double)milliseconds / CALLS;
}

static double median_gbps(const bench *b, double *samples_us)
{
    return 2e-3 * (double)b->bytes / median(samples_us, ROUNDS);
}

static void compare(bench *b, int64_t rows, int64_t columns)
{
    double copy_us[ROUNDS];
    double transpose_us[ROUNDS];
    ktune_match match;
    b->sizes[0] = rows;
    b->sizes[1] = columns;
    b->bytes = (size_t)(rows * columns) * sizeof(float);
    for (int i = 0; i < PAIRS; i++) {
        CUDA(b, cuMemAlloc_v2, &b->in[i], b->bytes);
        CUDA(b, cuMemAlloc_v2, &b->out[i], b->bytes);
        CUDA(b, cuMemsetD8Async, b->in[i], 0x3C, b->bytes, b->stream);
    }
    for (int round = 0; round < ROUNDS; round++) {
        copy_us[round] = time_call_us(b, copy);
        transpose_us[round] = time_call_us(b, transpose);
    }
    const double copy_gbps = median_gbps(b, copy_us);
    const double transpose_gbps = median_gbps(b, transpose_us);
    ktune_plan_config(b->plan, &match);
    printf("%6" PRId64 " %8" PRId64 " %10.0f %15.0f %7.1f%%  %s\n", rows, columns, copy_gbps,
           transpose_gbps, 100 * transpose_gbps / copy_gbps, ktune_match_name(match));
    for (int i = 0; i < PAIRS; i++) {
        CUDA(b, cuMemFree_v2, b->in[i]);
        CUDA(b, cuMemFree_v2, b->out[i]);
    }
}

static void open_bench(bench *b)
{
    const int64_t largest[] = {1 << 20, 1 << 20};
    ktune_db *db;
    ktune_table *table;
    kt_gpu gpu;
    check(b, ktune_open(&db, NULL, &b->err));
    check(b, ktune_table_open(&table, db, "transpose", NULL, "rows=? columns=?", &b->err));
    check(b,
          ktune_plan_open(&b->plan, table, "const float *in, float *out", largest, 2, 0, &b->err));
    ktune_table_close(table);
    ktune_close(db);
    check(b, kt_device_describe_current(&gpu, &b->err));
    CUDA(b, cuStreamCreate, &b->stream, CU_STREAM_NON_BLOCKING);
    CUDA(b, cuEventCreate, &b->start, CU_EVENT_DEFAULT);
    CUDA(b, cuEventCreate, &b->stop, CU_EVENT_DEFAULT);
    printf("%s\n  rows  columns  copy GB/s  transpose GB/s    share  match\n", gpu.name);
}

static void close_bench(bench *b)
{
    ktune_plan_close(b->plan);
    CUDA(b, cuEventDestroy_v2, b->start);
    CUDA(b, cuEventDestroy_v2, b->stop);
    CUDA(b, cuStreamDestroy_v2, b->stream);
}

int main(int argc, char **argv)
{
    static const int64_t shapes[][2] = {{4096, 4096}, {8192, 8192}, {2000, 12000}};
    const int64_t rows = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    const int64_t columns = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    bench b = {0};
    if (argc > 1 && (rows < 1 || columns < 1 || rows > 1 << 20 || columns > 1 << 20)) {
        fprintf(stderr, "usage: %s [ROWS COLUMNS], each from 1 to 1048576\n", argv[0]);
        return 2;
    }
    open_bench(&b);
    if (argc > 1)
        compare(&b, rows, columns);
    for (size_t i = 0; argc == 1 && i < KT_COUNT(shapes); i++)
        compare(&b, shapes[i][0], shapes[i][1]);
    close_bench(&b);
    return EXIT_SUCCESS;
}
