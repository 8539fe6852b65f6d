/* The module, its constants, and the conversions that all its files use. */
#include "client/python/core/core.h"

PyObject *lenient_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_status(uniqd_status status, const uniqd_error *err) {
    PyObject *errors = PyImport_ImportModule("uniqd._errors");
    if (!errors) return NULL;
    PyObject *type = PyObject_CallMethod(errors, "error_for", "s", uniqd_status_name(status));
    PyObject *message = type ? lenient_text(err->message) : NULL;
    if (message) PyErr_SetObject(type, message);
    Py_XDECREF(message);
    Py_XDECREF(type);
    Py_DECREF(errors);
    return NULL;
}

PyObject *none_or_raise(uniqd_status status, const uniqd_error *err) {
    return status == UNIQD_OK ? Py_NewRef(Py_None) : raise_status(status, err);
}

PyObject *tuple_of(const void *items, size_t count, size_t size,
                   PyObject *(*convert)(const void *item)) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = convert((const char *)items + i * size);
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

#define CONSTANT(name) {#name, UNIQD_##name},
#define AS_TYPE(tag, ...) {#tag, UNIQD_##tag},
#define AS_OPERATION(tag, ...) {#tag, UNIQD_OP_##tag},

static const struct {
    const char *name;
    long value;
} constants[] = {UNIQD_TYPES(AS_TYPE) UNIQD_OPERATIONS(AS_OPERATION) CONSTANT(RECORD) CONSTANT(
    NANS_UNEQUAL) CONSTANT(NANS_EQUAL) CONSTANT(BITWISE) CONSTANT(MAX_RECORD_BYTES)};

static bool add_constants(PyObject *module) {
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return false;
    return PyModule_AddStringConstant(module, "VERSION", uniqd_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "uniqd._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_constants(module) && add_client_calls(module) && add_dlpack_calls(module) &&
                    add_job_calls(module) && add_memory_calls(module) && add_named_calls(module)))
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    /* The module's own state is constant from here on, or is one thread's. */
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) Py_CLEAR(module);
#endif
    return module;
}
