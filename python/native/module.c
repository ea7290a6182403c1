/* The module, and conversions between its values and Python's. */
#include "python/native/native.h"

#include "db/db.h"

static PyObject *errors; /* the module ktune._errors */

bool py_add_type(PyObject *module, PyType_Spec *spec)
{
    PY_OWNED type = PyType_FromSpec(spec);
    return type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
}

void py_free_object(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    (__extension__(freefunc) PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

bool py_check(ktune_status status, const ktune_error *err)
{
    if (status == KTUNE_OK)
        return true;
    PY_OWNED error = PyObject_CallMethod(errors, "from_status", "iy", (int)status, err->message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    return false;
}

bool py_fail(const char *format, ...)
{
    PY_OWNED type = PyObject_GetAttrString(errors, "ArgumentError");
    va_list values;
    va_start(values, format);
    if (type)
        PyErr_FormatV(type, format, values);
    va_end(values);
    return false;
}

int py_to_type(PyObject *name, void *type)
{
    ktune_error err;
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    return text && py_check(kt_type_parse(type, text, KT_NOWHERE, &err), &err);
}

static PyObject *from_param(const ktune_config *config, const char *name)
{
    switch (ktune_config_kind(config, name)) {
    case KTUNE_KIND_INT:
        return PyLong_FromLongLong(ktune_config_int(config, name, 0));
    case KTUNE_KIND_BOOL:
        return PyBool_FromLong(ktune_config_int(config, name, 0));
    case KTUNE_KIND_REAL:
        return PyFloat_FromDouble(ktune_config_real(config, name, 0));
    default:
        return PyUnicode_FromString(ktune_config_word(config, name, ""));
    }
}

PyObject *py_from_config(const ktune_config *config)
{
    if (!config)
        Py_RETURN_NONE;
    PY_OWNED params = PyDict_New();
    const char *name;
    for (size_t i = 0; params && (name = ktune_config_name(config, i)); i++) {
        PY_OWNED value = from_param(config, name);
        if (!value || PyDict_SetItemString(params, name, value) < 0)
            return NULL;
    }
    return Py_XNewRef(params);
}

static PyObject *type_name(PyObject *Py_UNUSED(module), PyObject *spelling)
{
    kt_type type;
    return py_to_type(spelling, &type) ? PyUnicode_FromString(kt_type_name(type)) : NULL;
}

static PyObject *type_width(PyObject *Py_UNUSED(module), PyObject *spelling)
{
    kt_type type;
    return py_to_type(spelling, &type) ? PyLong_FromLong(kt_type_width(type)) : NULL;
}

static PyObject *default_database(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    KT_SCOPED(kt_arena) arena = {0};
    const char *path;
    ktune_error err;
    return py_check(kt_db_default_path(&path, &arena, &err), &err) ? PyUnicode_DecodeFSDefault(path)
                                                                   : NULL;
}

static PyMethodDef functions[] = {{"type_name", type_name, METH_O, NULL},
                                  {"type_width", type_width, METH_O, NULL},
                                  {"default_database", default_database, METH_NOARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ktune._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PY_OWNED module = PyModule_Create(&definition);
    const bool is_made = module && (errors = PyImport_ImportModule("ktune._errors")) &&
                         PyModule_AddStringConstant(module, "version", ktune_version()) == 0 &&
                         py_add_launcher(module) && py_add_memory(module) &&
                         py_add_operations(module) && py_add_table(module) && py_add_tuner(module);
    return is_made ? Py_NewRef(module) : NULL;
}
