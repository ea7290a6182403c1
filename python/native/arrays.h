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
    kt_type type;
    bool is_written;
} py_array;

typedef struct py_arrays {
    const char *callee; /* for errors */
    py_queue queue;
    bool must_wait; /* some array's framework has no stream on which to order its later work */
    size_t count;
    py_array items[KT_MAX_ARGS];
} py_arrays;

/* Begin with no arrays. This leaves `items` alone, since zeroing them would slow every call. */
static inline void py_arrays_start(py_arrays *arrays, const char *callee)
{
    arrays->callee = callee;
    arrays->must_wait = false;
    arrays->count = 0;
}

/* Add an array. It must be contiguous, and on the same GPU and stream as those before it. */
const py_array *py_arrays_add(py_arrays *arrays, PyObject *object, const char *name,
                              bool is_written);

/* After a launch: bring the frameworks up to date with it. */
bool py_arrays_finish(const py_arrays *arrays);

void py_arrays_free(const py_arrays *arrays);

/* It fails for a vector type. */
bool py_dlpack_type(DLDataType *out, kt_type type);

#endif
