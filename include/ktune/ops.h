/*
 * ktune: ready-made operations on device memory. They work straight after install, and get faster
 * once `tune --space reduce` and `tune --space histogram` have run on the GPU.
 *
 *     ktune_db *db;
 *     ktune_handle *handle;
 *     ktune_open(&db, NULL, &err);
 *     ktune_handle_open(&handle, db, &err);
 *     ktune_close(db);
 *
 *     ktune_reduce(handle, sum, KTUNE_F32, input, KTUNE_F32, n, KTUNE_SUM, stream, &err);
 *     ktune_histogram(handle, counts, KTUNE_U64, 256, bytes, KTUNE_U8, n, 0, 256, stream, &err);
 *
 *     ktune_handle_close(handle);
 *
 * What holds for every operation:
 * - Inputs and outputs are in device memory, each aligned to its element's size, and do not
 *   overlap. `count` is any number of elements from 0 up; with 0, the input may be NULL.
 * - The call queues its work on `stream` without waiting for it, and may be captured in a graph.
 * - The calling thread's context must be the handle's, or none.
 * - The first call that needs a config loads it, as ktune_plan_open() would, and may allocate
 *   memory. Later calls with the same types and sizes do neither.
 * - It returns KTUNE_OK; INVALID for a bad argument; UNSUPPORTED for a combination that its comment
 *   does not list; or NO_COMPILER, COMPILE, NO_MEMORY or CUDA.
 */
#ifndef KTUNE_OPS_H
#define KTUNE_OPS_H

#include <ktune/launch.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The type of a buffer's elements. */
typedef enum ktune_type {
    KTUNE_I8 = 1,
    KTUNE_I16 = 2,
    KTUNE_I32 = 3,
    KTUNE_I64 = 4,
    KTUNE_U8 = 5,
    KTUNE_U16 = 6,
    KTUNE_U32 = 7,
    KTUNE_U64 = 8,
    KTUNE_F16 = 9,
    KTUNE_BF16 = 10,
    KTUNE_F32 = 11,
    KTUNE_F64 = 12
} ktune_type;

/** What ktune_reduce() finds. */
typedef enum ktune_reduction {
    KTUNE_SUM = 1,
    KTUNE_MIN = 2,
    KTUNE_MAX = 3,
    KTUNE_ARGMIN = 4,
    KTUNE_ARGMAX = 5
} ktune_reduction;

/**
 * The plans of these operations, in one CUDA context. Like a plan, a handle serves one thread and
 * one stream at a time: its calls, and replays of graphs that hold them, must not overlap on the
 * GPU, or they may give wrong results or fault. For concurrent work, open several handles.
 */
typedef struct ktune_handle ktune_handle;

/**
 * Open a handle in the calling thread's CUDA context, chosen as by ktune_plan_open().
 *
 * It takes winners from `db` and from the shipped tables, but only those of the kernels that this
 * library was built with. If `db` is NULL, or cannot be read when it is needed, only the shipped
 * winners are used. `db` may be closed afterwards. Release `*out` with ktune_handle_close().
 *
 * @return KTUNE_OK, NO_GPU, NO_MEMORY or CUDA. On failure `*out` is NULL.
 */
KTUNE_API ktune_status ktune_handle_open(ktune_handle **out, const ktune_db *db, ktune_error *err);

/**
 * The same, with flags for the handle's plans: 0 or KTUNE_PLAN_NO_PDL. Any other is INVALID.
 *
 * Without that flag, an operation on Hopper or later may use programmatic dependent launch (PDL).
 * It then starts early, but waits for the previous kernel to finish before it accesses memory.
 * If you launch your own next kernel with PDL, it may start while both the operation and the kernel
 * before that are still running. It must call cudaGridDependencySynchronize() before it accesses
 * memory that either of them uses.
 */
KTUNE_API ktune_status ktune_handle_open_with_flags(ktune_handle **out, const ktune_db *db,
                                                    unsigned flags, ktune_error *err);

/** Release `handle`, under the rules of ktune_plan_close(). */
KTUNE_API void ktune_handle_close(ktune_handle *handle);

/**
 * Reduce `count` elements of `input` to the one element of `result`, whose type must be:
 *
 *     type               KTUNE_SUM   KTUNE_MIN, _MAX   KTUNE_ARGMIN, _ARGMAX
 *     F16, BF16, F32     F32         `type`            I64
 *     F64                F64         F64               I64
 *     U8                 U64         U8                I64
 *     I32, I64           I64         `type`            I64
 *
 * - A sum is taken in the result's type; one of I64 wraps. For one handle, summing the same values
 *   at the same address is bitwise reproducible. Another config or GPU may round differently.
 * - NaN propagates to a sum, minimum or maximum. Argmin and argmax give the first NaN's index.
 * - Infinities are values like any other. -0 and +0 are equal, and either may be the extreme.
 * - Among equal extremes, the lowest index wins.
 * - With no elements the sum is 0, the index is -1, the minimum is the type's highest value and
 *   the maximum is its lowest. For floating-point types those are the infinities.
 */
KTUNE_API ktune_status ktune_reduce(ktune_handle *handle, void *result, ktune_type result_type,
                                    const void *input, ktune_type type, int64_t count,
                                    ktune_reduction reduction, ktune_stream stream,
                                    ktune_error *err);

/**
 * Count `count` elements of `samples` into `bins` equal-width bins, from `low` up to but not
 * including `high`. All `bins` elements of `counts` are overwritten.
 *
 * - `type` is U8, U16, I32, F32 or F64.
 * - `counts_type` is U64; or U32 for fewer than 2^32 samples, so that no count can wrap.
 * - `bins` is from 1 to 2^27. Up to 65,536 fit in shared memory; far more are slower.
 * - `low` is below `high`, and `bins * (high - low)` is finite.
 * - Bin i holds the samples x with edge(i) <= x < edge(i + 1), where edge(bins) is `high` and any
 *   other is `low + i * (high - low) / bins`, evaluated in double precision.
 * - Samples outside the range, and NaN, are left out.
 */
KTUNE_API ktune_status ktune_histogram(ktune_handle *handle, void *counts, ktune_type counts_type,
                                       int64_t bins, const void *samples, ktune_type type,
                                       int64_t count, double low, double high, ktune_stream stream,
                                       ktune_error *err);

#ifdef __cplusplus
}
#endif

#endif
