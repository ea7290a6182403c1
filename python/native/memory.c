/* Inspecting, allocating and copying arrays, for references and for the results of operations. */
#include "python/native/arrays.h"

#include <string.h>

enum { MAX_AXES = 32 };

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *callee;
    const char *name;
    PyObject *object;
    if (!PyArg_ParseTuple(arguments, "ssO", &callee, &name, &object))
        return NULL;
    KT_SCOPED(py_arrays) arrays;
    py_arrays_start(&arrays, callee);
    const py_array *array = py_arrays_add(&arrays, object, name, false);
    return array ? Py_BuildValue("sin", kt_type_name(array->type), arrays.queue.device,
                                 (Py_ssize_t)array->length)
                 : NULL;
}

/* Copy all of an array from or to an address, after the work on its framework's stream. */
static PyObject *copy(PyObject *arguments, bool is_into_array)
{
    PyObject *object;
    CUdeviceptr address;
    if (!PyArg_ParseTuple(arguments, "OK", &object, &address))
        return NULL;
    KT_SCOPED(py_device_scope) scope = {0};
    KT_SCOPED(py_arrays) arrays;
    py_arrays_start(&arrays, "the reference");
    const py_array *array = py_arrays_add(&arrays, object, "result", is_into_array);
    if (!array || !py_device_enter(&scope, arrays.queue.device))
        return NULL;
    const CUdeviceptr data = (uintptr_t)array->data;
    const size_t bytes = array->length * kt_type_size(array->type);
    ktune_error err;
    if (bytes > 0 && !py_check(KT_CUDA(&err, cuMemcpyDtoDAsync_v2, is_into_array ? data : address,
                                       is_into_array ? address : data, bytes, arrays.queue.stream),
                               &err))
        return NULL;
    return py_stream_wait(arrays.queue.stream) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *copy_in(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return copy(arguments, true);
}

static PyObject *copy_out(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return copy(arguments, false);
}

/* The components of the scalar at a host address, as a tuple of floats. */
static PyObject *read_scalar(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    kt_type type;
    PyObject *address;
    if (!PyArg_ParseTuple(arguments, "O&O", py_to_type, &type, &address))
        return NULL;
    const char *bytes = PyLong_AsVoidPtr(address);
    const kt_type part = kt_type_component(type);
    PY_OWNED components = bytes ? PyTuple_New(kt_type_width(type)) : NULL;
    for (size_t i = 0; components && i < kt_type_width(type); i++) {
        kt_bits bits = 0;
        memcpy(&bits, bytes + i * kt_type_size(part), kt_type_size(part));
        PyObject *real = PyFloat_FromDouble(kt_element_to_double(part, bits));
        if (!real || PyTuple_SetItem(components, (Py_ssize_t)i, real) != 0)
            return NULL;
    }
    return Py_XNewRef(components);
}

/* Memory of ktune's own, for a framework that it cannot ask for any. */

typedef struct allocation {
    DLManagedTensor managed;
    CUcontext context;
    CUdeviceptr address;
    int64_t shape[MAX_AXES];
} allocation;

/* A framework may call this on any thread, without the GIL. */
static void free_allocation(DLManagedTensor *managed)
{
    allocation *self = managed->manager_ctx;
    if (kt_cuda.cuCtxPushCurrent_v2(self->context) == CUDA_SUCCESS) {
        kt_cuda.cuMemFree_v2(self->address);
        kt_cuda.cuCtxPopCurrent_v2(&(CUcontext){0});
    }
    free(self);
}

/* A framework that takes the tensor over renames its capsule. */
static void free_unconsumed(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, "dltensor"))
        free_allocation(PyCapsule_GetPointer(capsule, "dltensor"));
}

static bool read_shape(allocation *out, size_t *bytes, PyObject *shape)
{
    const Py_ssize_t count = PyTuple_Size(shape);
    if (count > MAX_AXES)
        return py_fail("an array has at most %d axes", MAX_AXES);
    for (Py_ssize_t i = 0; i < count; i++) {
        const size_t size = PyLong_AsSize_t(PyTuple_GetItem(shape, i));
        if (PyErr_Occurred())
            return false;
        if (__builtin_mul_overflow(*bytes, size, bytes))
            return py_fail("an array of shape %R is too large", shape);
        out->shape[i] = (int64_t)size;
    }
    out->managed.dl_tensor.ndim = (int32_t)count;
    return true;
}

static PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    KT_SCOPED(py_device_scope) scope = {0};
    allocation draft = {.managed.deleter = free_allocation};
    PyObject *shape;
    kt_type type;
    int device;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "O!O&i", &PyTuple_Type, &shape, py_to_type, &type, &device))
        return NULL;
    size_t bytes = kt_type_size(type);
    if (!py_dlpack_type(&draft.managed.dl_tensor.dtype, type) ||
        !read_shape(&draft, &bytes, shape) || !py_device_enter(&scope, device) ||
        !py_check(KT_CUDA(&err, cuMemAlloc_v2, &draft.address, bytes > 0 ? bytes : 1), &err))
        return NULL;
    allocation *self = malloc(sizeof *self);
    if (!self) {
        kt_cuda.cuMemFree_v2(draft.address);
        return PyErr_NoMemory();
    }
    *self = draft;
    self->context = scope.context;
    self->managed.manager_ctx = self;
    DLTensor *tensor = &self->managed.dl_tensor;
    tensor->data = (void *)(uintptr_t)self->address; /* NOLINT(performance-no-int-to-ptr) */
    tensor->device = (DLDevice){kDLCUDA, device};
    tensor->shape = self->shape;
    PyObject *capsule = PyCapsule_New(&self->managed, "dltensor", free_unconsumed);
    if (!capsule)
        free_allocation(&self->managed);
    return capsule;
}

bool py_add_memory(PyObject *module)
{
    static PyMethodDef functions[] = {{"allocate", allocate, METH_VARARGS, NULL},
                                      {"copy_in", copy_in, METH_VARARGS, NULL},
                                      {"copy_out", copy_out, METH_VARARGS, NULL},
                                      {"describe", describe, METH_VARARGS, NULL},
                                      {"read_scalar", read_scalar, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
