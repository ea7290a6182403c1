/* Finding a GPU and describing it. Each of these loads the driver; a failure is NO_GPU. */
#ifndef KT_GPU_DEVICE_H
#define KT_GPU_DEVICE_H

#include "base/space/gpu.h"

/* How many GPUs CUDA sees, under CUDA_VISIBLE_DEVICES. */
ktune_status kt_device_count(int *out, ktune_error *err);

/* The GPU with this CUDA ordinal. It creates no context, which takes far longer. */
ktune_status kt_device_describe(kt_gpu *out, int ordinal, ktune_error *err);

/* The GPU of the calling thread's context, or else the first one. */
ktune_status kt_device_current(int *out, ktune_error *err);
ktune_status kt_device_describe_current(kt_gpu *out, ktune_error *err);

/* The next three are false for a GPU that cannot be found. None creates a context. */

/* Whether the GPU runs under the Multi-Process Service, where a fault affects every client. */
bool kt_device_is_under_mps(int ordinal);

/* Whether a display watchdog kills kernels that run for more than a few seconds. */
bool kt_device_has_watchdog(int ordinal);

/* Whether this process has the GPU's primary context, or this thread any other on it. */
bool kt_device_is_open(int ordinal);

/* Make the GPU's primary context current in this thread, and keep it for the process's life. */
ktune_status kt_device_activate(int ordinal, ktune_error *err);

#endif
