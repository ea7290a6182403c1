/*
 * ktune: launch a tuned kernel with its best config, using the code stored in the database.
 *
 *     ktune_plan *plan;
 *     int64_t largest[] = {1 << 28};
 *     ktune_plan_open(&plan, table, "float a, const float *x, float *y", largest, 1, 0, &err);
 *
 *     int64_t sizes[] = {n};
 *     const void *args[] = {&a, &x, &y};
 *     ktune_plan_launch(plan, sizes, 1, args, 3, stream, &err);
 *
 *     ktune_plan_close(plan);
 *
 * This header needs none of CUDA's, and the library finds the driver at run time. It can be used
 * with the CUDA runtime: both share contexts, streams and device pointers.
 */
#ifndef KTUNE_LAUNCH_H
#define KTUNE_LAUNCH_H

#include <ktune/ktune.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * A cudaStream_t or a CUstream. NULL is always the legacy default stream; a program that is built
 * for per-thread default streams passes cudaStreamPerThread.
 */
typedef struct CUstream_st *ktune_stream;

/**
 * A table bound to one CUDA context, with its code loaded and its working memory allocated.
 *
 * A plan serves one thread at a time, and one stream at a time: its launches share that memory, so
 * they must not overlap on the GPU. For concurrent work, open several plans from one table.
 */
typedef struct ktune_plan ktune_plan;

/** Flags for ktune_plan_open(), to be joined with `|`. */
typedef enum ktune_plan_flag {
    KTUNE_PLAN_CALLER_SCRATCH = 1, /* allocate no scratch memory: see ktune_plan_set_scratch() */
    KTUNE_PLAN_NO_PDL = 2,         /* never use programmatic dependent launch (PDL) */
    KTUNE_PLAN_LAZY = 4            /* load code and allocate memory when a launch needs them */
} ktune_plan_flag;

/**
 * Open a plan in the calling thread's CUDA context. If it has none, the first GPU's primary context
 * is made current, as the CUDA runtime would do.
 *
 * `signature` states what each launch will pass, as a C parameter list with the space's names:
 * "float a, const float *x, float *y". It lists, in any order, each `in`, `out` and `inout` buffer
 * and each scalar with a constant `value` or the role `in`; the plan supplies the other args. A
 * type may be written as in C or as in a space (`f32`), and `void *` stands for a buffer of any
 * type. A `struct` may be listed, by any type name, in place of its members: "Matrix m". The plan
 * then reads those members from it, and supplies the others. A buffer with a `symbol` may be listed
 * too. Unless ktune_plan_set_symbol() has set it, each launch then copies it to its variable.
 *
 * `largest` has the largest size that will be launched, for each `?` of the table's query. The plan
 * loads every config that may serve such sizes. Their code comes from the table's database, else
 * from the cache on disk, else from NVRTC, whose result is then cached. The library never runs
 * nvcc. If a space needs nvcc and its code is not stored, the call fails with NO_COMPILER.
 *
 * With KTUNE_PLAN_LAZY, `largest` may be NULL, for no limit. The plan then loads each config, and
 * grows its working memory, in the first launch that needs it; that launch may fail as this call
 * may. Outgrown memory is kept until the plan is closed, so earlier graphs stay valid. A lazy plan
 * cannot have KTUNE_PLAN_CALLER_SCRATCH, and takes its symbols only through its signature.
 *
 * Keeps no pointer to `signature` or `largest`, and `table` may be closed afterwards. It may be
 * called while a stream is capturing. Release `*out` with ktune_plan_close().
 *
 * @return KTUNE_OK; INVALID if `table` is NULL, `signature` does not fit the space, `size_count` is
 * not the number of `?`, or a `?` stands for a key that affects the compiled code; UNSUPPORTED
 * for a space with a host step; NO_CONFIG; NO_GPU; NO_COMPILER; COMPILE; NO_MEMORY; or CUDA. On
 * failure `*out` is NULL.
 */
KTUNE_API ktune_status ktune_plan_open(ktune_plan **out, const ktune_table *table,
                                       const char *signature, const int64_t *largest,
                                       size_t size_count, unsigned flags, ktune_error *err);

/**
 * Release `plan`. Its launches must have finished, and graphs that captured them must not be
 * launched again. Any thread may call this, whatever its current context. The plan's context must
 * still exist, though it may have been reset by cudaDeviceReset().
 */
KTUNE_API void ktune_plan_close(ktune_plan *plan);

