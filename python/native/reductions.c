/* The built-in reductions. python/ktune/_reductions.py has checked the shapes. */
#include "python/native/operation.h"

/* From a ktune_reduction's number, or from a tuple of three expressions. */
static bool find_reduction(ktune_reduction *out, const py_operation *op, PyObject *given)
{
    const char *map;
    const char *combine;
    const char *identity;
    ktune_error err;
    if (!PyTuple_Check(given)) {
        *out = (ktune_reduction)PyLong_AsLong(given);
        return !PyErr_Occurred();
    }
    return PyArg_ParseTuple(given, "sss", &map, &combine, &identity) &&
           py_check(ktune_handle_add_reduction(out, op->handle, map, combine, identity, &err),
                    &err);
}

/* PyTorch can do little with a u64, and no sum of bytes reaches the sign bit of an i64. */
static ktune_type result_type(const py_operation *op, ktune_reduction reduction)
{
    const bool is_unsigned = reduction == KTUNE_SUM && py_public_type(op->x->type) == KTUNE_U8;
    return is_unsigned ? KTUNE_U64 : py_public_type(op->results->type);
}

static PyObject *reduce(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *given, *results, *x, *second;
    long long outer, length, inner;
    if (!PyArg_ParseTuple(arguments, "sOOOOLLL", &name, &given, &results, &x, &second, &outer,
                          &length, &inner))
        return NULL;
    KT_SCOPED(py_operation) op;
    ktune_reduction reduction;
    const py_array *y;
    int64_t pitch = length;
    if (!py_operation_start(&op, name, results, x) || !find_reduction(&reduction, &op, given) ||
        !py_operation_add(&op, &y, second, "y") ||
        !py_operation_needs_type(&op, y, "y", op.x->type) ||
        !py_operation_needs_whole(&op, y, "y") ||
        !(inner == 1 && !y->object ? py_operation_pitch(&pitch, &op, op.x, "x", length)
                                   : py_operation_needs_whole(&op, op.x, "x")))
        return NULL;

    const ktune_type type = py_public_type(op.x->type);
    const ktune_type result = result_type(&op, reduction);
    ktune_stream stream = op.arrays.queue.stream;
    void *out = op.results->data;
    ktune_error err;
    ktune_status status;
    if (y->object)
        status = ktune_dot(op.handle, out, result, op.x->data, y->data, type, outer, length, inner,
                           stream, &err);
    else if (pitch > length)
        status = ktune_reduce_rows(op.handle, out, result, op.x->data, type, outer, length, pitch,
                                   reduction, stream, &err);
    else
        status = ktune_reduce_axis(op.handle, out, result, op.x->data, type, outer, length, inner,
                                   reduction, stream, &err);
    return py_operation_finish(&op, status, &err);
}

static PyObject *reduce_segments(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *given, *results, *x, *starts;
    if (!PyArg_ParseTuple(arguments, "sOOOO", &name, &given, &results, &x, &starts))
        return NULL;
    KT_SCOPED(py_operation) op;
    ktune_reduction reduction;
    const py_array *offsets;
    ktune_error err;
    if (!py_operation_start(&op, name, results, x) || !find_reduction(&reduction, &op, given) ||
        !py_operation_add(&op, &offsets, starts, "offsets"))
        return NULL;
    const ktune_status status =
        ktune_reduce_segments(op.handle, op.results->data, result_type(&op, reduction), op.x->data,
                              py_public_type(op.x->type), (int64_t)op.x->length, offsets->data,
                              py_public_type(offsets->type), (int64_t)offsets->length - 1,
                              reduction, op.arrays.queue.stream, &err);
    return py_operation_finish(&op, status, &err);
}

bool py_add_reductions(PyObject *module)
{
    static PyMethodDef functions[] = {{"reduce", reduce, METH_VARARGS, NULL},
                                      {"reduce_segments", reduce_segments, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
