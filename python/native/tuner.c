/* The type `Tuner`: <ktune/tune.h>, with the GIL released for each call that may take long. */
#include "python/native/device.h"

#include <ktune/tune.h>

#include "base/space/space.h"
#include "python/native/table.h"

typedef struct tuner {
    PyObject ob_base;
    ktune_tuner *tuner;
} tuner;

static ktune_tuner *tuner_of(PyObject *self)
{
    return ((tuner *)self)->tuner;
}

static PyObject *none_unless_failed(ktune_status status, const ktune_error *err)
{
    return py_check(status, err) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *tuner_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    ktune_error err;
    PY_OWNED self = PyType_GenericNew(type, arguments, keywords);
    return self && py_check(ktune_tuner_open(&((tuner *)self)->tuner, &err), &err) ? Py_NewRef(self)
                                                                                   : NULL;
}

static void tuner_dealloc(PyObject *self)
{
    ktune_tuner_close(tuner_of(self));
    py_free_object(self);
}

/* Options and data. */

static PyObject *tuner_set(PyObject *self, PyObject *arguments)
{
    const char *name;
    const char *value;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "sz", &name, &value))
        return NULL;
    return none_unless_failed(ktune_tuner_set(tuner_of(self), name, value, &err), &err);
}

static PyObject *tuner_set_file(PyObject *self, PyObject *arguments)
{
    const char *path;
    const char *text;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "ss", &path, &text))
        return NULL;
    return none_unless_failed(ktune_tuner_set_file(tuner_of(self), path, text, &err), &err);
}

static PyObject *tuner_set_scalar(PyObject *self, PyObject *arguments)
{
    const char *name;
    const char *bytes;
    Py_ssize_t size;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "sy#", &name, &bytes, &size))
        return NULL;
    return none_unless_failed(
        ktune_tuner_set_input(tuner_of(self), name, bytes, (size_t)size, NULL, &err), &err);
}

static int to_pointer(PyObject *integer, void *pointer)
{
    *(void **)pointer = PyLong_AsVoidPtr(integer);
    return !PyErr_Occurred();
}

static PyObject *tuner_set_buffer(PyObject *self, PyObject *arguments)
{
    KT_SCOPED(py_device_scope) scope = {0};
    const char *name;
    void *data;
    Py_ssize_t bytes;
    int device;
    void *stream;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "sO&niO&", &name, to_pointer, &data, &bytes, &device,
                          to_pointer, &stream) ||
        !py_device_enter(&scope, device))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const ktune_status status =
        ktune_tuner_set_input(tuner_of(self), name, data, (size_t)bytes, stream, &err);
    PyEval_RestoreThread(thread);
    return none_unless_failed(status, &err);
}

/* Running. The callbacks catch their own exceptions, so only a failure to call one is left. */

enum { MAX_CALLBACKS = 1 + KT_MAX_BASELINES };

/* A reference or a baseline, with the names of what it is told. */
typedef struct callback {
    PyObject *function;
    PyObject *buffer_names;
    PyObject *size_names;
} callback;

static PyObject *event_text(const ktune_event *event, ktune_event_field field)
{
    const char *text = ktune_event_text(event, field);
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static void on_event(void *context, const ktune_event *event)
{
    PyObject *listener = context;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(
        listener, "iNNNdid", (int)ktune_event_get_kind(event),
        event_text(event, KTUNE_FIELD_MESSAGE), event_text(event, KTUNE_FIELD_TASK),
        event_text(event, KTUNE_FIELD_STAGE), ktune_event_number(event, KTUNE_FIELD_SHARE),
        (int)ktune_event_number(event, KTUNE_FIELD_TRIED),
        ktune_event_number(event, KTUNE_FIELD_BEST_US));
    if (!result)
        PyErr_WriteUnraisable(listener);
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

static PyObject *describe_buffer(const ktune_call *call, const char *name)
{
    size_t count;
    void *data = ktune_call_arg(call, name, &count);
    return Py_BuildValue("Nn", PyLong_FromVoidPtr(data), (Py_ssize_t)count);
}

static PyObject *describe_size(const ktune_call *call, const char *name)
{
    return PyLong_FromLongLong(ktune_call_size(call, name));
}

/* A dict with the description of each name in a tuple. */
static PyObject *describe_each(const ktune_call *call, PyObject *names,
                               PyObject *(*describe)(const ktune_call *, const char *))
{
    PY_OWNED all = PyDict_New();
    for (Py_ssize_t i = 0; all && i < PyTuple_Size(names); i++) {
        const char *name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(names, i), NULL);
        PY_OWNED description = name ? describe(call, name) : NULL;
        if (!description || PyDict_SetItemString(all, name, description) < 0)
            return NULL;
    }
    return Py_XNewRef(all);
}

static ktune_status call_back(const callback *c, const ktune_call *call, ktune_error *err)
{
    PyObject *is_timed = ktune_call_is_timed(call) ? Py_True : Py_False;
    PY_OWNED buffers = describe_each(call, c->buffer_names, describe_buffer);
    PY_OWNED sizes = buffers ? describe_each(call, c->size_names, describe_size) : NULL;
    PY_OWNED result =
        sizes ? PyObject_CallFunctionObjArgs(c->function, buffers, sizes, is_timed, NULL) : NULL;
    if (result == Py_None)
        return KTUNE_OK;
    const char *failure = result ? PyUnicode_AsUTF8AndSize(result, NULL) : NULL;
    if (failure)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, "%s", failure);
    PyErr_WriteUnraisable(c->function);
    return kt_fail(err, KTUNE_ERROR_INVALID, "a Python function could not be called");
}

