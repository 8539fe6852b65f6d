/* What the files of the extension module uniqd._core share. uniqd/_core.pyi describes its calls. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <math.h>
#include <string.h>
#include <uniqd.h>

/* In 3.12's headers these take no reference, even for the stable ABI of 3.11, which needs one. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Sets status to that of a call into libuniqd, made without the GIL. */
#define WITHOUT_GIL(status, call)                                                                  \
    do {                                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        (status) = (call);                                                                         \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

/* Raises the exception for a status, and gives NULL. */
PyObject *raise_status(uniqd_status status, const uniqd_error *err);
PyObject *none_or_raise(uniqd_status status, const uniqd_error *err);

/* Whether a signal's handler or this thread's stop check has raised an exception. */
bool is_interrupted(void);

/* A call that has let go of the GIL, and the should_stop() that takes it as its context. */
struct watch {
    PyThreadState *thread;
    double next_look;
    bool has_raised;
};

bool should_stop(void *context);

/* Text that may have been cut in the middle of a character, or is not UTF-8 at all. */
PyObject *lenient_text(const char *text);

/* A tuple of what convert() makes of each of count items. */
PyObject *tuple_of(const void *items, size_t count, size_t size,
                   PyObject *(*convert)(const void *item));
#define TUPLE_OF(items, count, convert) tuple_of(items, count, sizeof *(items), convert)

/* Converters for PyArg_ParseTuple's "O&". A place or a timeout may be None. */
int parse_client(PyObject *capsule, void *client);
int parse_place(PyObject *name, void *place);
int parse_timeout(PyObject *seconds, void *microseconds);

/* An array for the length of one call. It also points into the object that it was opened on. */
struct view {
    uniqd_array array;
    Py_buffer buffer;
    uniqd_record record;
    uniqd_field *fields;
    uniqd_reference reference;
};

/* source is a uniqd._view.View, or a C-contiguous buffer of native numbers. Close the view even
 * if this fails. */
bool view_open(struct view *view, PyObject *source, bool is_written);
void view_close(struct view *view);
/* The layout as a View has it. */
PyObject *layout_of(const uniqd_record *record);

/* Each adds its functions to the module. */
bool add_client_calls(PyObject *module);
bool add_dlpack_calls(PyObject *module);
bool add_job_calls(PyObject *module);
bool add_memory_calls(PyObject *module);
bool add_named_calls(PyObject *module);
