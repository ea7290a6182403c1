/* The arrays of one call: reading them through DLPack, and finding their GPU and stream. */
#ifndef KT_PYTHON_NATIVE_ARRAYS_H
#define KT_PYTHON_NATIVE_ARRAYS_H

#include "python/native/device.h"

#include "base/space/space.h"
#include "python/native/dlpack.h"

typedef struct py_array {
    PyObject *object;  /* borrowed from the call's arguments */
    PyObject *capsule; /* from `__dlpack__`; NULL if it was read by the exchange API */
    const struct py_framework *framework;
    void *data;
    size_t length; /* in elements */
    int64_t pitch; /* 0 if it is contiguous; else how far apart its rows of `row_length` start */
    int64_t row_length;
    kt_type type;
    bool is_written;
} py_array;

typedef struct py_arrays {
    const char *callee; /* for errors */
    py_queue queue;
    bool must_wait; /* some array's framework has no stream on which to order its later work */
    bool allows_pitch;
    size_t count;
    py_array items[KT_MAX_ARGS];
} py_arrays;

/* Begin with no arrays. This leaves `items` alone, since zeroing them would slow every call. */
static inline void py_arrays_start(py_arrays *arrays, const char *callee)
{
    arrays->callee = callee;
    arrays->must_wait = false;
    arrays->allows_pitch = false;
    arrays->count = 0;
}

/* Add an array. It must be on the GPU and stream of the others, and contiguous but for a pitch. */
const py_array *py_arrays_add(py_arrays *arrays, PyObject *object, const char *name,
                              bool is_written);

static inline bool py_fail_not_contiguous(const char *callee, const char *name)
{
    return py_fail("%s: '%s' is not contiguous in row-major order", callee, name);
}

/* After a launch: bring the frameworks up to date with it. */
bool py_arrays_finish(const py_arrays *arrays);

void py_arrays_free(const py_arrays *arrays);

/* It fails for a vector type. */
bool py_dlpack_type(DLDataType *out, kt_type type);

#endif
