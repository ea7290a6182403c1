/* NVRTC has no C library. These stand in for the headers that kernels most often include. */
#ifndef KT_GPU_STAND_INS_H
#define KT_GPU_STAND_INS_H

#include "base/space.h"

extern const kt_file kt_stand_ins[];
extern const size_t kt_stand_in_count;

#endif
