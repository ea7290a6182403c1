/* Launching the tuner's own kernels (support_kernels.cu). Each call only queues its work on the
 * stream. */
#ifndef KT_TUNER_WORKER_SUPPORT_H
#define KT_TUNER_WORKER_SUPPORT_H

#include "tuner/worker/modules.h"
#include "tuner/worker/support_jobs.h"

typedef struct kt_support {
    kt_modules modules;
    CUstream stream;
    unsigned most_blocks;
    CUfunction fill, paint_guards, check_guards, checksum, compare, flush, invert_late;
    CUdeviceptr zeros; /* what a flush reads */
    size_t zero_bytes;
} kt_support;

/* The program of those kernels, so that it can be compiled ahead. */
const kt_program *kt_support_program(void);

/*
 * `*out` must be zeroed, and needs closing even after a failure. Its `stream` may be
 * CU_STREAM_PER_THREAD instead, to be used in place of a new one.
 */
ktune_status kt_support_open(kt_support *out, const kt_gpu *gpu, kt_code_source source,
                             ktune_error *err);
void kt_support_close(kt_support *support);

ktune_status kt_support_fill(const kt_support *support, kt_device_array array, kt_fill_job job,
                             ktune_error *err);
ktune_status kt_support_paint_guards(const kt_support *support, kt_device_array array,
                                     ktune_error *err);

/* Invert the bits of the first copy's first elements, well after a dependent launch may start. */
ktune_status kt_support_invert_late(const kt_support *support, kt_device_array array,
                                    ktune_error *err);

/* These add to the kt_findings at the address `findings`. */
ktune_status kt_support_check_guards(const kt_support *support, kt_device_array array,
                                     CUdeviceptr findings, ktune_error *err);
ktune_status kt_support_checksum(const kt_support *support, kt_device_array array,
                                 CUdeviceptr findings, ktune_error *err);
ktune_status kt_support_compare(const kt_support *support, kt_device_array array,
                                kt_compare_job job, CUdeviceptr findings, ktune_error *err);

/* Push everything else out of L2. */
ktune_status kt_support_flush(const kt_support *support, ktune_error *err);

/* One block that reads a few words, and neither is a dependent launch nor triggers one early. */
ktune_status kt_support_ordinary_kernel(const kt_support *support, ktune_error *err);

/* Unlike the others, these wait for the stream. */
ktune_status kt_support_write(const kt_support *support, CUdeviceptr to, const void *from,
                              size_t bytes, ktune_error *err);
ktune_status kt_support_read(const kt_support *support, void *out, CUdeviceptr from, size_t bytes,
                             ktune_error *err);

#endif