static ktune_status on_call(void *context, const ktune_call *call, ktune_stream Py_UNUSED(stream),
                            ktune_error *err)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    const ktune_status status = call_back(context, call, err);
    PyGILState_Release(gil);
    return status;
}

/* `functions` is a tuple of pairs: a baseline's name, or None for the reference; and a callable. */
static bool add_callbacks(ktune_tuner *t, callback *callbacks, callback common, PyObject *functions)
{
    if (PyTuple_Size(functions) > MAX_CALLBACKS)
        return py_fail("there may be at most %d baselines", KT_MAX_BASELINES);
    for (Py_ssize_t i = 0; i < PyTuple_Size(functions); i++) {
        callback *c = &callbacks[i];
        const char *name;
        ktune_error err;
        *c = common;
        if (!PyArg_ParseTuple(PyTuple_GetItem(functions, i), "zO", &name, &c->function) ||
            !py_check(name ? ktune_tuner_add_baseline(t, name, on_call, c, &err)
                           : ktune_tuner_set_reference(t, on_call, c, NULL, &err),
                      &err))
            return false;
    }
    return true;
}

/* In the relaxed mode, this thread's calls do not invalidate a capture that another has begun. */
static ktune_status run(ktune_tuner *t, PyObject *listener, ktune_error *err)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    ktune_tuner_set_listener(t, on_event, listener);
    kt_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    const ktune_status status = ktune_tuner_run(t, err);
    kt_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    ktune_tuner_set_listener(t, NULL, NULL);
    return status;
}

static PyObject *tuner_run(PyObject *self, PyObject *arguments)
{
    KT_SCOPED(py_device_scope) scope = {0};
    int device;
    PyObject *listener;
    PyObject *functions;
    callback common;
    callback callbacks[MAX_CALLBACKS];
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "iOO!O!O!", &device, &listener, &PyTuple_Type, &functions,
                          &PyTuple_Type, &common.buffer_names, &PyTuple_Type, &common.size_names) ||
        !py_device_enter(&scope, device) ||
        !add_callbacks(tuner_of(self), callbacks, common, functions))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const ktune_status status = run(tuner_of(self), listener, &err);
    PyEval_RestoreThread(thread);
    return none_unless_failed(status, &err);
}

static PyObject *tuner_cancel(PyObject *self, PyObject *Py_UNUSED(none))
{
    ktune_tuner_cancel(tuner_of(self));
    Py_RETURN_NONE;
}

/* Results. */

static PyObject *tuner_output(PyObject *self, PyObject *arguments)
{
    int output;
    const char *text;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "i", &output))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const ktune_status status =
        ktune_tuner_output(&text, tuner_of(self), (ktune_output)output, &err);
    PyEval_RestoreThread(thread);
    return py_check(status, &err) ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                                  : NULL;
}

static PyObject *tuner_open_table(PyObject *self, PyObject *arguments)
{
    KT_SCOPED(py_device_scope) scope = {0};
    int device;
    const char *query;
    ktune_table *table;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "is", &device, &query) || !py_device_enter(&scope, device))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const ktune_status status = ktune_tuner_open_table(&table, tuner_of(self), NULL, query, &err);
    PyEval_RestoreThread(thread);
    return py_check(status, &err) ? py_table_new(table, self) : NULL;
}

bool py_add_tuner(PyObject *module)
{
    static PyMethodDef methods[] = {{"cancel", tuner_cancel, METH_NOARGS, NULL},
                                    {"open_table", tuner_open_table, METH_VARARGS, NULL},
                                    {"output", tuner_output, METH_VARARGS, NULL},
                                    {"run", tuner_run, METH_VARARGS, NULL},
                                    {"set", tuner_set, METH_VARARGS, NULL},
                                    {"set_buffer", tuner_set_buffer, METH_VARARGS, NULL},
                                    {"set_file", tuner_set_file, METH_VARARGS, NULL},
                                    {"set_scalar", tuner_set_scalar, METH_VARARGS, NULL},
                                    {0}};
    PyType_Slot slots[] = {PY_SLOT(Py_tp_new, tuner_new),
                           PY_SLOT(Py_tp_dealloc, tuner_dealloc),
                           {Py_tp_methods, methods},
                           {0}};
    PyType_Spec spec = {"ktune._native.Tuner", sizeof(tuner), 0, Py_TPFLAGS_DEFAULT, slots};
    return py_add_type(module, &spec);
}
