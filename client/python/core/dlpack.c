/* Reading a DLPack capsule. Debian 12's dlpack.h is older than the versioned form, so the layout
 * of version 1 is declared here.
 *
 * The capsule is read and not consumed: while it lives so does the memory, and its own destructor
 * calls the deleter.
 */
#include "client/python/core/core.h"

struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL in C order */
    uint64_t byte_offset;
};

struct dl_versioned_tensor {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned_tensor *self);
    uint64_t flags;
    struct dl_tensor tensor;
};

enum { FLAG_READ_ONLY = 1, FLAG_IS_COPIED = 2 };

static PyObject *number_of(const void *item) { return PyLong_FromLongLong(*(const int64_t *)item); }

static PyObject *tensor_tuple(const struct dl_tensor *tensor, bool is_writable) {
    const size_t rank = (size_t)tensor->rank;
    const uint64_t address = tensor->data ? (uintptr_t)tensor->data + tensor->byte_offset : 0;
    return Py_BuildValue("(Ki(iii)NNN)", address, tensor->device_type, tensor->code, tensor->bits,
                         tensor->lanes, TUPLE_OF(tensor->shape, rank, number_of),
                         tensor->strides ? TUPLE_OF(tensor->strides, rank, number_of)
                                         : Py_NewRef(Py_None),
                         PyBool_FromLong(is_writable));
}

static PyObject *read_dlpack(PyObject *module, PyObject *capsule) {
    /* The old form has no flags, and JAX's immutable arrays come in it. */
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return tensor_tuple(PyCapsule_GetPointer(capsule, "dltensor"), false);
    const struct dl_versioned_tensor *versioned =
        PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!versioned)
        return PyErr_Format(PyExc_TypeError, "__dlpack__() gave no unused DLPack capsule");
    if (versioned->major != 1)
        return PyErr_Format(PyExc_BufferError, "the array has DLPack version %u; uniqd reads 1",
                            versioned->major);
    return tensor_tuple(&versioned->tensor,
                        !(versioned->flags & (FLAG_READ_ONLY | FLAG_IS_COPIED)));
}

PyMethodDef dlpack_calls[] = {{"read_dlpack", read_dlpack, METH_O, NULL}, {0}};