/**
 * Queue the space's kernels on `stream`, with the config that ktune_lookup() gives for `sizes`. If
 * that config cannot run here, as may happen to another GPU's winner, another legal one is used.
 *
 * `args` has the address of each argument, in the signature's order, as for cudaLaunchKernel(): for
 * a buffer, the address of the device pointer. A buffer must have the space's `count` elements and
 * its `align`. It may be NULL if that count is 0.
 *
 * The calling thread's context must be the plan's, or none. The call does not wait for the GPU and
 * may be captured in a graph. Unless the plan is lazy, it allocates nothing and does no I/O, except
 * to log a problem that has no exact winner if $KTUNE_LOG was set when the plan was opened, and to
 * make a tensor map or a texture for a new address or size. Textures last until the plan is closed.
 * A plan's first launch also zeroes its `state` buffers. During a capture it does so outside the
 * graph, and waits for that to finish.
 *
 * @return KTUNE_OK; INVALID, with nothing queued, for a NULL plan, a wrong count, a size outside 0
 * to the largest, a NULL or misaligned buffer, missing scratch memory, a symbol that is not set or
 * another context; NO_CONFIG; or CUDA. As with any launch, a kernel's own fault shows at a later
 * CUDA call.
 */
KTUNE_API ktune_status ktune_plan_launch(ktune_plan *plan, const int64_t *sizes, size_t size_count,
                                         const void *const *args, size_t arg_count,
                                         ktune_stream stream, ktune_error *err);

/**
 * As ktune_plan_launch(), but INVALID, with nothing queued, if a buffer is shorter than its
 * `count`. `lengths` has an entry for each of `args`: for a buffer, the number of its elements.
 * Those of scalars and structs are ignored. NULL checks nothing.
 */
KTUNE_API ktune_status ktune_plan_launch_checked(ktune_plan *plan, const int64_t *sizes,
                                                 size_t size_count, const void *const *args,
                                                 const size_t *lengths, size_t arg_count,
                                                 ktune_stream stream, ktune_error *err);

/**
 * The elements that the buffer `name` must have at these sizes, with the config that ktune_lookup()
 * gives; 0 if its `when` is false. It needs no plan and no GPU.
 *
 * @return KTUNE_OK; INVALID for a NULL argument, a name that is no buffer, or a `count` that cannot
 * be evaluated; NO_CONFIG if that lookup gives NULL; or NO_MEMORY.
 */
KTUNE_API ktune_status ktune_buffer_length(size_t *out, const ktune_table *table, const char *name,
                                           const int64_t *sizes, size_t size_count,
                                           ktune_error *err);

/**
 * Fill the `__constant__` or `__device__` variable that is the `symbol` of the space's arg `name`,
 * as cudaMemcpyToSymbolAsync() would. `data` is in host or device memory, and the copy is queued on
 * `stream`. The value applies to all later launches of this plan. Each plan has its own copy.
 *
 * @return KTUNE_OK; INVALID, with nothing changed, for a NULL argument, a name without a `symbol`,
 * more bytes than the variable has, a lazy plan, or another context; or CUDA.
 */
KTUNE_API ktune_status ktune_plan_set_symbol(ktune_plan *plan, const char *name, const void *data,
                                             size_t bytes, ktune_stream stream, ktune_error *err);

/**
 * The config that the last launch chose, which lives as long as `plan`; NULL if there is none.
 *
 * @param match  if not NULL, receives the kind of answer.
 */
KTUNE_API const ktune_config *ktune_plan_config(const ktune_plan *plan, ktune_match *match);

/** The bytes that the space's `scratch` buffers need, at any of the plan's sizes. 0 for NULL. */
KTUNE_API size_t ktune_plan_scratch_bytes(const ktune_plan *plan);

/**
 * Have later launches use the caller's device memory as scratch. Its contents do not matter
 * before or after a launch, so it can come from a pool and change at every launch.
 * NULL goes back to the plan's own, if it has any. `state` buffers are always the plan's own.
 *
 * @return KTUNE_OK; or INVALID, with nothing changed, if `plan` is NULL, `bytes` is less than
 * ktune_plan_scratch_bytes(), or `memory` is not aligned to 256 bytes.
 */
KTUNE_API ktune_status ktune_plan_set_scratch(ktune_plan *plan, void *memory, size_t bytes,
                                              ktune_error *err);

#ifdef __cplusplus
}
#endif

#endif
