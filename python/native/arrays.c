#include "python/native/arrays.h"

/* How to read one type of array. python/ktune/_frameworks.py describes the attributes. */
typedef struct py_framework {
    PyTypeObject *type;
    PyObject *adapter;
    const DLPackExchangeAPI *exchange; /* NULL if the type has none that can be used */
    PyObject *export;
    PyObject *current_stream;
    PyObject *stream_attribute;
    PyObject *is_grad_enabled;
    PyObject *mark_written;
    PyObject *requires_grad; /* the type's descriptor, to spare a lookup */
    descrgetfunc get_requires_grad;
    struct py_framework *next;
} py_framework;

static py_framework *frameworks; /* they and their references last as long as the process */

/* Frameworks. */

static const DLPackExchangeAPI *find_exchange(PyTypeObject *type)
{
    PY_OWNED capsule = PyObject_GetAttrString((PyObject *)type, "__dlpack_c_exchange_api__");
    const DLPackExchangeAPI *api =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    PyErr_Clear();
    while (api && api->version.major != DLPACK_MAJOR_VERSION)
        api = api->prev_api;
    return api && api->dltensor_from_py_object_no_sync ? api : NULL;
}

/* `*out` is NULL for None. */
static bool get_optional(PyObject **out, PyObject *adapter, const char *name)
{
    PY_OWNED value = PyObject_GetAttrString(adapter, name);
    *out = value == Py_None ? NULL : Py_XNewRef(value);
    return value != NULL;
}

static const py_framework *add_framework(PyObject *object)
{
    PY_OWNED module = PyImport_ImportModule("ktune._frameworks");
    py_framework f = {.type = Py_TYPE(object)};
    f.adapter = module ? PyObject_CallMethod(module, "framework_of", "(O)", object) : NULL;
    if (!f.adapter || !get_optional(&f.export, f.adapter, "export") ||
        !get_optional(&f.current_stream, f.adapter, "current_stream") ||
        !get_optional(&f.stream_attribute, f.adapter, "stream_attribute") ||
        !get_optional(&f.is_grad_enabled, f.adapter, "is_grad_enabled") ||
        !get_optional(&f.mark_written, f.adapter, "mark_written") ||
        !get_optional(&f.requires_grad, f.adapter, "requires_grad"))
        return NULL;
    if (f.requires_grad)
        f.get_requires_grad =
            __extension__(descrgetfunc) PyType_GetSlot(Py_TYPE(f.requires_grad), Py_tp_descr_get);
    f.exchange = find_exchange(f.type);
    py_framework *kept = PyMem_Malloc(sizeof *kept);
    if (!kept) {
        PyErr_NoMemory();
        return NULL;
    }
    Py_INCREF((PyObject *)f.type);
    f.next = frameworks;
    *kept = f;
    return frameworks = kept;
}

static const py_framework *find_framework(const py_arrays *arrays, PyObject *object,
                                          const char *name)
{
    for (const py_framework *f = frameworks; f; f = f->next)
        if (f->type == Py_TYPE(object))
            return f;
    if (PyObject_HasAttrString(object, "__dlpack__"))
        return add_framework(object);
    py_fail("%s: '%s' must be an array that supports DLPack, not %S", arrays->callee, name,
            (PyObject *)Py_TYPE(object));
    return NULL;
}

/* An array whose framework has no current stream was exported for the legacy default stream. */
static bool find_stream(void **out, const py_framework *framework, int device)
{
    *out = NULL;
    if (framework->exchange)
        return framework->exchange->current_work_stream(kDLCUDA, device, out) == 0;
    if (!framework->current_stream)
        return true;
    PY_OWNED stream = PyObject_CallFunction(framework->current_stream, "i", device);
    PY_OWNED handle = stream ? PyObject_GetAttr(stream, framework->stream_attribute) : NULL;
    *out = handle ? PyLong_AsVoidPtr(handle) : NULL;
    return !PyErr_Occurred();
}

/* Types. */

/* The commonest come first. */
static const struct {
    kt_type type;
    uint8_t code;
    uint8_t bits;
} dlpack_types[] = {
    {KT_F32, kDLFloat, 32},
    {KT_BF16, kDLBfloat, 16},
    {KT_F16, kDLFloat, 16},
    {KT_F64, kDLFloat, 64},
    {KT_I32, kDLInt, 32},
    {KT_I64, kDLInt, 64},
    {KT_I8, kDLInt, 8},
    {KT_I16, kDLInt, 16},
    {KT_U8, kDLUInt, 8},
    {KT_U16, kDLUInt, 16},
    {KT_U32, kDLUInt, 32},
    {KT_U64, kDLUInt, 64},
    {KT_BOOLEAN, kDLBool, 8},
    {KT_C64, kDLComplex, 64},
    {KT_C128, kDLComplex, 128},
    {KT_F8E4M3, kDLFloat8_e4m3fn, 8},
    {KT_F8E5M2, kDLFloat8_e5m2, 8},
};

