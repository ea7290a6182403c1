/* The code of a program with host steps: a shared library, with an entry for each of its names. */
#ifndef KT_TUNER_WORKER_HOST_LIBRARY_H
#define KT_TUNER_WORKER_HOST_LIBRARY_H

#include "gpu/launch.h"

/* This runs the library's constructors. It is never unloaded, since it may have started threads. */
ktune_status kt_host_library_load(void **out, const kt_code *code, ktune_error *err);

/* As kt_kernels_find(), for host steps and kernel steps alike. */
ktune_status kt_host_library_find(kt_kernel *kernels, void *library, const kt_code *code,
                                  const kt_recipe *recipe, const kt_gpu *gpu, ktune_error *err);

#endif
