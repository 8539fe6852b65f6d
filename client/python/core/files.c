/* uniqd._readers, which reads files of arrays. It is a module of its own so that `import uniqd`
 * loads neither libzip nor the OpenSSL that libzip needs. */
#include "client/python/core/core.h"

#include "client/files/arrays/arrange.h"
#include "client/files/arrays/strings.h"
#include "client/files/formats/detect.h"
#include "proto/model/names.h"
#include "proto/util/error.h"

#define CONTAINER_CAPSULE "uniqd_container"
#define MAPPING_CAPSULE "uniqd_mapping"

/* Only the daemon can be unavailable; to the readers that status means an unknown type. */
static PyObject *refuse(uniqd_status status, const uniqd_error *err) {
    return raise_status(status == UNIQD_E_UNAVAILABLE ? UNIQD_E_INVALID : status, err);
}

static void free_container(PyObject *capsule) {
    struct container *container = PyCapsule_GetPointer(capsule, CONTAINER_CAPSULE);
    container_close(container);
    PyMem_Free(container);
}

static void free_mapping(PyObject *capsule) {
    struct mapping *memory = PyCapsule_GetPointer(capsule, MAPPING_CAPSULE);
    memory_release(memory);
    PyMem_Free(memory);
}

/* What keeps the elements alive. An array with memory of its own gives that up to it. */
static PyObject *take_owner(struct array *array, PyObject *container) {
    if (!array->memory.start) return Py_NewRef(container);
    PyObject *owner = new_capsule(sizeof array->memory, MAPPING_CAPSULE, free_mapping);
    if (!owner) return NULL;
    *(struct mapping *)PyCapsule_GetPointer(owner, MAPPING_CAPSULE) = array->memory;
    array->memory = (struct mapping){0};
    return owner;
}

static PyObject *field_tuple(const void *item) {
    const struct field *field = item;
    return Py_BuildValue("(NiNNIsB)", lenient_text(field->name), field->type,
                         lenient_text(field->code), PyBool_FromLong(field->big_endian),
                         field->offset, field->axes, field->bits);
}

static PyObject *array_tuple(const char *name, struct array *array, PyObject *container) {
    const struct layout *layout = &array->layout;
    return Py_BuildValue(
        "(NNNKNNNIN)", name ? lenient_text(name) : Py_NewRef(Py_None), take_owner(array, container),
        PyLong_FromVoidPtr((void *)array->data), (unsigned long long)array_data_bytes(array),
        TUPLE_OF(array->shape.axes, array->shape.rank, number_of),
        PyBool_FromLong(array->order == ORDER_F), PyBool_FromLong(layout->is_record), layout->size,
        TUPLE_OF(layout->fields, layout->count, field_tuple));
}

/* Numbers that are big-endian or misaligned are copied once, as other libraries may refuse them. */
static uniqd_status make_usable(struct array *array, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    if (layout->is_record || !layout->fields->type || field_is_text(layout->fields))
        return UNIQD_OK;
    const bool is_aligned =
        (uintptr_t)array->data % type_size(type_part(layout->fields->type)) == 0;
    return is_aligned ? array_arrange(array, array->order, err) : array_own(array, err);
}

static PyObject *member_tuple(struct container *container, unsigned index, PyObject *owner) {
    struct array array;
    uniqd_error err;
    PyThreadState *thread = PyEval_SaveThread();
    uniqd_status status = container_load(container, index, &array, &err);
    if (status == UNIQD_OK) status = make_usable(&array, &err);
    PyEval_RestoreThread(thread);
    PyObject *member = status == UNIQD_OK ? array_tuple(container->names[index], &array, owner)
                                          : refuse(status, &err);
    array_release(&array);
    return member;
}

static PyObject *members_of(struct container *container, PyObject *owner) {
    PyObject *members = PyTuple_New(container->count);
    for (unsigned i = 0; members && i < container->count; i++) {
        PyObject *member = PyErr_CheckSignals() < 0 ? NULL : member_tuple(container, i, owner);
        if (!member || PyTuple_SetItem(members, i, member) < 0) Py_CLEAR(members);
    }
    return members;
}

