/* A kernel's parameters, and reading a call's arguments by them. */
#ifndef KT_PYTHON_NATIVE_SIGNATURE_H
#define KT_PYTHON_NATIVE_SIGNATURE_H

#include "python/native/arrays.h"

#include "base/util/text.h"

enum { PY_NONE = -1 };

/* A `Parameter` of python/ktune/_signature.py, which describes the fields. */
typedef struct py_parameter {
    const char *name;
    kt_type type;
    int is_array;
    int is_written;
    int position;
    int type_key;
    int size_key;
} py_parameter;

typedef struct py_signature {
    PyObject *source; /* owns the strings */
    const char *name;
    size_t open_count; /* the first keys are the plan's sizes, and the others select the plan */
    size_t key_count;
    size_t position_count;
    size_t count;
    py_parameter parameters[KT_MAX_ARGS];
} py_signature;

/* Read a `Signature`. On success, `out->source` is a new reference. */
bool py_signature_read(py_signature *out, PyObject *source);

/* An array's address, or a scalar's bytes. */
typedef union py_element {
    kt_bits word;
    char bytes[KT_MAX_ELEMENT_BYTES];
} py_element;

/* One call. `values`, `args` and `lengths` are in the order of the plan's signature. */
typedef struct py_call {
    int64_t keys[KT_MAX_KEYS]; /* a size, or a kt_type */
    py_element values[KT_MAX_ARGS];
    const void *args[KT_MAX_ARGS];
    size_t lengths[KT_MAX_ARGS];
    py_arrays arrays;
} py_call;

/* Check and convert a tuple of arguments. Free the call even if this fails. */
bool py_call_read(py_call *out, const py_signature *signature, PyObject *arguments);

static inline void py_call_free(const py_call *call)
{
    py_arrays_free(&call->arrays);
}

/* Write the signature of the call's plan, in which generic types are the call's. */
void py_call_format(kt_text *out, const py_call *call, const py_signature *signature);

/* The fields of a `Call` of python/ktune/_signature.py, as a tuple. */
PyObject *py_call_describe(const py_call *call, const py_signature *signature);

#endif
