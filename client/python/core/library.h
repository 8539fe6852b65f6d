/* Reading and making the arrays of a library that Python has described in a uniqd._view.Library. */
#pragma once

#include "client/python/core/core.h"

/* An array and its library, both borrowed. New arrays are made beside it, on the same device. */
struct origin {
    PyObject *library, *array;
};

/* An array of numbers that a job can take as it is: C-contiguous, or NumPy's with one axis. */
struct plain {
    struct origin origin;
    uniqd_array view;
    int rank;
    int64_t shape[UNIQD_MAX_RANK];
};

/* False for any other object, perhaps with an exception. */
bool plain_read(struct plain *out, PyObject *object);

/* What the arrays of one call need be asked only once. It starts as zeros. */
struct plain_cache {
    PyObject *library; /* that of the last array, if no trace is recording it */
    void *stream;      /* its current one on that device, as a view has it, or NULL */
    int32_t device;
};

bool plain_read_next(struct plain *out, PyObject *object, struct plain_cache *cache);

bool have_one_shape(const struct plain *one, const struct plain *other);

/* Its shape, as origin_empty() takes it soonest. */
PyObject *plain_shape(const struct plain *array);

/* Whether autograd must see how its elements get into results. True on an error. */
bool origin_records_gradient(struct origin origin);

/* A new array of that shape, an int or a tuple, and of that type or else the origin's. Does
 * nothing if an exception is set. */
PyObject *origin_empty(struct origin origin, PyObject *shape, uniqd_type type, void **address);
/* The start of what origin_empty() gave. */
PyObject *origin_shrunk(struct origin origin, PyObject *array, PyObject *length);
/* The owner of that much CUDA memory, or None if there is no room. */
PyObject *origin_scratch(struct origin origin, size_t bytes, void **address);

bool add_libraries(PyObject *module);
