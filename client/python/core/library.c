#include "client/python/core/library.h"

#include "client/python/core/dlpack.h"

/* The fields of a Library. */
enum hook { READER, GUARDS, RECORDS_GRADIENT, EMPTY, ADDRESS, SHRUNK, SCRATCH };
/* The fields of its Guards. */
enum guard { IS_TRACED, IS_NEGATED, IS_CONJUGATED, STORAGE, STORAGE_ADDRESS, STORAGE_BYTES };

static PyObject *libraries; /* by the exact type of their arrays; entries last */

/* The start of PyArrayObject, which is part of the ABI of NumPy 2. Through the buffer protocol,
 * each array would add some 500 instructions to a call. */
struct numpy_array {
    PyObject head;
    void *data;
    int rank;
    Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
};

enum { NUMPY_C_CONTIGUOUS = 1 };

static PyObject *hook(struct origin origin, enum hook which) {
    return PyTuple_GetItem(origin.library, which);
}

#define CALL_HOOK(origin, which, ...)                                                              \
    PyObject_CallFunctionObjArgs(hook(origin, which), __VA_ARGS__, NULL)

/* Takes the reference. An error, which is NULL, is neither. */
static bool is_same(PyObject *result, PyObject *constant) {
    const bool same = result == constant;
    Py_XDECREF(result);
    return same;
}

/* Reading */

static void set_view(struct plain *out, uniqd_type type, void *address) {
    uint64_t length = 1;
    for (int axis = 0; axis < out->rank; axis++) length *= (uint64_t)out->shape[axis];
    out->view = uniqd_view(type, address, length);
}

static bool read_numpy(struct plain *out, PyObject *types) {
    const struct numpy_array *array = (const struct numpy_array *)out->origin.array;
    PyObject *type = PyDict_GetItemWithError(types, array->dtype);
    const bool is_packed = array->flags & NUMPY_C_CONTIGUOUS;
    if (!type || (is_packed ? array->rank > UNIQD_MAX_RANK : array->rank != 1)) return false;
    out->rank = array->rank;
    for (int axis = 0; axis < out->rank; axis++) out->shape[axis] = array->shape[axis];
    set_view(out, (uniqd_type)PyLong_AsLong(type), array->data);
    if (!is_packed) out->view = uniqd_strided(out->view, out->view.length, array->strides[0]);
    return true;
}

static bool is_contiguous(const struct dl_tensor *tensor) {
    int64_t span = 1;
    for (int axis = tensor->rank; tensor->strides && axis--; span *= tensor->shape[axis])
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != span) return false;
    return true;
}

static bool read_exchanged(struct plain *out, PyObject *capsule, struct plain_cache *cache) {
    const struct dl_exchange *exchange = PyCapsule_GetPointer(capsule, DL_EXCHANGE_CAPSULE);
    while (exchange && exchange->major != 1) exchange = exchange->older;
    struct dl_tensor tensor;
    if (!exchange || !exchange->describe || exchange->describe(out->origin.array, &tensor) ||
        tensor.rank > UNIQD_MAX_RANK || !is_contiguous(&tensor))
        return false;
    out->rank = tensor.rank;
    for (int axis = 0; axis < out->rank; axis++) out->shape[axis] = tensor.shape[axis];
    set_view(out, dl_type(&tensor), dl_address(&tensor));
    if (tensor.device_type != DL_CUDA) return tensor.device_type == DL_CPU;
    if (!cache->stream || cache->device != tensor.device_id) {
        void *stream;
        if (exchange->current_stream(DL_CUDA, tensor.device_id, &stream)) return false;
        cache->stream = uniqd_on_device(out->view, stream).stream;
        cache->device = tensor.device_id;
    }
    out->view.stream = cache->stream;
    return true;
}

static bool read_description(struct plain *out, PyObject *description) {
    if (description == Py_None || PyTuple_Size(description) != 4) return false;
    PyObject *shape = PyTuple_GetItem(description, 1);
    out->rank = (int)PyTuple_Size(shape);
    if (out->rank > UNIQD_MAX_RANK) return false;
    for (int axis = 0; axis < out->rank; axis++)
        out->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    set_view(out, (uniqd_type)PyLong_AsLong(PyTuple_GetItem(description, 0)),
             PyLong_AsVoidPtr(PyTuple_GetItem(description, 2)));
    out->view = uniqd_on_device(out->view, PyLong_AsVoidPtr(PyTuple_GetItem(description, 3)));
    return !PyErr_Occurred();
}

