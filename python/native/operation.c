/* Like plans, the handles are guarded by the GIL and never closed. */
#include "python/native/operation.h"

typedef struct stream_handle {
    py_queue queue;
    ktune_handle *handle;
    struct stream_handle *next;
} stream_handle;

static stream_handle *handles;
static _Thread_local bool is_preloading;

/* The GPU's context must be current. */
static ktune_handle *find_handle(const py_queue *queue)
{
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

bool py_operation_add(py_operation *op, const py_array **out, PyObject *object, const char *name)
{
    static const py_array none;
    *out = object == Py_None ? &none : py_arrays_add(&op->arrays, object, name, false);
    return *out && ((*out)->type <= KT_F64 || (*out)->type == KT_BOOLEAN ||
                    py_fail("%s: there is no built-in kernel for %s", op->arrays.callee,
                            kt_type_name((*out)->type)));
}

bool py_operation_start(py_operation *op, const char *name, PyObject *results, PyObject *x)
{
    op->scope = (py_device_scope){0};
    py_arrays_start(&op->arrays, name);
    op->arrays.allows_pitch = true;
    if (!py_operation_add(op, &op->x, x, "x") ||
        !(op->results = py_arrays_add(&op->arrays, results, "result", true)) ||
        !py_device_enter(&op->scope, op->arrays.queue.device) ||
        !(op->handle = find_handle(&op->arrays.queue)))
        return false;
    ktune_handle_set_preloading(op->handle, is_preloading);
    return true;
}

void py_operation_free(const py_operation *op)
{
    py_device_scope_free(&op->scope);
    py_arrays_free(&op->arrays);
}

bool py_operation_needs_whole(const py_operation *op, const py_array *array, const char *name)
{
    return array->pitch == 0 || py_fail_not_contiguous(op->arrays.callee, name);
}

bool py_operation_pitch(int64_t *out, const py_operation *op, const py_array *array,
                        const char *name, int64_t length)
{
    *out = array->pitch > 0 ? array->pitch : length;
    return array->row_length == length || py_operation_needs_whole(op, array, name);
}

bool py_operation_needs_type(const py_operation *op, const py_array *array, const char *name,
                             kt_type type)
{
    return !array->object || array->type == type ||
           py_fail("%s: '%s' holds %s, but must hold %s", op->arrays.callee, name,
                   kt_type_name(array->type), kt_type_name(type));
}

PyObject *py_operation_finish(const py_operation *op, ktune_status status, const ktune_error *err)
{
    return py_check(status, err) && py_arrays_finish(&op->arrays) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_preloading(PyObject *Py_UNUSED(module), PyObject *is_on)
{
    is_preloading = is_on == Py_True;
    Py_RETURN_NONE;
}

/* Later calls then read the database again. Graphs may still use the old handles' memory. */
static PyObject *forget_handles(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    for (stream_handle *h = handles; h; h = h->next)
        h->queue.device = -1;
    Py_RETURN_NONE;
}

bool py_add_operations(PyObject *module)
{
    static PyMethodDef functions[] = {{"forget_handles", forget_handles, METH_NOARGS, NULL},
                                      {"set_preloading", set_preloading, METH_O, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0 && py_add_reductions(module) &&
           py_add_histograms(module);
}
