/* The ready-made operations, timed beside CUB and the textbook kernels. */
#ifndef BENCH_KERNELS_BENCH_H
#define BENCH_KERNELS_BENCH_H

#include <cuda_runtime_api.h>
#include <ktune/ops.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum data_kind { UNIFORM, SKEWED, CONSTANT } data_kind;

/* A reduction, or else a histogram with u32 counts: of bytes over 0 to 256, of floats 0 to 1. */
typedef struct task {
    const char *name;
    ktune_type type;
    ktune_type result_type;
    ktune_reduction reduction;
    int bins;
    data_kind data;
} task;

typedef struct call {
    const task *task;
    void *output; /* with room for `SPARE_BYTES` more */
    const void *input;
    int count;
    void *temporary;
    size_t temporary_bytes;
    cudaStream_t stream;
} call;

enum { SPARE_BYTES = 256 };

typedef enum contender { KTUNE, KTUNE_NO_PDL, CUB, TEXTBOOK, CONTENDERS } contender;

/* The ways of calling, in the order in which they are reported. compare.c describes them. */
typedef enum way { AFTER_KERNEL, BACK_TO_BACK, ALONE, WAYS } way;

/* One task at one size. A contender that does not take part has the time 0. */
typedef struct cell {
    const task *task;
    int count;
    double time_us[WAYS][CONTENDERS];
} cell;

static inline size_t size_of(ktune_type type)
{
    return type == KTUNE_U8                                              ? 1
           : type == KTUNE_F16                                           ? 2
           : type == KTUNE_F32 || type == KTUNE_I32 || type == KTUNE_U32 ? 4
                                                                         : 8;
}

static inline size_t bytes_of(const cell *c)
{
    return (size_t)c->count * size_of(c->task->type);
}

/* Exit, unless the call succeeded. */
void require(cudaError_t error);

/* peers.cu. */
int peers_architecture(void); /* what their code was compiled for, such as 90; 0 if none loads */
const char *cub_version(void);
void call_cub(call c); /* a copy, since CUB takes the size of its storage by reference */
bool has_textbook(const task *t);
void call_textbook(const call *c);

/* data.cu */
void fill(const task *t, void *memory, size_t bytes, cudaStream_t stream);
void read_through_l2(void *zeros, size_t bytes, cudaStream_t stream);
void launch_ordinary_kernel(unsigned *word, cudaStream_t stream);
void keep_gpu_busy(cudaStream_t stream);

/* compare.c */
typedef struct arena arena;
arena *arena_open(void);
void arena_fill(const arena *a, const task *t);
void arena_time(const arena *a, cell *c);

/* report.c */
extern const char *const contender_names[CONTENDERS];
extern const char *const way_names[WAYS];
void print_heading(uint64_t seed);
void print_cell(const cell *c);
void print_summary(const cell *cells, size_t count);
void write_json(FILE *file, uint64_t seed, const cell *cells, size_t count);

#ifdef __cplusplus
}
#endif

#endif
