/* The type `Table`: a kernel's winners for one GPU, and how far from their sizes they serve. */
#ifndef KT_PYTHON_NATIVE_TABLE_H
#define KT_PYTHON_NATIVE_TABLE_H

#include "python/native/native.h"

typedef struct py_table {
    PyObject ob_base;
    ktune_table *table;
    PyObject *tuner;     /* owns the table's space */
    double max_distance; /* a call that is farther from its winner goes through Python */
} py_table;

/* It takes over `table`, even if it fails. */
PyObject *py_table_new(ktune_table *table, PyObject *tuner);

/* NULL, with an exception, if the object is no `Table`. */
py_table *py_table_cast(PyObject *object);

#endif
