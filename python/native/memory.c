/* Inspecting, allocating and copying arrays, for callbacks and for the results of operations. */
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
    arrays.allows_pitch = true;
    const py_array *array = py_arrays_add(&arrays, object, name, false);
    return array ? Py_BuildValue("sin", kt_type_name(array->type), arrays.queue.device,
                                 (Py_ssize_t)array->length)
                 : NULL;
}

/*
 * Copy all of an array from or to an address, after the work on its framework's stream. The tuner
 * works on the thread's default stream, which it may be capturing, so that one is not waited for.
 */
static PyObject *copy(PyObject *arguments, bool is_into_array)
{
    PyObject *object;
    CUdeviceptr address;
    if (!PyArg_ParseTuple(arguments, "OK", &object, &address))
        return NULL;
    KT_SCOPED(py_device_scope) scope = {0};
    KT_SCOPED(py_arrays) arrays;
    py_arrays_start(&arrays, "tuning");
    const py_array *array = py_arrays_add(&arrays, object, "result", is_into_array);
    if (!array || !py_device_enter(&scope, arrays.queue.device))
        return NULL;
    const CUdeviceptr data = (uintptr_t)array->data;
    const size_t bytes = array->length * kt_type_size(array->type);
    ktune_error err;
    if (bytes > 0 && data != address &&
        !py_check(KT_CUDA(&err, cuMemcpyDtoDAsync_v2, is_into_array ? data : address,
                          is_into_array ? address : data, bytes, arrays.queue.stream),
                  &err))
        return NULL;
    return arrays.queue.stream == CU_STREAM_PER_THREAD || py_stream_wait(arrays.queue.stream)
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *copy_in(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return copy(arguments, true);
}

static PyObject *copy_out(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return copy(arguments, false);
}

/* Wait for all of a GPU's work. This fails while one of its streams is being captured. */
static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    KT_SCOPED(py_device_scope) scope = {0};
    int device;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "i", &device) || !py_device_enter(&scope, device))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const CUresult result = kt_cuda.cuCtxSynchronize();
    PyEval_RestoreThread(thread);
    return py_check(kt_driver_check(result, "cuCtxSynchronize", &err), &err) ? Py_NewRef(Py_None)
                                                                             : NULL;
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

/* DLPack capsules: of the tuner's buffers, or of new memory for a framework that gives none. */

typedef struct allocation {
    DLManagedTensor managed;
    CUcontext context; /* NULL if the memory is not its own */
    CUdeviceptr address;
    int64_t shape[MAX_AXES];
} allocation;

/* A framework may call this on any thread, without the GIL. */
static void free_allocation(DLManagedTensor *managed)
{
    allocation *self = managed->manager_ctx;
    if (self->context && kt_cuda.cuCtxPushCurrent_v2(self->context) == CUDA_SUCCESS) {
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

static bool read_layout(allocation *out, size_t *bytes, PyObject *shape, kt_type type, int device)
{
    const Py_ssize_t count = PyTuple_Size(shape);
    DLTensor *tensor = &out->managed.dl_tensor;
    if (count > MAX_AXES)
        return py_fail("an array has at most %d axes", MAX_AXES);
    *bytes = kt_type_size(type);
    for (Py_ssize_t i = 0; i < count; i++) {
        const size_t size = PyLong_AsSize_t(PyTuple_GetItem(shape, i));
        if (PyErr_Occurred())
            return false;
        if (__builtin_mul_overflow(*bytes, size, bytes))
            return py_fail("an array of shape %R is too large", shape);
        out->shape[i] = (int64_t)size;
    }
    tensor->ndim = (int32_t)count;
    tensor->device = (DLDevice){kDLCUDA, device};
    return py_dlpack_type(&tensor->dtype, type);
}

/* It takes the draft's memory over, even if it fails. Its context must be current. */
static PyObject *make_capsule(const allocation *draft)
{
    allocation *self = malloc(sizeof *self);
    if (!self) {
        if (draft->context)
            kt_cuda.cuMemFree_v2(draft->address);
        return PyErr_NoMemory();
    }
    *self = *draft;
    self->managed.manager_ctx = self;
    self->managed.deleter = free_allocation;
    DLTensor *tensor = &self->managed.dl_tensor;
    tensor->data = (void *)(uintptr_t)self->address; /* NOLINT(performance-no-int-to-ptr) */
    tensor->shape = self->shape;
    PyObject *capsule = PyCapsule_New(&self->managed, "dltensor", free_unconsumed);
    if (!capsule)
        free_allocation(&self->managed);
    return capsule;
}

static PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    KT_SCOPED(py_device_scope) scope = {0};
    allocation draft = {0};
    PyObject *shape;
    kt_type type;
    int device;
    size_t bytes;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "O!O&i", &PyTuple_Type, &shape, py_to_type, &type, &device) ||
        !read_layout(&draft, &bytes, shape, type, device) || !py_device_enter(&scope, device) ||
        !py_check(KT_CUDA(&err, cuMemAlloc_v2, &draft.address, bytes > 0 ? bytes : 1), &err))
        return NULL;
    draft.context = scope.context;
    return make_capsule(&draft);
}

static PyObject *view(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    allocation draft = {0};
    PyObject *shape;
    kt_type type;
    int device;
    if (!PyArg_ParseTuple(arguments, "O!O&iK", &PyTuple_Type, &shape, py_to_type, &type, &device,
                          &draft.address) ||
        !read_layout(&draft, &(size_t){0}, shape, type, device))
        return NULL;
    return make_capsule(&draft);
}

bool py_add_memory(PyObject *module)
{
    static PyMethodDef functions[] = {{"allocate", allocate, METH_VARARGS, NULL},
                                      {"copy_in", copy_in, METH_VARARGS, NULL},
                                      {"copy_out", copy_out, METH_VARARGS, NULL},
                                      {"describe", describe, METH_VARARGS, NULL},
                                      {"read_scalar", read_scalar, METH_VARARGS, NULL},
                                      {"synchronize", synchronize, METH_VARARGS, NULL},
                                      {"view", view, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