bool py_dlpack_type(DLDataType *out, kt_type type)
{
    for (size_t i = 0; i < KT_COUNT(dlpack_types); i++) {
        *out = (DLDataType){dlpack_types[i].code, dlpack_types[i].bits, 1};
        if (dlpack_types[i].type == type)
            return true;
    }
    return py_fail("no array holds %s", kt_type_name(type));
}

static bool find_type(kt_type *out, DLDataType dtype)
{
    for (size_t i = 0; i < KT_COUNT(dlpack_types); i++) {
        if (dlpack_types[i].code == dtype.code && dlpack_types[i].bits == dtype.bits) {
            *out = dlpack_types[i].type;
            return dtype.lanes == 1;
        }
    }
    return false;
}

/* Reading an array. */

/* The capsule stays unconsumed, so releasing it releases the tensor. */
static bool read_capsule(DLTensor *out, py_array *array, const char *callee, const char *name)
{
    array->capsule = PyObject_CallFunctionObjArgs(array->framework->export, array->object, NULL);
    if (!array->capsule)
        return false;
    if (PyCapsule_IsValid(array->capsule, "dltensor")) {
        *out = ((DLManagedTensor *)PyCapsule_GetPointer(array->capsule, "dltensor"))->dl_tensor;
        return true;
    }
    const DLManagedTensorVersioned *managed =
        PyCapsule_GetPointer(array->capsule, "dltensor_versioned");
    if (!managed)
        return false;
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return py_fail("%s: '%s' has an unknown version of DLPack", callee, name);
    if (array->is_written && (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY))
        return py_fail("%s: '%s' is read-only, but the kernel writes it", callee, name);
    *out = managed->dl_tensor;
    return true;
}

/* The stride of an axis with one element does not matter, nor any of an array with none. */
static bool measure_if_contiguous(size_t *length, const DLTensor *tensor)
{
    bool is_contiguous = true;
    *length = 1;
    for (int32_t axis = tensor->ndim; axis-- > 0;) {
        is_contiguous &= !tensor->strides || tensor->shape[axis] == 1 ||
                         tensor->strides[axis] == (int64_t)*length;
        *length *= (size_t)tensor->shape[axis];
    }
    return is_contiguous || *length == 0;
}

/* For a tensor whose last axis is contiguous, as in `x[..., :k]`. */
static bool find_pitch(py_array *array, const DLTensor *tensor)
{
    const int32_t last = tensor->ndim - 1;
    int64_t rows = 1;
    array->row_length = tensor->shape[last];
    bool is_regular = tensor->strides[last] == 1 || array->row_length == 1;
    for (int32_t axis = last; axis-- > 0; rows *= tensor->shape[axis]) {
        if (rows == 1 && tensor->shape[axis] > 1)
            array->pitch = tensor->strides[axis];
        is_regular &= tensor->shape[axis] == 1 || tensor->strides[axis] == rows * array->pitch;
    }
    return is_regular && array->pitch > array->row_length;
}

/* 1 or 0; or -1 for NULL, which is a failure. It releases the reference. */
static int take_truth(PyObject *reference)
{
    PY_OWNED value = reference;
    return value ? value == Py_True : -1;
}

/* DLPack shows none of the next three properties of a PyTorch tensor. */
static bool check_untracked(const py_array *array, const char *callee, const char *name)
{
    const py_framework *f = array->framework;
    int is_tracked = take_truth(f->get_requires_grad(f->requires_grad, array->object, NULL));
    if (is_tracked > 0)
        is_tracked = take_truth(PyObject_CallNoArgs(f->is_grad_enabled));
    if (is_tracked > 0)
        return py_fail("%s: '%s' requires a gradient, which a kernel does not record; call it "
                       "under torch.no_grad(), or in a torch.autograd.Function",
                       callee, name);
    return is_tracked == 0;
}

/*
 * PyTorch conjugates a complex tensor lazily, and so negates its imaginary parts lazily too. Asking
 * costs more than all other checks together, so only a tensor that may be one of those is asked.
 */
