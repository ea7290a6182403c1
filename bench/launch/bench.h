/* The two measurements of ktune-bench-launch. Both need a current context. */
#ifndef KT_BENCH_LAUNCH_BENCH_H
#define KT_BENCH_LAUNCH_BENCH_H

#include <ktune/ops.h>

#include "bench/median.h"
#include "gpu/driver.h"

/* Ways to launch the same kernels. */
typedef enum way { BY_DRIVER, BY_PLAN, BY_HANDLE, WAY_COUNT } way;

typedef struct host_time {
    double ns[WAY_COUNT];    /* of one launch: the median over the rounds */
    double ratio[WAY_COUNT]; /* the median of each round's time over the driver's in that round */
} host_time;

ktune_status measure_host_time(host_time *repeated, host_time *changing, const ktune_db *db,
                               ktune_error *err);

typedef struct first_call {
    double ms; /* from ktune_open() until the sum is ready */
    bool has_loaded_nvrtc;
} first_call;

/* It is the first only in a process that has not used ktune. */
ktune_status measure_first_call(first_call *out, const char *db_path, ktune_error *err);

/* Device memory with `count` ones, and then room for their sum. */
ktune_status make_ones(float **out, size_t count, ktune_error *err);

/* Fail unless the sum, once `stream` has finished, is `expected`. Then clear it. */
ktune_status check_sum(const float *sum, int64_t expected, CUstream stream, ktune_error *err);

#endif
