/*
 * The type `Launcher`, which is the call of a kernel. It runs Python code only when it has no
 * plan for the call, or that plan's winners do not serve the sizes: then it asks `_table_for`.
 *
 * A launch holds the GIL, which thereby gives each plan to one thread at a time. A plan is never
 * closed, since a CUDA graph may hold its launches for any length of time.
 */
#include "python/native/signature.h"

#include <ktune/launch.h>

#include "python/native/table.h"

/* The plan for one stream, and one value of each key that shapes the code. */
typedef struct route {
    py_queue queue;
    int64_t keys[KT_MAX_KEYS]; /* of its last call */
    double distance;           /* at those sizes */
    py_table *table;
    ktune_plan *plan;
} route;

typedef struct launcher {
    PyObject ob_base;
    py_signature signature;
    route *routes;
    size_t route_count;
    const ktune_plan *last_plan;
} launcher;

static bool are_same(const int64_t *a, const int64_t *b, size_t first, size_t end)
{
    while (first < end && a[first] == b[first])
        first++;
    return first == end;
}

static route *find_route(const launcher *self, const py_call *call)
{
    const py_signature *signature = &self->signature;
    for (size_t i = 0; i < self->route_count; i++) {
        route *r = &self->routes[i];
        if (py_queue_is_same(&r->queue, &call->arrays.queue) &&
            are_same(r->keys, call->keys, signature->open_count, signature->key_count))
            return r;
    }
    return NULL;
}

static void set_keys(route *r, const py_signature *signature, const py_call *call)
{
    memcpy(r->keys, call->keys, signature->key_count * sizeof *r->keys);
    r->distance = ktune_distance(r->table->table, r->keys, signature->open_count);
}

static bool serves(route *r, const py_signature *signature, const py_call *call)
{
    if (!are_same(r->keys, call->keys, 0, signature->open_count))
        set_keys(r, signature, call);
    return r->distance <= r->table->max_distance;
}

static route *add_route(launcher *self, const py_call *call)
{
    route *routes = PyMem_Realloc(self->routes, (self->route_count + 1) * sizeof *routes);
    if (!routes) {
        PyErr_NoMemory();
        return NULL;
    }
    self->routes = routes;
    routes[self->route_count] = (route){.queue = call->arrays.queue};
    return &routes[self->route_count++];
}

/* The plan of the table that Python gives, which may have tuned to get it. */
static ktune_plan *ask_for_plan(launcher *self, const py_call *call, PyObject *arguments)
{
    const py_signature *signature = &self->signature;
    PY_OWNED answer = PyObject_CallMethod(&self->ob_base, "_table_for", "(O)", arguments);
    py_table *table = answer ? py_table_cast(answer) : NULL;
    if (!table)
        return NULL;
    route *r = find_route(self, call); /* other threads may have changed the routes meanwhile */
    if (r && r->table == table)
        return r->plan;

    KT_SCOPED(py_device_scope) scope = {0};
    ktune_error err;
    ktune_plan *plan;
    KT_SCOPED(kt_text) text = {0};
    py_call_format(&text, call, signature);
    if (!py_check(text.failed ? kt_no_memory(&err) : KTUNE_OK, &err) ||
        !py_device_enter(&scope, call->arrays.queue.device) ||
        !py_check(ktune_plan_open(&plan, table->table, text.data, NULL, signature->open_count,
                                  KTUNE_PLAN_LAZY, &err),
                  &err))
        return NULL;
    if (!r && !(r = add_route(self, call))) {
        ktune_plan_close(plan);
        return NULL;
    }
    PY_OWNED former = (PyObject *)r->table;
    r->table = (py_table *)Py_NewRef(answer);
    r->plan = plan;
    set_keys(r, signature, call);
    return plan;
}

static ktune_status launch_plan(ktune_plan *plan, const py_signature *signature,
                                const py_call *call, ktune_error *err)
{
    return ktune_plan_launch_checked(plan, call->keys, signature->open_count, call->args,
                                     call->lengths, signature->position_count,
                                     call->arrays.queue.stream, err);
}

