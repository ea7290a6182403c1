#include "python/native/signature.h"

#include <string.h>

static bool is_index(int index, size_t count)
{
    return index == PY_NONE || (index >= 0 && (size_t)index < count);
}

static bool read_parameter(py_parameter *out, py_signature *signature, PyObject *fields)
{
    if (!PyArg_ParseTuple(fields, "sO&ppiii", &out->name, py_to_type, &out->type, &out->is_array,
                          &out->is_written, &out->position, &out->type_key, &out->size_key))
        return false;
    if (!is_index(out->position, signature->position_count + 1) ||
        !is_index(out->type_key, signature->key_count) ||
        !is_index(out->size_key, signature->key_count))
        return py_fail("%s: '%s' has an index out of range", signature->name, out->name);
    signature->position_count += out->position != PY_NONE;
    return true;
}

bool py_signature_read(py_signature *out, PyObject *source)
{
    PyObject *parameters;
    PyObject *keys;
    Py_ssize_t open_count;
    *out = (py_signature){0};
    if (!PyArg_ParseTuple(source, "sO!O!n", &out->name, &PyTuple_Type, &parameters, &PyTuple_Type,
                          &keys, &open_count))
        return false;
    out->count = (size_t)PyTuple_Size(parameters);
    out->key_count = (size_t)PyTuple_Size(keys);
    out->open_count = (size_t)open_count;
    if (out->count > KT_MAX_ARGS || out->key_count > KT_MAX_KEYS ||
        out->open_count > out->key_count)
        return py_fail("%s: a kernel has at most %d arguments and %d keys", out->name, KT_MAX_ARGS,
                       KT_MAX_KEYS);
    for (size_t i = 0; i < out->count; i++)
        if (!read_parameter(&out->parameters[i], out, PyTuple_GetItem(parameters, (Py_ssize_t)i)))
            return false;
    out->source = Py_NewRef(source);
    return true;
}

/* Arguments. */

static kt_type type_of(const py_parameter *parameter, const py_call *call)
{
    return parameter->type_key == PY_NONE ? parameter->type
                                          : (kt_type)call->keys[parameter->type_key];
}

static void pass(py_call *call, const py_parameter *parameter, py_element value, size_t length)
{
    if (parameter->position == PY_NONE)
        return;
    call->values[parameter->position] = value;
    call->args[parameter->position] = &call->values[parameter->position];
    call->lengths[parameter->position] = length;
}

/* How many of an array's elements make one of this type; 0 if the types do not go together. */
static size_t elements_per(kt_type type, const py_array *array)
{
    if (kt_type_serves_as(array->type, type))
        return 1;
    return array->type == kt_type_component(type) && !kt_type_is_complex(type) ? kt_type_width(type)
                                                                               : 0;
}

/* The first array of a generic type decides that type. */
static bool read_array(py_call *call, const py_parameter *parameter, PyObject *argument)
{
    const py_array *array =
        py_arrays_add(&call->arrays, argument, parameter->name, parameter->is_written);
    if (!array)
        return false;
    if (parameter->type_key != PY_NONE && call->keys[parameter->type_key] == PY_NONE)
        call->keys[parameter->type_key] = array->type;
    const kt_type type = type_of(parameter, call);
    const size_t width = array->type == type ? 1 : elements_per(type, array);
    if (width == 0)
        return py_fail("%s: '%s' holds %s, but must hold %s", call->arrays.callee, parameter->name,
                       kt_type_name(array->type), kt_type_name(type));
    const size_t length = width == 1 ? array->length : array->length / width;
    if (length * width != array->length)
        return py_fail("%s: '%s' has %zu elements, which are not a whole number of %s",
                       call->arrays.callee, parameter->name, array->length, kt_type_name(type));
    if (parameter->size_key != PY_NONE)
        call->keys[parameter->size_key] = (int64_t)length;
    pass(call, parameter, (py_element){(uintptr_t)array->data}, length);
    return true;
}

/* False, perhaps with an exception set, if the argument is no value of that type. */
static bool convert(kt_bits *out, kt_type type, PyObject *argument)
{
    if (type == KT_U64) { /* a kt_value is signed */
        PY_OWNED integer = PyNumber_Index(argument);
        *out = integer ? PyLong_AsUnsignedLongLong(integer) : 0;
        return !PyErr_Occurred();
    }
    const kt_value value = kt_type_is_float(type) ? kt_float(PyFloat_AsDouble(argument))
                                                  : kt_int(PyLong_AsLongLong(argument));
    return !PyErr_Occurred() && kt_element_from_value(out, type, &value);
}

/* A complex number's two parts, or the items of a vector, as a new tuple. */
static PyObject *components_of(kt_type type, PyObject *argument)
{
    if (!kt_type_is_complex(type))
        return PySequence_Tuple(argument);
    PY_OWNED number =
        PyNumber_Check(argument)
            ? PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, argument, NULL)
            : NULL;
    return number
               ? Py_BuildValue("dd", PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number))
               : NULL;
}

