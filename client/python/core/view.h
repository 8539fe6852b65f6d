/* Python's descriptions of arrays, as libuniqd's. */
#pragma once

#include "client/python/core/core.h"

/* An array for the length of one call. It also points into the object that it was opened on. */
struct py_view {
    uniqd_array array;
    Py_buffer buffer;
    uniqd_record record;
    uniqd_field *fields;
    uniqd_reference reference;
    uniqd_array *columns;
    struct py_view *children; /* of a zip that libuniqd has described, and must free */
    uint32_t child_count;
};

/* source is a uniqd._view.View, or a C-contiguous buffer of native numbers. Close the view even
 * if this fails. */
bool view_open(struct py_view *view, PyObject *source, bool is_written);
void view_close(struct py_view *view);
/* Makes the array, whose numbers are that many columns end to end, a zip of those. */
bool view_zip_columns(struct py_view *view, uint32_t count);
/* The layout as a View has it. */
PyObject *layout_of(const uniqd_record *record);
