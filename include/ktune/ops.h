/*
 * ktune: ready-made operations on device memory. They work straight after install, and get faster
 * once `tune` has run their spaces on the GPU.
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
 *   overlap. Sizes are from 0 up, and may exceed 2^32. An array with no elements may be NULL.
 * - The call queues its work on `stream` without waiting for it, and may be captured in a graph.
 * - The calling thread's context must be the handle's, or none.
 * - The first call that needs a config loads it, as ktune_plan_open() would, and may allocate
 *   memory. Later calls with the same types and sizes do neither: see also
 *   ktune_handle_set_preloading().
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

/**
 * What a reduction finds, and the type that its results must have. Each takes F16, BF16, F32 and
 * F64, and those up to KTUNE_MIN_MAX also take U8, I32 and I64.
 *
 *     type               _MIN, _MAX, _MIN_MAX   _ARGMIN, _ARGMAX   all others
 *     F16, BF16, F32     `type`                 I64                F32
 *     F64                F64                    I64                F64
 *     U8                 U8                     I64                U64
 *     I32, I64           `type`                 I64                I64
 *
 * Those that find two values have twice the results: all of the first kind, and then the others.
 *
 * - Arithmetic is in the result's type, so a sum of I64 wraps, and a norm is infinite if the sum of
 *   squares is. The variance is found in one pass, but from distances to the mean, so it survives a
 *   large mean. Logsumexp does not overflow; in F32 each exponential is within about 2^-21.
 * - NaN propagates to every result. Argmin and argmax give the first NaN's index.
 * - Infinities are values like any other, except that they make the variance NaN, and the mean
 *   infinite or NaN. -0 and +0 are equal, and either may be the extreme.
 * - Among equal extremes, the lowest index wins. An index counts from the start of its own span.
 * - With no elements the sum and the norm are 0, logsumexp is -infinity, the mean is NaN, and the
 *   index is -1. The minimum is then the type's highest value and the maximum its lowest, which for
 *   floating-point types are the infinities. A variance whose divisor is not positive is NaN.
 * - For one handle, the same values at the same addresses give the same bits at every launch.
 *   Another config or GPU may round differently.
 */
