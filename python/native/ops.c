/* The built-in operations. Like plans, their handles are guarded by the GIL and never closed. */
#include "python/native/arrays.h"

#include <ktune/ops.h>

typedef struct stream_handle {
    py_queue queue;
    ktune_handle *handle;
    struct stream_handle *next;
} stream_handle;

/* The GPU's context must be current. */
static ktune_handle *find_handle(const py_queue *queue)
{
    static stream_handle *handles;
    for (const stream_handle *h = handles; h; h = h->next)
        if (py_queue_is_same(&h->queue, queue))
            return h->handle;
    stream_handle *added = PyMem_Malloc(sizeof *added);
    if (!added) {
        PyErr_NoMemory();
        return NULL;
    }
    ktune_db *db;
    ktune_error err;
    *added = (stream_handle){.queue = *queue, .next = handles};
    ktune_open(&db, NULL, NULL); /* without one, the shipped winners serve */
    const ktune_status status = ktune_handle_open(&added->handle, db, &err);
    ktune_close(db);
    if (!py_check(status, &err)) {
        PyMem_Free(added);
        return NULL;
    }
    handles = added;
    return added->handle;
}

/* One call of an operation. As a KT_SCOPED local, it must be started before its scope can end. */
typedef struct operation {
    py_device_scope scope;
    ktune_handle *handle;
    const py_array *input;
    const py_array *output;
    py_arrays arrays;
} operation;

static bool check_type(kt_type type, const char *name)
{
    return type <= KT_F64 || type == KT_BOOLEAN ||
           py_fail("%s: there is no built-in kernel for %s", name, kt_type_name(type));
}

static bool start(operation *op, const char *name, PyObject *output, PyObject *input)
{
    op->scope = (py_device_scope){0};
    py_arrays_start(&op->arrays, name);
    return (op->input = py_arrays_add(&op->arrays, input, "x", false)) &&
           check_type(op->input->type, name) &&
           (op->output = py_arrays_add(&op->arrays, output, "result", true)) &&
           py_device_enter(&op->scope, op->arrays.queue.device) &&
           (op->handle = find_handle(&op->arrays.queue));
}

static void operation_free(const operation *op)
{
    py_device_scope_free(&op->scope);
    py_arrays_free(&op->arrays);
}

static PyObject *finish(const operation *op, ktune_status status, const ktune_error *err)
{
    return py_check(status, err) && py_arrays_finish(&op->arrays) ? Py_NewRef(Py_None) : NULL;
}

static ktune_type public_type(kt_type type)
{
    return type == KT_BOOLEAN ? KTUNE_U8 : (ktune_type)(KTUNE_I8 + (int)type);
}

static PyObject *reduce(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    int reduction;
    PyObject *result;
    PyObject *input;
    if (!PyArg_ParseTuple(arguments, "siOO", &name, &reduction, &result, &input))
        return NULL;
    KT_SCOPED(operation) op;
    if (!start(&op, name, result, input))
        return NULL;
    /* PyTorch can do little with a u64, and no sum of bytes reaches the sign bit of an i64. */
    const bool is_unsigned = reduction == KTUNE_SUM && public_type(op.input->type) == KTUNE_U8;
    ktune_error err;
    const ktune_status status = ktune_reduce(
        op.handle, op.output->data, is_unsigned ? KTUNE_U64 : public_type(op.output->type),
        op.input->data, public_type(op.input->type), (int64_t)op.input->length,
        (ktune_reduction)reduction, op.arrays.queue.stream, &err);
    return finish(&op, status, &err);
}

/* The counts are i64, for the same reason. */
static PyObject *histogram(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *counts;
    PyObject *samples;
    double low;
    double high;
    if (!PyArg_ParseTuple(arguments, "OOdd", &counts, &samples, &low, &high))
        return NULL;
    KT_SCOPED(operation) op;
    if (!start(&op, "histogram", counts, samples))
        return NULL;
    ktune_error err;
    const ktune_status status =
        ktune_histogram(op.handle, op.output->data, KTUNE_U64, (int64_t)op.output->length,
                        op.input->data, public_type(op.input->type), (int64_t)op.input->length, low,
                        high, op.arrays.queue.stream, &err);
    return finish(&op, status, &err);
}

bool py_add_ops(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"histogram", histogram, METH_VARARGS, NULL}, {"reduce", reduce, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
