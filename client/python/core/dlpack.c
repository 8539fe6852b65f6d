/* Reading a DLPack capsule.
 *
 * The capsule is read and not consumed: while it lives so does the memory, and its own destructor
 * calls the deleter.
 */
#include "client/python/core/dlpack.h"

struct dl_versioned_tensor {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned_tensor *self);
    uint64_t flags;
    struct dl_tensor tensor;
};

enum { FLAG_READ_ONLY = 1, FLAG_IS_COPIED = 2 };

uniqd_type dl_type(const struct dl_tensor *tensor) {
    enum { INT = 0, UINT = 1, FLOAT = 2, BFLOAT = 4, COMPLEX, BOOL, E4M3FN = 10, E5M2 = 12 };
    static const uniqd_type by_code_and_bytes[][17] = {
        [INT] = {[1] = UNIQD_I8, [2] = UNIQD_I16, [4] = UNIQD_I32, [8] = UNIQD_I64},
        [UINT] = {[1] = UNIQD_U8, [2] = UNIQD_U16, [4] = UNIQD_U32, [8] = UNIQD_U64},
        [FLOAT] = {[2] = UNIQD_F16, [4] = UNIQD_F32, [8] = UNIQD_F64},
        [BFLOAT] = {[2] = UNIQD_BF16},
        [COMPLEX] = {[8] = UNIQD_C64, [16] = UNIQD_C128},
        [BOOL] = {[1] = UNIQD_BOOL},
        [E4M3FN] = {[1] = UNIQD_F8E4M3},
        [E5M2] = {[1] = UNIQD_F8E5M2},
    };
    const bool is_listed = tensor->lanes == 1 && tensor->code < COUNT_OF(by_code_and_bytes) &&
                           tensor->bits % 8 == 0 && tensor->bits <= 128;
    return is_listed ? by_code_and_bytes[tensor->code][tensor->bits / 8] : UNIQD_NO_TYPE;
}

static PyObject *tensor_tuple(const struct dl_tensor *tensor, bool is_writable) {
    const size_t rank = (size_t)tensor->rank;
    return Py_BuildValue("(NiNNN)", PyLong_FromVoidPtr(dl_address(tensor)), dl_type(tensor),
                         TUPLE_OF(tensor->shape, rank, number_of),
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