static bool launch(launcher *self, const py_call *call, PyObject *arguments)
{
    const py_signature *signature = &self->signature;
    route *r = find_route(self, call);
    ktune_plan *plan =
        r && serves(r, signature, call) ? r->plan : ask_for_plan(self, call, arguments);
    if (!plan)
        return false;
    self->last_plan = plan;
    ktune_error err;
    ktune_status status = launch_plan(plan, signature, call, &err);
    /* A plan checks the context itself, so the driver is asked again only if the plan refuses. */
    if (status == KTUNE_ERROR_INVALID) {
        KT_SCOPED(py_device_scope) scope = {0};
        if (!py_device_enter(&scope, call->arrays.queue.device))
            return false;
        if ((status = launch_plan(plan, signature, call, &err)) == KTUNE_ERROR_INVALID)
            return py_fail("%s", err.message);
    }
    return py_check(status, &err) && py_arrays_finish(&call->arrays);
}

static PyObject *launcher_call(PyObject *object, PyObject *arguments, PyObject *keywords)
{
    launcher *self = (launcher *)object;
    if (keywords && PyDict_Size(keywords) > 0) {
        py_fail("a kernel takes its arguments by position only");
        return NULL;
    }
    py_call call;
    const bool is_launched =
        py_call_read(&call, &self->signature, arguments) && launch(self, &call, arguments);
    py_call_free(&call);
    return is_launched ? Py_NewRef(Py_None) : NULL;
}

static PyObject *launcher_describe(PyObject *object, PyObject *arguments)
{
    const py_signature *signature = &((launcher *)object)->signature;
    py_call call;
    PyObject *description =
        py_call_read(&call, signature, arguments) ? py_call_describe(&call, signature) : NULL;
    py_call_free(&call);
    return description;
}

static PyObject *launcher_last_config(PyObject *self, PyObject *Py_UNUSED(none))
{
    ktune_match match;
    const ktune_config *config = ktune_plan_config(((launcher *)self)->last_plan, &match);
    return Py_BuildValue("Ns", py_from_config(config), ktune_match_name(match));
}

static int launcher_init(PyObject *object, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    launcher *self = (launcher *)object;
    PyObject *signature;
    if (self->signature.source) {
        py_fail("a kernel can be initialised only once");
        return -1;
    }
    return PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &signature) &&
                   py_signature_read(&self->signature, signature)
               ? 0
               : -1;
}

static void launcher_dealloc(PyObject *object)
{
    launcher *self = (launcher *)object;
    for (size_t i = 0; i < self->route_count; i++)
        Py_DECREF(&self->routes[i].table->ob_base);
    PyMem_Free(self->routes);
    Py_XDECREF(self->signature.source);
    py_free_object(object);
}

/*
 * torch.compile traces a callable's `__call__` attribute, and cannot trace C. Setting that
 * attribute as usual would also redirect the type's call slot, and so slow down every call.
 */
static PyObject *set_call_attribute(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *type;
    PyObject *function;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyType_Type, &type, &function))
        return NULL;
    PY_OWNED attributes = PyObject_GenericGetDict(type, NULL);
    if (!attributes || PyDict_SetItemString(attributes, "__call__", function) < 0)
        return NULL;
    PyType_Modified((PyTypeObject *)type);
    Py_RETURN_NONE;
}

bool py_add_launcher(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"set_call_attribute", set_call_attribute, METH_VARARGS, NULL}, {0}};
    static PyMethodDef methods[] = {{"_describe", launcher_describe, METH_VARARGS, NULL},
                                    {"_last_config", launcher_last_config, METH_NOARGS, NULL},
                                    {0}};
    PyType_Slot slots[] = {PY_SLOT(Py_tp_new, PyType_GenericNew),
                           PY_SLOT(Py_tp_init, launcher_init),
                           PY_SLOT(Py_tp_call, launcher_call),
                           PY_SLOT(Py_tp_dealloc, launcher_dealloc),
                           {Py_tp_methods, methods},
                           {0}};
    PyType_Spec spec = {"ktune._native.Launcher", sizeof(launcher), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    return py_add_type(module, &spec) && PyModule_AddFunctions(module, functions) == 0;
}