typedef enum ktune_reduction {
    KTUNE_SUM = 1,
    KTUNE_MIN = 2,
    KTUNE_MAX = 3,
    KTUNE_ARGMIN = 4,
    KTUNE_ARGMAX = 5,
    KTUNE_MIN_MAX = 6,
    KTUNE_MEAN_VARIANCE = 7,        /* whose divisor is the number of elements */
    KTUNE_MEAN_SAMPLE_VARIANCE = 8, /* or one less */
    KTUNE_NORM = 9,                 /* the L2 norm */
    KTUNE_LOGSUMEXP = 10,
    KTUNE_FIRST_CUSTOM = 1024, /* from here on, values come from ktune_handle_add_reduction() */
    KTUNE_LAST_CUSTOM = 65535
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
 * While this is on, an operation queues nothing, and does not use its device pointers. It loads the
 * code, and allocates the memory, for all calls like it with sizes up to its own. Code that is not
 * cached on disk is compiled, which takes a fraction of a second for each config. A histogram's
 * `weights` and `edges` still choose its kind, by being NULL or not.
 */
KTUNE_API void ktune_handle_set_preloading(ktune_handle *handle, bool is_on);

/* Reductions. */

/** Reduce all `count` elements of `input`. */
KTUNE_API ktune_status ktune_reduce(ktune_handle *handle, void *result, ktune_type result_type,
                                    const void *input, ktune_type type, int64_t count,
                                    ktune_reduction reduction, ktune_stream stream,
                                    ktune_error *err);

/** Reduce a contiguous array of shape (outer, length, inner) to results of shape (outer, inner). */
KTUNE_API ktune_status ktune_reduce_axis(ktune_handle *handle, void *results,
                                         ktune_type result_type, const void *input, ktune_type type,
                                         int64_t outer, int64_t length, int64_t inner,
                                         ktune_reduction reduction, ktune_stream stream,
                                         ktune_error *err);

/**
 * Reduce each of `rows` rows of `length` elements. A row starts `pitch` elements after the one
 * before, which is at least `length`. The elements between rows may be read, but are not used.
 */
KTUNE_API ktune_status ktune_reduce_rows(ktune_handle *handle, void *results,
                                         ktune_type result_type, const void *input, ktune_type type,
                                         int64_t rows, int64_t length, int64_t pitch,
                                         ktune_reduction reduction, ktune_stream stream,
                                         ktune_error *err);

/**
 * Reduce each of `segments` segments of the `count` elements of `input`. Segment i runs from
 * `offsets[i]` up to `offsets[i + 1]`, and may be empty.
 *
 * `offsets` is in device memory, and has `segments + 1` elements of I64, or of I32 if `count` is
 * below 2^31. They must be sorted, and from 0 to `count`. If they are not, the results are
 * unspecified, but no other memory is accessed.
 */
KTUNE_API ktune_status ktune_reduce_segments(ktune_handle *handle, void *results,
                                             ktune_type result_type, const void *input,
                                             ktune_type type, int64_t count, const void *offsets,
                                             ktune_type offset_type, int64_t segments,
                                             ktune_reduction reduction, ktune_stream stream,
                                             ktune_error *err);

/** As ktune_reduce_axis() with KTUNE_SUM, for the products of `x` and `y`, which may overlap. */
KTUNE_API ktune_status ktune_dot(ktune_handle *handle, void *results, ktune_type result_type,
                                 const void *x, const void *y, ktune_type type, int64_t outer,
                                 int64_t length, int64_t inner, ktune_stream stream,
                                 ktune_error *err);

/**
 * Define a reduction by three expressions in CUDA C++, for use with this handle:
 *
 *     ktune_handle_add_reduction(&l1_norm, handle, "fabs(x)", "a + b", "0", &err);
 *
 * `map` makes a partial result of an element `x`, which is a float for F16 and BF16, and an int for
 * U8. `combine` joins two partial results `a` and `b`; it must be associative and commutative.
 * `identity` is the result of no elements. All three are converted to the call's result type, which
 * may be F32, F64, I32, I64, U32 or U64. They can use CUDA's math functions and INFINITY.
 *
 * Each is one line of up to 1,000 characters. They are compiled by the first call that uses them,
 * which gives COMPILE if that fails. Until it is tuned, the reduction uses the configs of the sum.
 * Adding the same expressions again gives the same value.
 *
 * @return KTUNE_OK; INVALID for a NULL argument, or text that is no such line; or NO_MEMORY.
 */
KTUNE_API ktune_status ktune_handle_add_reduction(ktune_reduction *out, ktune_handle *handle,
                                                  const char *map, const char *combine,
                                                  const char *identity, ktune_error *err);

/* Histograms. */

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

/**
 * The bins along one axis, by NumPy's rules. Bin i holds the samples x with edge(i) <= x <
 * edge(i + 1), compared in double precision. Samples outside all bins, and NaN, are left out.
 */
typedef struct ktune_bins {
    int64_t count;
    /*
     * Even bins: edge(count) is `high`, and any other is `i * ((high - low) / count) + low`, as
     * numpy.linspace() rounds it. A bin must be at least 2^-48 as wide as the larger end.
     */
    double low, high;
    const double *edges; /* or else `count + 1` edges in device memory, sorted, and with no NaN */
    bool is_closed;      /* the last bin holds its upper edge too, as in NumPy and PyTorch */
} ktune_bins;

/**
 * Make a histogram of each of `rows` rows of `length` samples, which start `pitch` elements apart.
 * All `rows * bins->count` elements of `counts` are overwritten.
 *
 * - `type` is U8, U16, I32, I64, F16, BF16, F32 or F64. A row has up to 2^27 bins, and there
 *   are fewer than 2^31 rows.
 * - Without `weights`, the counts are U64, and `weight_type` is ignored.
 * - `weights` are F32 or F64, and lie as the samples do. Each bin then gets the F64 sum of its
 *   samples' weights. Their order varies, so its last bits may differ from launch to launch.
 */
KTUNE_API ktune_status ktune_histogram_1d(ktune_handle *handle, void *counts,
                                          const ktune_bins *bins, const void *samples,
                                          ktune_type type, const void *weights,
                                          ktune_type weight_type, int64_t rows, int64_t length,
                                          int64_t pitch, ktune_stream stream, ktune_error *err);

/**
 * The same for pairs of samples, with counts of shape (rows, bins[0].count, bins[1].count). Both
 * axes must have `edges`, or neither.
 */
KTUNE_API ktune_status ktune_histogram_2d(ktune_handle *handle, void *counts,
                                          const ktune_bins bins[2], const void *x, const void *y,
                                          ktune_type type, const void *weights,
                                          ktune_type weight_type, int64_t rows, int64_t length,
                                          int64_t pitch, ktune_stream stream, ktune_error *err);

/**
 * As ktune_histogram_1d(), for integers that are their bins' numbers. Those that are negative, or
 * `bins` or more, are left out.
 */
KTUNE_API ktune_status ktune_bincount(ktune_handle *handle, void *counts, int64_t bins,
                                      const void *indices, ktune_type type, const void *weights,
                                      ktune_type weight_type, int64_t rows, int64_t length,
                                      int64_t pitch, ktune_stream stream, ktune_error *err);

#ifdef __cplusplus
}
#endif

#endif
