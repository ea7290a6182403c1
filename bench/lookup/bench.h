/* How long a lookup takes, and the opening of its table. It needs no GPU. */
#ifndef KT_BENCH_LOOKUP_BENCH_H
#define KT_BENCH_LOOKUP_BENCH_H

#include "base/util/error.h"
#include "bench/median.h"
#include "tuner/domain/random.h"

#define BENCH_GPU "sm_90"
#define BENCH_SPACE "bench"

enum { BENCH_MAX_SIZES = 3, BENCH_MAX_THREADS = 64 };

/* A database of made-up winners. */
typedef struct bench_tuning {
    size_t size_count;
    const char *constraint;
    size_t table_count; /* each has its own `type`, from t0 on */
    size_t rows_per_table;
    size_t trials_per_row;
    size_t region_count; /* of a range table over the first table's sizes */
} bench_tuning;

/* Write the database, and its space beside it. */
ktune_status bench_write_tuning(const char *path, const bench_tuning *tuning, ktune_error *err);

/* The query of the first table, with every size open. */
const char *bench_query(size_t size_count);

/* Evenly spread by ratio, over the range in which the winners were tuned. */
int64_t bench_random_size(size_t size_count, kt_random *random);

/* Nanoseconds of a thread's own processor time for one lookup: the median of some rounds. */
typedef struct bench_lookups {
    double alone_ns;
    double slowest_thread_ns; /* with all the threads at work in one table */
    double scan_ns;           /* of a linear scan that gives the same answers */
} bench_lookups;

ktune_status bench_time_lookups(bench_lookups *out, const char *path, size_t size_count,
                                bool asks_small_sizes, size_t thread_count, ktune_error *err);

/* The cost to a new process, with the file in the system's cache: medians of some processes. */
typedef struct bench_cost {
    double cpu_ms;
    double wall_ms;
    double megabytes; /* by which its peak resident memory grew */
} bench_cost;

/* `way` is "table", or "select" to do no more than read that table's rows from SQLite. */
ktune_status bench_time_opening(bench_cost *out, const char *path, const char *way,
                                ktune_error *err);

/* What that new process does, when started as `ktune-bench-lookup --open WAY PATH`. */
ktune_status bench_open_once(const char *way, const char *path, ktune_error *err);

double bench_thread_seconds(void);

#endif