/* As convert(), for a type of several components. */
static bool convert_components(py_element *out, kt_type type, PyObject *argument)
{
    const kt_type part = kt_type_component(type);
    PY_OWNED items = components_of(type, argument);
    if (!items || PyTuple_Size(items) != (Py_ssize_t)kt_type_width(type))
        return false;
    for (size_t i = 0; i < kt_type_width(type); i++) {
        kt_bits bits;
        if (!convert(&bits, part, PyTuple_GetItem(items, (Py_ssize_t)i)))
            return false;
        memcpy(out->bytes + i * kt_type_size(part), &bits, kt_type_size(part));
    }
    return true;
}

static bool read_scalar(py_call *call, const py_parameter *parameter, PyObject *argument)
{
    const kt_type type = type_of(parameter, call);
    const bool is_vector = kt_type_width(type) > 1 && !kt_type_is_complex(type);
    py_element value = {0};
    if (kt_type_width(type) > 1 ? !convert_components(&value, type, argument)
                                : !convert(&value.word, type, argument)) {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
            return false; /* such as KeyboardInterrupt */
        PyErr_Clear();
        return py_fail("%s: '%s' must be a %s that fits in %s, not %.80R", call->arrays.callee,
                       parameter->name, is_vector ? "tuple" : "number", kt_type_name(type),
                       argument);
    }
    pass(call, parameter, value, 1);
    if (parameter->size_key == PY_NONE)
        return true;
    const int64_t size =
        type <= KT_I64 ? kt_element_to_signed(type, value.word) : (int64_t)value.word;
    call->keys[parameter->size_key] = size;
    return size >= 0 || py_fail("%s: '%s' is a size, so it cannot be %R", call->arrays.callee,
                                parameter->name, argument);
}

bool py_call_read(py_call *out, const py_signature *signature, PyObject *arguments)
{
    const Py_ssize_t count = PyTuple_Size(arguments);
    py_arrays_start(&out->arrays, signature->name);
    if (!signature->source)
        return py_fail("the kernel has not been initialised");
    if (count != (Py_ssize_t)signature->count)
        return count >= 0 && py_fail("%s takes %zu arguments, but %zd are given", signature->name,
                                     signature->count, count);
    for (size_t key = 0; key < signature->key_count; key++)
        out->keys[key] = PY_NONE;
    /* Arrays come first, since a scalar may have the type of a later array's elements. */
    for (Py_ssize_t i = 0; i < count; i++)
        if (signature->parameters[i].is_array &&
            !read_array(out, &signature->parameters[i], PyTuple_GetItem(arguments, i)))
            return false;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!signature->parameters[i].is_array &&
            !read_scalar(out, &signature->parameters[i], PyTuple_GetItem(arguments, i)))
            return false;
    return true;
}

/* Describing a call. */

void py_call_format(kt_text *out, const py_call *call, const py_signature *signature)
{
    for (const py_parameter *p = signature->parameters;
         p < signature->parameters + signature->count; p++)
        if (p->position != PY_NONE)
            kt_text_printf(out, "%s%s %s%s", p->position > 0 ? ", " : "",
                           kt_type_name(type_of(p, call)), p->is_array ? "*" : "", p->name);
}

static PyObject *describe_key(const py_call *call, const py_signature *signature, size_t key)
{
    for (size_t i = 0; i < signature->count; i++)
        if (signature->parameters[i].type_key == (int)key)
            return PyUnicode_FromString(kt_type_name((kt_type)call->keys[key]));
    return PyLong_FromLongLong(call->keys[key]);
}

static PyObject *describe_argument(const py_call *call, const py_parameter *parameter)
{
    if (parameter->position == PY_NONE)
        Py_RETURN_NONE;
    const kt_type type = type_of(parameter, call);
    const size_t length = call->lengths[parameter->position];
    const py_element *value = &call->values[parameter->position];
    const Py_ssize_t bytes = (Py_ssize_t)(length * kt_type_size(type));
    return Py_BuildValue("sKy#nn", kt_type_name(type), parameter->is_array ? value->word : 0,
                         value->bytes, parameter->is_array ? 0 : bytes, (Py_ssize_t)length, bytes);
}

/* It takes over `item`, which may be NULL. */
static bool set_item(PyObject *tuple, size_t index, PyObject *item)
{
    return item && PyTuple_SetItem(tuple, (Py_ssize_t)index, item) == 0;
}

PyObject *py_call_describe(const py_call *call, const py_signature *signature)
{
    const py_queue *queue = &call->arrays.queue;
    KT_SCOPED(py_device_scope) scope = {0};
    ktune_error err;
    CUstreamCaptureStatus capture;
    if (!py_device_enter(&scope, queue->device) ||
        !py_check(KT_CUDA(&err, cuStreamIsCapturing, queue->stream, &capture), &err))
        return NULL;
    PY_OWNED keys = PyTuple_New((Py_ssize_t)signature->key_count);
    PY_OWNED arguments = PyTuple_New((Py_ssize_t)signature->count);
    if (!keys || !arguments)
        return NULL;
    for (size_t key = 0; key < signature->key_count; key++)
        if (!set_item(keys, key, describe_key(call, signature, key)))
            return NULL;
    for (size_t i = 0; i < signature->count; i++)
        if (!set_item(arguments, i, describe_argument(call, &signature->parameters[i])))
            return NULL;
    return Py_BuildValue("iKOOO", queue->device, (unsigned long long)(uintptr_t)queue->stream,
                         capture == CU_STREAM_CAPTURE_STATUS_NONE ? Py_False : Py_True, keys,
                         arguments);
}