static bool read_by(struct plain *out, PyObject *reader, struct plain_cache *cache) {
    if (PyCapsule_CheckExact(reader)) return read_exchanged(out, reader, cache);
    if (PyDict_CheckExact(reader)) return read_numpy(out, reader);
    if (reader == Py_None) return false;
    PyObject *description = CALL_HOOK(out->origin, READER, out->origin.array);
    const bool is_read = description && read_description(out, description);
    Py_XDECREF(description);
    return is_read;
}

static PyObject *ask(PyObject *guards, enum guard which, PyObject *about) {
    return PyObject_CallFunctionObjArgs(PyTuple_GetItem(guards, which), about, NULL);
}

/* 0 on an error. */
static size_t ask_number(PyObject *guards, enum guard which, PyObject *about) {
    PyObject *answer = about ? ask(guards, which, about) : NULL;
    const size_t number = answer ? PyLong_AsSize_t(answer) : 0;
    Py_XDECREF(answer);
    return number == SIZE_MAX ? 0 : number;
}

static bool values_are_in_memory(const struct plain *array, PyObject *guards, uintptr_t end) {
    PyObject *object = array->origin.array;
    const bool is_complex = array->view.type == UNIQD_C64 || array->view.type == UNIQD_C128;
    if (!is_same(ask(guards, IS_NEGATED, object), Py_False) ||
        (is_complex && !is_same(ask(guards, IS_CONJUGATED, object), Py_False)))
        return false;
    PyObject *storage = ask(guards, STORAGE, object);
    const uintptr_t start = ask_number(guards, STORAGE_ADDRESS, storage);
    const bool fits = start && end <= start + ask_number(guards, STORAGE_BYTES, storage);
    Py_XDECREF(storage);
    return fits && !PyErr_Occurred();
}

bool plain_read_next(struct plain *out, PyObject *object, struct plain_cache *cache) {
    PyObject *library = PyDict_GetItemWithError(libraries, (PyObject *)Py_TYPE(object));
    if (!library) return false;
    const struct origin origin = out->origin = (struct origin){library, object};
    PyObject *guards = hook(origin, GUARDS);
    if (library != cache->library) {
        if (guards != Py_None && !is_same(ask(guards, IS_TRACED, NULL), Py_False)) return false;
        *cache = (struct plain_cache){.library = library};
    }
    if (!read_by(out, hook(origin, READER), cache) || !out->view.type) return false;
    const uintptr_t start = (uintptr_t)out->view.data, size = uniqd_element_size(out->view);
    if (start & (size - 1)) return false;
    return guards == Py_None || values_are_in_memory(out, guards, start + size * out->view.length);
}

bool plain_read(struct plain *out, PyObject *object) {
    return plain_read_next(out, object, &(struct plain_cache){0});
}

bool have_one_shape(const struct plain *one, const struct plain *other) {
    return one->rank == other->rank &&
           !memcmp(one->shape, other->shape, (size_t)one->rank * sizeof *one->shape);
}

PyObject *plain_shape(const struct plain *array) {
    if (array->rank == 1) return PyLong_FromLongLong(array->shape[0]);
    return TUPLE_OF(array->shape, (size_t)array->rank, number_of);
}

bool origin_records_gradient(struct origin origin) {
    return hook(origin, RECORDS_GRADIENT) != Py_None &&
           !is_same(CALL_HOOK(origin, RECORDS_GRADIENT, origin.array), Py_False);
}

/* Making */

static void *address_of(struct origin origin, PyObject *array) {
    if (hook(origin, ADDRESS) == Py_None) return ((struct numpy_array *)array)->data;
    PyObject *number = CALL_HOOK(origin, ADDRESS, array);
    void *address = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return address;
}

static PyObject *with_address(struct origin origin, PyObject *array, void **address) {
    *address = array && array != Py_None ? address_of(origin, array) : NULL;
    if (PyErr_Occurred()) Py_CLEAR(array);
    return array;
}

PyObject *origin_empty(struct origin origin, PyObject *shape, uniqd_type type, void **address) {
    PyObject *number = PyErr_Occurred() ? NULL : PyLong_FromLong(type);
    PyObject *array = number ? CALL_HOOK(origin, EMPTY, origin.array, shape, number) : NULL;
    Py_XDECREF(number);
    return with_address(origin, array, address);
}

PyObject *origin_shrunk(struct origin origin, PyObject *array, PyObject *length) {
    return CALL_HOOK(origin, SHRUNK, array, length);
}

PyObject *origin_scratch(struct origin origin, size_t bytes, void **address) {
    PyObject *owner = PyObject_CallFunction(hook(origin, SCRATCH), "On", origin.array, bytes);
    return with_address(origin, owner, address);
}

bool add_libraries(PyObject *module) {
    libraries = PyDict_New();
    return PyModule_AddObjectRef(module, "LIBRARIES", libraries) == 0;
}
