/* One call of a built-in operation: its arrays, and the handle of their GPU and stream. */
#ifndef KT_PYTHON_NATIVE_OPERATION_H
#define KT_PYTHON_NATIVE_OPERATION_H

#include "python/native/arrays.h"

#include <ktune/ops.h>

/* As a KT_SCOPED local, it must be started before its scope can end. */
typedef struct py_operation {
    py_device_scope scope;
    ktune_handle *handle;
    const py_array *x;
    const py_array *results;
    py_arrays arrays;
} py_operation;

bool py_operation_start(py_operation *op, const char *name, PyObject *results, PyObject *x);
void py_operation_free(const py_operation *op);

/* Add an input. For None, `*out` is an array with no data. */
bool py_operation_add(py_operation *op, const py_array **out, PyObject *object, const char *name);

/* How far apart an array's rows of `length` start. It fails if they are not evenly spaced. */
bool py_operation_pitch(int64_t *out, const py_operation *op, const py_array *array,
                        const char *name, int64_t length);

/* Fail unless the array is contiguous. */
bool py_operation_needs_whole(const py_operation *op, const py_array *array, const char *name);

/* Fail unless the array has that type. */
bool py_operation_needs_type(const py_operation *op, const py_array *array, const char *name,
                             kt_type type);

/* What the extension's function returns. */
PyObject *py_operation_finish(const py_operation *op, ktune_status status, const ktune_error *err);

static inline ktune_type py_public_type(kt_type type)
{
    return type == KT_BOOLEAN ? KTUNE_U8 : (ktune_type)(KTUNE_I8 + (int)type);
}

#endif
