/* Tables, and lookups in a stored space. */
#include "python/native/table.h"

#include <ktune/launch.h>
#include <structmember.h>

#include "base/space/space.h"

static PyObject *table_type;

PyObject *py_table_new(ktune_table *table, PyObject *tuner)
{
    py_table *self = (py_table *)PyType_GenericAlloc((PyTypeObject *)table_type, 0);
    if (!self) {
        ktune_table_close(table);
        return NULL;
    }
    self->table = table;
    self->tuner = Py_NewRef(tuner);
    return &self->ob_base;
}

py_table *py_table_cast(PyObject *object)
{
    if (Py_IS_TYPE(object, (PyTypeObject *)table_type))
        return (py_table *)object;
    PyErr_SetString(PyExc_TypeError, "a Table is needed");
    return NULL;
}

static void table_dealloc(PyObject *object)
{
    py_table *self = (py_table *)object;
    ktune_table_close(self->table);
    Py_DECREF(self->tuner);
    py_free_object(object);
}

static PyObject *look_up(const ktune_table *table, const int64_t *sizes, size_t count)
{
    ktune_match match;
    const ktune_config *config = ktune_lookup(table, sizes, count, &match);
    return Py_BuildValue("Nsd", py_from_config(config), ktune_match_name(match),
                         ktune_distance(table, sizes, count));
}

typedef struct size_list {
    int64_t items[KT_MAX_KEYS];
    size_t count;
} size_list;

/* A converter for "O&", from a tuple. */
static int to_sizes(PyObject *tuple, void *out)
{
    size_list *sizes = out;
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > KT_MAX_KEYS)
        return py_fail("a problem has at most %d sizes", KT_MAX_KEYS);
    for (sizes->count = 0; (Py_ssize_t)sizes->count < count && !PyErr_Occurred(); sizes->count++)
        sizes->items[sizes->count] =
            PyLong_AsLongLong(PyTuple_GetItem(tuple, (Py_ssize_t)sizes->count));
    return !PyErr_Occurred();
}

static PyObject *table_lookup(PyObject *self, PyObject *tuple)
{
    size_list sizes = {0};
    return to_sizes(tuple, &sizes) ? look_up(((py_table *)self)->table, sizes.items, sizes.count)
                                   : NULL;
}

static PyObject *table_length(PyObject *self, PyObject *arguments)
{
    const char *name;
    size_list sizes = {0};
    size_t length;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "sO&", &name, to_sizes, &sizes))
        return NULL;
    const ktune_status status = ktune_buffer_length(&length, ((py_table *)self)->table, name,
                                                    sizes.items, sizes.count, &err);
    return py_check(status, &err) ? PyLong_FromSize_t(length) : NULL;
}

/* With no database, the built-in spaces still have their shipped winners. */
static ktune_status open_stored(ktune_table **out, const char *path, const char *space,
                                const char *gpu, const char *query, ktune_error *err)
{
    ktune_db *db;
    ktune_status status = ktune_open(&db, path, err);
    if (status != KTUNE_OK && (path || status != KTUNE_ERROR_NOT_FOUND))
        return status;
    status = ktune_table_open(out, db, space, gpu, query, err);
    ktune_close(db);
    return status;
}

static PyObject *best(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path;
    const char *space;
    const char *gpu;
    const char *query;
    ktune_table *table = NULL;
    ktune_error err;
    if (!PyArg_ParseTuple(arguments, "zszs", &path, &space, &gpu, &query))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const ktune_status status = open_stored(&table, path, space, gpu, query, &err);
    PyEval_RestoreThread(thread);
    PyObject *answer = py_check(status, &err) ? look_up(table, NULL, 0) : NULL;
    ktune_table_close(table);
    return answer;
}

bool py_add_table(PyObject *module)
{
    static PyMethodDef functions[] = {{"best", best, METH_VARARGS, NULL}, {0}};
    static PyMethodDef methods[] = {
        {"length", table_length, METH_VARARGS, NULL}, {"lookup", table_lookup, METH_O, NULL}, {0}};
    static PyMemberDef members[] = {
        {"max_distance", T_DOUBLE, offsetof(py_table, max_distance), 0, NULL}, {0}};
    PyType_Slot slots[] = {PY_SLOT(Py_tp_dealloc, table_dealloc),
                           {Py_tp_methods, methods},
                           {Py_tp_members, members},
                           {0}};
    PyType_Spec spec = {"ktune._native.Table", sizeof(py_table), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return py_add_type(module, &spec) && (table_type = PyObject_GetAttrString(module, "Table")) &&
           PyModule_AddFunctions(module, functions) == 0;
}