static uniqd_status refuse_other(struct file_reader *reader, struct input *input,
                                 uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID,
                     "it is not a .npy, .npz or .safetensors file, or a model's folder");
}

static uniqd_status read_input(struct file_reader *reader, struct input *input, uniqd_error *err) {
    TRY(prefix_error(reader->name, detect_and_read(reader, input, refuse_other, err), err));
    if (reader->opaque_type && !input->took_dtype)
        return error_set(err, UNIQD_E_INVALID,
                         "%s: it holds no opaque bytes of that size, which dtype is for",
                         reader->name);
    return input->is_container ? container_sort(input->container, NULL, false, err)
                               : make_usable(input->array, err);
}

static PyObject *read_path(PyObject *given, const char *path, uniqd_type opaque_type,
                           PyObject *owner) {
    struct array array = {.name = text_shortened(path)};
    struct input input = {&array, .container = PyCapsule_GetPointer(owner, CONTAINER_CAPSULE)};
    input.container->name = array.name;
    uniqd_error err;
    PyThreadState *thread = PyEval_SaveThread();
    struct file_reader reader = {fopen(path, "rbe"), path, input.container->name.text,
                                 .opaque_type = opaque_type};
    const bool is_open = reader.file;
    const uniqd_status status = is_open ? read_input(&reader, &input, &err) : UNIQD_E_SYSTEM;
    if (is_open) fclose(reader.file);
    PyEval_RestoreThread(thread); /* which keeps errno */

    PyObject *arrays;
    if (!is_open) arrays = PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, given);
    else if (status != UNIQD_OK) arrays = refuse(status, &err);
    else if (input.is_container) arrays = members_of(input.container, owner);
    else arrays = Py_BuildValue("(N)", array_tuple(NULL, &array, owner));
    array_release(&array);
    return arrays;
}

static PyObject *read_arrays(PyObject *module, PyObject *args) {
    PyObject *given, *path;
    int opaque_type;
    if (!PyArg_ParseTuple(args, "Oi", &given, &opaque_type) || !PyUnicode_FSConverter(given, &path))
        return NULL;
    PyObject *owner = new_capsule(sizeof(struct container), CONTAINER_CAPSULE, free_container);
    PyObject *arrays = owner ? read_path(given, PyBytes_AsString(path), opaque_type, owner) : NULL;
    Py_XDECREF(owner);
    Py_DECREF(path);
    return arrays;
}

static PyObject *text_of(PyObject *module, PyObject *args) {
    struct fixed_strings strings;
    int is_utf32, big_endian;
    if (!PyArg_ParseTuple(args, "O&KLIpp", parse_address, &strings.data, &strings.length,
                          &strings.stride, &strings.bytes, &is_utf32, &big_endian))
        return NULL;
    strings.is_utf32 = is_utf32;
    strings.big_endian = big_endian;
    PyObject *first = new_capsule(sizeof(struct mapping), MAPPING_CAPSULE, free_mapping);
    PyObject *second = new_capsule(sizeof(struct mapping), MAPPING_CAPSULE, free_mapping);
    PyObject *owners = Py_BuildValue("(NN)", first, second);
    if (!owners) return NULL;
    struct mapping *bytes = PyCapsule_GetPointer(first, MAPPING_CAPSULE);
    struct mapping *offsets = PyCapsule_GetPointer(second, MAPPING_CAPSULE);
    uniqd_error err;
    PyThreadState *thread = PyEval_SaveThread();
    const uniqd_status status = strings_to_text(strings, bytes, offsets, &err);
    PyEval_RestoreThread(thread);
    if (status == UNIQD_OK)
        return Py_BuildValue("(N(NN))", owners, PyLong_FromVoidPtr(bytes->start),
                             PyLong_FromVoidPtr(offsets->start));
    Py_DECREF(owners);
    return refuse(status, &err);
}

PyMODINIT_FUNC PyInit__readers(void);

PyMODINIT_FUNC PyInit__readers(void) {
    static PyMethodDef calls[] = {
        {"read", read_arrays, METH_VARARGS, NULL}, {"text_of", text_of, METH_VARARGS, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "uniqd._readers",
                                     .m_size = -1, .m_methods = calls};
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) Py_CLEAR(module);
#endif
    return module;
}
