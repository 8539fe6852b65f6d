/* Errors and conversions for all of uniqd._core. uniqd/_core.pyi describes the module's calls. */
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

/* Calls a function of libuniqd without the GIL, with an error as its last argument. On a failure it
 * raises, and returns NULL from the caller. */
#define CALL_OR_RAISE(function, ...)                                                               \
    do {                                                                                           \
        uniqd_error err;                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        const uniqd_status status = function(__VA_ARGS__, &err);                                   \
        PyEval_RestoreThread(thread);                                                              \
        if (status != UNIQD_OK) return raise_status(status, &err);                                 \
    } while (0)

/* An entry of a method table. */
#define FAST_CALL(name)                                                                            \
    { #name, (PyCFunction)(void (*)(void))(name), METH_FASTCALL, NULL }

#define CLIENT_CAPSULE "uniqd_client"

/* Raises the exception for a status, and gives NULL. */
PyObject *raise_status(uniqd_status status, const uniqd_error *err);

/* Clears any exception but one such as Ctrl-C's, for which it gives false. */
bool clear_unless_interrupted(void);

/* Text that may have been cut in the middle of a character, or is not UTF-8 at all. */
PyObject *lenient_text(const char *text);

/* A tuple of what convert() makes of each of count items. */
PyObject *tuple_of(const void *items, size_t count, size_t size,
                   PyObject *(*convert)(const void *item));
#define TUPLE_OF(items, count, convert) tuple_of(items, count, sizeof *(items), convert)
/* Converts an int64_t. */
PyObject *number_of(const void *item);

/* A capsule that owns that many zeroed bytes, which destroy() must free with PyMem_Free(). */
PyObject *new_capsule(size_t bytes, const char *name, PyCapsule_Destructor destroy);

/* Converters for PyArg_ParseTuple's "O&". A place or a timeout may be None. */
int parse_address(PyObject *number, void *address);
int parse_client(PyObject *capsule, void *client);
int parse_place(PyObject *name, void *place);
int parse_timeout(PyObject *seconds, void *microseconds);

/* The module's method tables, one in each file. */
extern PyMethodDef arrow_calls[], client_calls[], dlpack_calls[], each_calls[], listing_calls[],
    memory_calls[], named_calls[], run_calls[], text_join_calls[], value_join_calls[];
bool add_plain_calls(PyObject *module);
