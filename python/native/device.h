/* Working on one GPU, in the primary context that the frameworks share through the CUDA runtime. */
#ifndef KT_PYTHON_NATIVE_DEVICE_H
#define KT_PYTHON_NATIVE_DEVICE_H

#include "python/native/native.h"

#include "gpu/driver.h"

/* As a KT_SCOPED local, it gives the thread its former context back at the end. */
typedef struct py_device_scope {
    CUcontext context;
    bool is_pushed;
} py_device_scope;

static inline void py_device_scope_free(const py_device_scope *scope)
{
    if (scope->is_pushed)
        kt_cuda.cuCtxPopCurrent_v2(&(CUcontext){0});
}

/* Make the GPU's context current. */
bool py_device_enter(py_device_scope *scope, int device);

/* Wait for a stream of the current context, with the GIL released. */
bool py_stream_wait(CUstream stream);

/* A stream on a GPU. A plan or a handle serves one, since its launches share working memory. */
typedef struct py_queue {
    int device;
    CUstream stream;
    unsigned long thread; /* for a per-thread default stream, whose handle all threads share */
} py_queue;

static inline bool py_queue_is_same(const py_queue *a, const py_queue *b)
{
    return a->stream == b->stream && a->device == b->device && a->thread == b->thread;
}

#endif
