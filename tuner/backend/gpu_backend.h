/* The back end that measures. A pool compiles ahead, while a worker process keeps the GPU busy. */
#ifndef KT_TUNER_BACKEND_GPU_BACKEND_H
#define KT_TUNER_BACKEND_GPU_BACKEND_H

#include "tuner/backend/backend.h"
#include "tuner/compile/pool.h"

enum { KT_ALL_DEVICES = -1 };

#define KT_DEFAULT_TIMEOUT_S 5.0

typedef struct kt_gpu_options {
    int device;  /* as CUDA numbers it, or KT_ALL_DEVICES */
    size_t jobs; /* compiler processes, which the GPUs share */
    double timeout_s;
    bool sanitizes;
    const kt_control *control; /* the session's */
} kt_gpu_options;

/*
 * A back end for each GPU that can be used. This also chooses the compiler of a space that has none
 * yet, which may change its revision. `notes` gets what the user should be told, a line each.
 * `*out` lives in `arena`, and its items need closing even after a failure.
 */
ktune_status kt_gpu_backends_open(kt_backends *out, kt_space *space, kt_gpu_options options,
                                  kt_strings *notes, kt_arena *arena, ktune_error *err);

/* One of those. It shares `*pool`; if that is NULL, it opens a pool and puts it there. */
ktune_status kt_gpu_backend_open(kt_backend **out, kt_pool **pool, const kt_space *space,
                                 kt_gpu_options options, ktune_error *err);

#endif
