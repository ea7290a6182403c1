/*
 * What the files of ktune._native share. python/ktune/_native.pyi describes the module.
 *
 * A function that fails sets a Python exception, and returns false or NULL.
 */
#ifndef KT_PYTHON_NATIVE_NATIVE_H
#define KT_PYTHON_NATIVE_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/expr/type.h"
#include "base/util/error.h"

static inline void py_release(PyObject *const *reference)
{
    Py_XDECREF(*reference);
}

/* `PY_OWNED list = PyList_New(0);` holds a reference, or NULL, until its scope ends. */
#define PY_OWNED __attribute__((cleanup(py_release))) PyObject *

/* The slots of a type are object pointers, to which ISO C does not convert a function. */
#define PY_SLOT(id, function) ((PyType_Slot){id, __extension__(void *)(function)})

/* Make a type, and add it to the module. */
bool py_add_type(PyObject *module, PyType_Spec *spec);

/* End a type's deallocator. */
void py_free_object(PyObject *self);

/* Unless the status is KTUNE_OK, raise its subclass of ktune.Error with the library's message. */
bool py_check(ktune_status status, const ktune_error *err);

/* Raise ktune.ArgumentError. The format is PyUnicode_FromFormat()'s. */
bool py_fail(const char *format, ...);

/* A converter for "O&", from a name such as "f32" or "float" to a kt_type. */
int py_to_type(PyObject *name, void *type);

/* A dict of the config's params, or None for NULL. */
PyObject *py_from_config(const ktune_config *config);

/* Each file adds its own types and functions to the module. */
bool py_add_launcher(PyObject *module);
bool py_add_memory(PyObject *module);
bool py_add_operations(PyObject *module); /* which calls the next two */
bool py_add_reductions(PyObject *module);
bool py_add_histograms(PyObject *module);
bool py_add_table(PyObject *module);
bool py_add_tuner(PyObject *module);

#endif
