/* The built-in histograms. python/ktune/_histograms.py has checked the shapes. */
#include "python/native/operation.h"

typedef struct request {
    size_t dimensions;
    bool are_indices;
    const py_array *samples[2];
    ktune_bins bins[2];
    const py_array *weights;
    int64_t rows, length, pitch;
} request;

static bool check_pitch(const py_operation *op, const request *r, const py_array *array,
                        const char *name)
{
    int64_t pitch;
    return !array->object || (py_operation_pitch(&pitch, op, array, name, r->length) &&
                              (pitch == r->pitch ||
                               py_fail("%s: the rows of '%s' must be as far apart as those of 'x'",
                                       op->arrays.callee, name)));
}

/* From a tuple of its samples, its count of bins, their two ends, and their edges or None. */
static bool add_axis(request *r, py_operation *op, PyObject *axis, bool is_closed)
{
    const char *name = r->dimensions == 0 ? "x" : "y";
    const py_array **samples = &r->samples[r->dimensions];
    ktune_bins *bins = &r->bins[r->dimensions++];
    PyObject *samples_object, *edges_object;
    const py_array *edges;
    long long count;
    if (!PyArg_ParseTuple(axis, "OLddO", &samples_object, &count, &bins->low, &bins->high,
                          &edges_object) ||
        !py_operation_add(op, samples, samples_object, name) ||
        !py_operation_needs_type(op, *samples, name, op->x->type) ||
        !check_pitch(op, r, *samples, name) ||
        !py_operation_add(op, &edges, edges_object, "bins") ||
        !py_operation_needs_type(op, edges, "bins", KT_F64))
        return false;
    bins->count = count;
    bins->edges = edges->data;
    bins->is_closed = is_closed;
    return true;
}

/* The counts are i64, since PyTorch can do little with a u64. */
static ktune_status count(const py_operation *op, const request *r, ktune_error *err)
{
    void *counts = op->results->data;
    const void *x = op->x->data;
    const ktune_type type = py_public_type(op->x->type);
    const void *weights = r->weights->data;
    const ktune_type weight_type = py_public_type(r->weights->type);
    ktune_stream stream = op->arrays.queue.stream;
    if (r->are_indices)
        return ktune_bincount(op->handle, counts, r->bins->count, x, type, weights, weight_type,
                              r->rows, r->length, r->pitch, stream, err);
    if (r->dimensions == 1)
        return ktune_histogram_1d(op->handle, counts, r->bins, x, type, weights, weight_type,
                                  r->rows, r->length, r->pitch, stream, err);
    return ktune_histogram_2d(op->handle, counts, r->bins, x, r->samples[1]->data, type, weights,
                              weight_type, r->rows, r->length, r->pitch, stream, err);
}

static PyObject *histogram(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *counts, *axes, *weights;
    long long rows, length;
    int is_closed, are_indices;
    if (!PyArg_ParseTuple(arguments, "sOO!OLLpp", &name, &counts, &PyTuple_Type, &axes, &weights,
                          &rows, &length, &is_closed, &are_indices))
        return NULL;
    PyObject *first = PyTuple_GetItem(axes, 0);
    PyObject *x = first ? PyTuple_GetItem(first, 0) : NULL;
    if (!x)
        return NULL;
    KT_SCOPED(py_operation) op;
    request r = {.are_indices = are_indices, .rows = rows, .length = length};
    ktune_error err;
    if (!py_operation_start(&op, name, counts, x) ||
        !py_operation_pitch(&r.pitch, &op, op.x, "x", length) ||
        !add_axis(&r, &op, first, is_closed) ||
        (PyTuple_Size(axes) > 1 && !add_axis(&r, &op, PyTuple_GetItem(axes, 1), is_closed)) ||
        !py_operation_add(&op, &r.weights, weights, "weights") ||
        !check_pitch(&op, &r, r.weights, "weights"))
        return NULL;
    return py_operation_finish(&op, count(&op, &r, &err), &err);
}

/* A graph would keep the address of the bytes, which are about to be freed. */
static ktune_status copy_bytes(const py_array *array, const char *bytes, size_t size,
                               CUstream stream, ktune_error *err)
{
    CUstreamCaptureStatus capture;
    KT_TRY(KT_CUDA(err, cuStreamIsCapturing, stream, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "in a CUDA graph, a histogram's edges must be an array on the GPU");
    return size > 0
               ? KT_CUDA(err, cuMemcpyHtoDAsync_v2, (uintptr_t)array->data, bytes, size, stream)
               : KTUNE_OK;
}

/* Fill an array of edges from the host. */
static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *object;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "sOy#", &name, &object, &bytes, &size))
        return NULL;
    KT_SCOPED(py_operation) op;
    ktune_error err;
    if (!py_operation_start(&op, name, object, object))
        return NULL;
    return py_operation_finish(
        &op, copy_bytes(op.results, bytes, (size_t)size, op.arrays.queue.stream, &err), &err);
}

bool py_add_histograms(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"histogram", histogram, METH_VARARGS, NULL}, {"upload", upload, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
