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

bool clear_unless_interrupted(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return false;
    PyErr_Clear();
    return true;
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

PyObject *number_of(const void *item) { return PyLong_FromLongLong(*(const int64_t *)item); }

PyObject *new_capsule(size_t bytes, const char *name, PyCapsule_Destructor destroy) {
    void *contents = PyMem_Calloc(1, bytes);
    if (!contents) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(contents, name, destroy);
    if (!capsule) PyMem_Free(contents);
    return capsule;
}

int parse_address(PyObject *number, void *address) {
    *(void **)address = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

int parse_client(PyObject *capsule, void *client) {
    return (*(uniqd_client **)client = PyCapsule_GetPointer(capsule, CLIENT_CAPSULE)) != NULL;
}

int parse_place(PyObject *name, void *place) {
#define AS_NAME(tag, number, text) [number] = (text),
    static const char *const names[] = {UNIQD_PLACES(AS_NAME)};
    if (name == Py_None) return true;
    for (uniqd_place each = 0; each < COUNT_OF(names) && PyUnicode_Check(name); each++) {
        if (PyUnicode_CompareWithASCIIString(name, names[each]) != 0) continue;
        *(uniqd_place *)place = each;
        return true;
    }
    PyErr_Format(PyExc_ValueError,
                 "on is %R, not one of 'auto', 'gpu', 'cpu', 'caller' and 'stream'", name);
    return false;
}

int parse_timeout(PyObject *seconds, void *microseconds) {
    if (seconds == Py_None) return true;
    const double value = PyFloat_AsDouble(seconds);
    if (PyErr_Occurred()) return false;
    if (!(value > 0 && value <= 1e9)) {
        PyErr_Format(PyExc_ValueError, "timeout is %R, not above 0 and up to 1e9 seconds", seconds);
        return false;
    }
    *(uint64_t *)microseconds = (uint64_t)ceil(value * 1e6);
    return true;
}