static bool check_resolved(const py_array *array, const char *callee, const char *name)
{
    const bool is_complex = kt_type_is_complex(array->type);
    if (!is_complex && !((uintptr_t)array->data & kt_type_size(array->type)))
        return true; /* imaginary parts are at the odd places */
    const int is_lazy =
        take_truth(PyObject_CallMethod(array->object, is_complex ? "is_conj" : "is_neg", NULL));
    if (is_lazy > 0)
        return py_fail("%s: '%s' is a %s view, so its memory holds other values; pass its .%s()",
                       callee, name, is_complex ? "conjugated" : "negated",
                       is_complex ? "resolve_conj" : "resolve_neg");
    return is_lazy == 0;
}

/* The first array sets the call's GPU and stream. */
static bool join_queue(py_arrays *arrays, const py_array *array, int device, const char *name)
{
    const py_framework *framework = array->framework;
    const bool is_first = array == arrays->items;
    if (!is_first && device != arrays->queue.device)
        return py_fail("%s: '%s' is on GPU %d, but the arrays before it are on GPU %d",
                       arrays->callee, name, device, arrays->queue.device);
    arrays->must_wait |= !framework->exchange && !framework->current_stream;
    if (!is_first && framework->adapter == array[-1].framework->adapter &&
        framework->exchange == array[-1].framework->exchange)
        return true;
    void *handle;
    if (!find_stream(&handle, framework, device))
        return false;
    CUstream stream = handle == CU_STREAM_LEGACY ? NULL : handle;
    if (!is_first && stream != arrays->queue.stream)
        return py_fail("%s: '%s' is from another framework than the arrays before it, and that "
                       "one has another current stream",
                       arrays->callee, name);
    arrays->queue = (py_queue){device, stream,
                               stream == CU_STREAM_PER_THREAD ? PyThread_get_thread_ident() : 0};
    return true;
}

static bool read_array(py_arrays *arrays, py_array *array, const char *name)
{
    const py_framework *framework = array->framework;
    const char *callee = arrays->callee;
    DLTensor tensor = {0};
    if (framework->is_grad_enabled && !check_untracked(array, callee, name))
        return false;
    if (framework->exchange
            ? framework->exchange->dltensor_from_py_object_no_sync(array->object, &tensor) != 0
            : !read_capsule(&tensor, array, callee, name))
        return false;
    if (tensor.device.device_type != kDLCUDA && tensor.device.device_type != kDLCUDAManaged)
        return py_fail("%s: '%s' is not in the memory of a CUDA GPU", callee, name);
    if (!find_type(&array->type, tensor.dtype))
        return py_fail("%s: the elements of '%s' are of a type that ktune does not know", callee,
                       name);
    if (!measure_if_contiguous(&array->length, &tensor) &&
        !(arrays->allows_pitch && find_pitch(array, &tensor)))
        return py_fail_not_contiguous(callee, name);
    array->data = tensor.data ? (char *)tensor.data + tensor.byte_offset : NULL;
    if (framework->is_grad_enabled && !check_resolved(array, callee, name))
        return false;
    return join_queue(arrays, array, tensor.device.device_id, name);
}

const py_array *py_arrays_add(py_arrays *arrays, PyObject *object, const char *name,
                              bool is_written)
{
    const py_framework *framework = find_framework(arrays, object, name);
    if (!framework)
        return NULL;
    assert(arrays->count < KT_COUNT(arrays->items));
    py_array *array = &arrays->items[arrays->count++];
    *array = (py_array){.object = object, .framework = framework, .is_written = is_written};
    return read_array(arrays, array, name) ? array : NULL;
}

bool py_arrays_finish(const py_arrays *arrays)
{
    for (const py_array *array = arrays->items; array < arrays->items + arrays->count; array++) {
        if (!array->is_written || !array->framework->mark_written)
            continue;
        PY_OWNED tensors = PyTuple_Pack(1, array->object);
        PY_OWNED result =
            tensors ? PyObject_CallFunctionObjArgs(array->framework->mark_written, tensors, NULL)
                    : NULL;
        if (!result)
            return false;
    }
    KT_SCOPED(py_device_scope) scope = {0};
    return !arrays->must_wait ||
           (py_device_enter(&scope, arrays->queue.device) && py_stream_wait(arrays->queue.stream));
}

void py_arrays_free(const py_arrays *arrays)
{
    for (size_t i = 0; i < arrays->count; i++)
        Py_XDECREF(arrays->items[i].capsule);
}
