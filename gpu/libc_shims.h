/* NVRTC has no C library. These shims replace the headers that kernels most often include. */
#ifndef KT_GPU_LIBC_SHIMS_H
#define KT_GPU_LIBC_SHIMS_H

#include "base/space/space.h"

extern const kt_file kt_libc_shims[];
extern const size_t kt_libc_shim_count;

/*
 * The prefix that a shim's name needs. NVRTC prefers an in-memory header to any file, so a shim
 * would otherwise shadow the headers of the same name that early versions of libcu++ include.
 */
const char *kt_libc_shim_prefix(const char *name, int nvrtc_version);

/* Code that defines the intrinsics that nvcc has built in and this NVRTC lacks. */
const char *kt_missing_intrinsics(int nvrtc_version);

#endif
