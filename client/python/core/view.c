#include "client/python/core/view.h"

// NOLINTBEGIN(misc-no-recursion): a zip's children are views, one level deep

/* The struct module's codes. Their sizes come from the buffer. */
static uniqd_type type_of_buffer(const Py_buffer *buffer) {
    const char *format = buffer->format + (*buffer->format == '=' || *buffer->format == '<');
    if (*format == 'Z')
        return format[1] == 'f' ? UNIQD_C64 : format[1] == 'd' ? UNIQD_C128 : UNIQD_NO_TYPE;
    if (!format[0] || format[1] || buffer->itemsize < 1 || buffer->itemsize > 8)
        return UNIQD_NO_TYPE;
    const int width = __builtin_ctz((unsigned)buffer->itemsize);
    if (strchr("bhilq", *format)) return UNIQD_I8 + width;
    if (strchr("BHILQ", *format)) return UNIQD_U8 + width;
    if (*format == 'e') return UNIQD_F16;
    if (*format == 'f') return UNIQD_F32;
    if (*format == 'd') return UNIQD_F64;
    return *format == '?' ? UNIQD_BOOL : UNIQD_NO_TYPE;
}

static bool open_buffer(struct py_view *view, PyObject *source, bool is_written) {
    const int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (is_written ? PyBUF_WRITABLE : 0);
    if (PyObject_GetBuffer(source, &view->buffer, flags) < 0) return false;
    const uniqd_type type = type_of_buffer(&view->buffer);
    if (!type) {
        PyErr_Format(PyExc_TypeError, "a buffer has the format '%s'", view->buffer.format);
        return false;
    }
    view->array =
        uniqd_view(type, view->buffer.buf, (uint64_t)(view->buffer.len / view->buffer.itemsize));
    return true;
}

static bool read_layout(struct py_view *view, PyObject *layout) {
    PyObject *fields;
    if (!PyArg_ParseTuple(layout, "IO!", &view->record.size, &PyTuple_Type, &fields)) return false;
    view->record.field_count = (uint32_t)PyTuple_Size(fields);
    view->record.fields = view->fields =
        PyMem_Calloc(view->record.field_count, sizeof(uniqd_field));
    if (!view->fields) return PyErr_NoMemory() != NULL;
    for (uint32_t i = 0; i < view->record.field_count; i++) {
        uniqd_field *field = &view->fields[i];
        if (!PyArg_ParseTuple(PyTuple_GetItem(fields, i), "ziII", &field->name, &field->type,
                              &field->offset, &field->count))
            return false;
    }
    view->array.record = &view->record;
    return true;
}

static PyObject *field_tuple(const void *item) {
    const uniqd_field *field = item;
    return Py_BuildValue("(NiII)", lenient_text(field->name ? field->name : ""), field->type,
                         field->offset, field->count);
}

PyObject *layout_of(const uniqd_record *record) {
    if (!record) return Py_NewRef(Py_None);
    return Py_BuildValue("(IN)", record->size,
                         TUPLE_OF(record->fields, record->field_count, field_tuple));
}

static bool read_reference(struct py_view *view, PyObject *reference) {
    uniqd_reference *to = &view->reference;
    view->array.named = to;
    return PyArg_ParseTuple(reference, "ssKK", &to->name, &to->member, &to->form, &to->version);
}

bool view_zip_columns(struct py_view *view, uint32_t count) {
    view->columns = PyMem_Calloc(count, sizeof *view->columns);
    view->fields = PyMem_Calloc(count, sizeof *view->fields);
    if (!view->columns || !view->fields) return PyErr_NoMemory() != NULL;
    const uint64_t length = view->array.length / count;
    const uint32_t size = (uint32_t)uniqd_element_size(view->array);
    for (uint32_t i = 0; i < count; i++) {
        view->columns[i] = uniqd_subarray(view->array, i * length, length);
        view->fields[i] = (uniqd_field){.type = view->array.type, .offset = i * size};
    }
    view->record = (uniqd_record){count * size, count, view->fields};
    view->array = uniqd_zip(&view->record, view->columns);
    return true;
}

static bool open_child(struct py_view *view, PyObject *source, uniqd_array *out) {
    if (source == Py_None) return true;
    struct py_view *child = &view->children[view->child_count++];
    if (!view_open(child, source, false)) return false;
    *out = child->array;
    return true;
}

static bool zip_described(struct py_view *view, PyObject *tuple, uniqd_column *columns,
                          uint32_t count, uint64_t length) {
    for (uint32_t i = 0; i < count; i++) {
        uniqd_column *column = &columns[i];
        PyObject *values, *offsets, *missing;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "zOOO", &column->name, &values, &offsets,
                              &missing) ||
            !open_child(view, values, &column->values) ||
            !open_child(view, offsets, &column->offsets) ||
            !open_child(view, missing, &column->missing))
            return false;
    }
    uniqd_error err;
    const uniqd_status status = uniqd_zip_columns(columns, count, length, &view->array, &err);
    if (status != UNIQD_OK) raise_status(status, &err);
    return status == UNIQD_OK;
}

/* From a tuple of ColumnViews. */
static bool open_zip(struct py_view *view, PyObject *tuple) {
    const uint32_t count = (uint32_t)PyTuple_Size(tuple);
    const uint64_t length = view->array.length;
    view->array = (uniqd_array){0};
    view->children = PyMem_Calloc(count, 3 * sizeof *view->children);
    uniqd_column *columns = PyMem_Calloc(count, sizeof *columns);
    const bool is_open = view->children && columns
                             ? zip_described(view, tuple, columns, count, length)
                             : PyErr_NoMemory() != NULL;
    PyMem_Free(columns);
    return is_open;
}

static bool open_description(struct py_view *view, PyObject *source) {
    uniqd_array *array = &view->array;
    PyObject *layout, *address, *reference, *stream, *owner, *children;
    int64_t stride;
    uint32_t columns;
    if (!PyArg_ParseTuple(source, "iOKLOOOKKOIO!", &array->type, &layout, &array->length, &stride,
                          &owner, &address, &stream, &array->offset, &array->handle, &reference,
                          &columns, &PyTuple_Type, &children))
        return false;
    if (PyTuple_Size(children)) return open_zip(view, children);
    if (layout != Py_None && !read_layout(view, layout)) return false;
    if (reference != Py_None && !read_reference(view, reference)) return false;
    array->data = PyLong_AsVoidPtr(address);
    if (array->length > 1 && stride != (int64_t)uniqd_element_size(*array))
        *array = uniqd_strided(*array, array->length, stride);
    if (stream != Py_None) *array = uniqd_on_device(*array, PyLong_AsVoidPtr(stream));
    return !PyErr_Occurred() && (!columns || view_zip_columns(view, columns));
}

bool view_open(struct py_view *view, PyObject *source, bool is_written) {
    *view = (struct py_view){0};
    return PyTuple_Check(source) ? open_description(view, source)
                                 : open_buffer(view, source, is_written);
}

void view_close(struct py_view *view) {
    PyBuffer_Release(&view->buffer);
    PyMem_Free(view->fields);
    PyMem_Free(view->columns);
    if (!view->children) return;
    uniqd_zip_free(view->array);
    while (view->child_count) view_close(&view->children[--view->child_count]);
    PyMem_Free(view->children);
}

// NOLINTEND(misc-no-recursion)
