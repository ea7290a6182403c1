/* NVRTC has no C library. These stand in for the headers that kernels most often include. */
#ifndef KT_GPU_STAND_INS_H
#define KT_GPU_STAND_INS_H

#include "base/space/space.h"

extern const kt_file kt_stand_ins[];
extern const size_t kt_stand_in_count;

/*
 * What goes before a stand-in's name, in NVRTC and in the user's includes. A header in memory is
 * found before any file, and early versions of libcu++ include their own "climits" by that name.
 */
const char *kt_stand_in_prefix(const char *name, int nvrtc_version);

/* Code that defines the intrinsics that nvcc has built in and this NVRTC has not. */
const char *kt_missing_intrinsics(int nvrtc_version);

#endif
