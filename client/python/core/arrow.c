/* Reading Arrow's C data and stream interfaces into tuples. uniqd/_arrow.py interprets them. */
#include "client/python/core/core.h"

/* The layouts of ArrowSchema, ArrowArray and ArrowArrayStream, which Arrow has frozen. */

struct arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    struct arrow_schema **children, *dictionary;
    void (*release)(struct arrow_schema *schema);
    void *private_data;
};

struct arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void **buffers;
    struct arrow_array **children, *dictionary;
    void (*release)(struct arrow_array *array);
    void *private_data;
};

struct arrow_stream {
    int (*get_schema)(struct arrow_stream *stream, struct arrow_schema *out);
    int (*get_next)(struct arrow_stream *stream, struct arrow_array *out);
    const char *(*get_last_error)(struct arrow_stream *stream);
    void (*release)(struct arrow_stream *stream);
    void *private_data;
};

#define SCHEMA_CAPSULE "arrow_schema"
#define ARRAY_CAPSULE "arrow_array"
#define STREAM_CAPSULE "arrow_array_stream"

/* Metadata is a count of pairs, then each key and value after its length. */
static const char *next_entry(const char **cursor, int32_t *length) {
    memcpy(length, *cursor, sizeof *length);
    const char *start = *cursor + sizeof *length;
    *cursor = start + *length;
    return start;
}

static PyObject *extension_name(const char *metadata) {
    static const char wanted[] = "ARROW:extension:name";
    int32_t pairs = 0;
    if (metadata) memcpy(&pairs, metadata, sizeof pairs);
    for (const char *cursor = metadata ? metadata + sizeof pairs : NULL; pairs > 0; pairs--) {
        int32_t key_bytes, value_bytes;
        const char *key = next_entry(&cursor, &key_bytes);
        const char *value = next_entry(&cursor, &value_bytes);
        if (key_bytes == sizeof wanted - 1 && memcmp(key, wanted, sizeof wanted - 1) == 0)
            return PyUnicode_DecodeUTF8(value, value_bytes, "replace");
    }
    return Py_NewRef(Py_None);
}

/* Takes the address of a pointer, which may be NULL, as does array_tuple(). */
static PyObject *schema_tuple(const void *item) { // NOLINT(misc-no-recursion)
    const struct arrow_schema *schema = *(const struct arrow_schema *const *)item;
    if (!schema) return Py_NewRef(Py_None);
    return Py_BuildValue(
        "(NNNNN)", lenient_text(schema->format), lenient_text(schema->name ? schema->name : ""),
        extension_name(schema->metadata),
        tuple_of(schema->children, (size_t)schema->child_count, sizeof(void *), schema_tuple),
        schema_tuple(&schema->dictionary));
}

static PyObject *address_number(const void *item) {
    return PyLong_FromVoidPtr(*(void *const *)item);
}

static PyObject *array_tuple(const void *item) { // NOLINT(misc-no-recursion)
    const struct arrow_array *array = *(const struct arrow_array *const *)item;
    if (!array) return Py_NewRef(Py_None);
    return Py_BuildValue(
        "(LLLNNNN)", array->length, array->null_count, array->offset,
        TUPLE_OF(array->buffers, (size_t)array->buffer_count, address_number),
        PyLong_FromVoidPtr(array->buffers),
        tuple_of(array->children, (size_t)array->child_count, sizeof(void *), array_tuple),
        array_tuple(&array->dictionary));
}

static PyObject *refuse_released(void) {
    return PyErr_Format(PyExc_ValueError, "the Arrow data has already been released");
}

static PyObject *arrow_schema(PyObject *module, PyObject *capsule) {
    const struct arrow_schema *schema = PyCapsule_GetPointer(capsule, SCHEMA_CAPSULE);
    if (!schema) return NULL;
    return schema->release ? schema_tuple(&schema) : refuse_released();
}

static PyObject *arrow_array(PyObject *module, PyObject *capsule) {
    const struct arrow_array *array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE);
    if (!array) return NULL;
    return array->release ? array_tuple(&array) : refuse_released();
}

/* A producer's release() may run Python, which must not see a pending exception. */
#define DEFINE_DESTRUCTOR(function, type, name)                                                    \
    static void function(PyObject *capsule) {                                                      \
        PyObject *kind, *value, *traceback;                                                        \
        PyErr_Fetch(&kind, &value, &traceback);                                                    \
        struct type *contents = PyCapsule_GetPointer(capsule, name);                               \
        if (contents->release) contents->release(contents);                                        \
        PyMem_Free(contents);                                                                      \
        PyErr_Restore(kind, value, traceback);                                                     \
    }
DEFINE_DESTRUCTOR(free_schema, arrow_schema, SCHEMA_CAPSULE)
DEFINE_DESTRUCTOR(free_array, arrow_array, ARRAY_CAPSULE)

/* The producer may run a whole query, on threads that need the GIL. */
static bool ask_stream(struct arrow_stream *stream, struct arrow_schema *schema,
                       struct arrow_array *array) {
    PyThreadState *thread = PyEval_SaveThread();
    const int code = schema ? stream->get_schema(stream, schema) : stream->get_next(stream, array);
    PyEval_RestoreThread(thread);
    if (!code) return PyErr_CheckSignals() == 0;
    const char *reason = stream->get_last_error(stream);
    PyErr_Format(PyExc_OSError, "the Arrow stream failed: %s", reason ? reason : strerror(code));
    return false;
}

/* Gives a list of capsules: the schema's, then each chunk's. */
static PyObject *arrow_stream(PyObject *module, PyObject *capsule) {
    struct arrow_stream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (!stream) return NULL;
    if (!stream->release) return refuse_released();
    PyObject *schema = new_capsule(sizeof(struct arrow_schema), SCHEMA_CAPSULE, free_schema);
    PyObject *capsules = Py_BuildValue("[N]", schema);
    bool has_more =
        capsules && ask_stream(stream, PyCapsule_GetPointer(schema, SCHEMA_CAPSULE), NULL);
    while (has_more) {
        PyObject *chunk = new_capsule(sizeof(struct arrow_array), ARRAY_CAPSULE, free_array);
        struct arrow_array *array = chunk ? PyCapsule_GetPointer(chunk, ARRAY_CAPSULE) : NULL;
        has_more = array && ask_stream(stream, NULL, array) && array->release &&
                   PyList_Append(capsules, chunk) == 0;
        Py_XDECREF(chunk);
    }
    if (PyErr_Occurred()) Py_CLEAR(capsules);
    return capsules;
}

PyMethodDef arrow_calls[] = {
    {"arrow_schema", arrow_schema, METH_O, NULL},
    {"arrow_array", arrow_array, METH_O, NULL},
    {"arrow_stream", arrow_stream, METH_O, NULL},
    {0},
};
