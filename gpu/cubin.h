/* Reading a kernel's parameter sizes from a cubin, without the driver. */
#ifndef KT_GPU_CUBIN_H
#define KT_GPU_CUBIN_H

#include "base/code/code.h"
#include "base/space/space.h"

/* The sizes of a kernel's parameters, in bytes. Those past KT_MAX_ARGS are only counted. */
typedef struct kt_kernel_parameters {
    size_t sizes[KT_MAX_ARGS];
    size_t count;
} kt_kernel_parameters;

/* False if the image is PTX, lacks the kernel, or describes it in a way that is not known here. */
bool kt_cubin_parameters(kt_kernel_parameters *out, const kt_code *code, const char *symbol);

#endif
