/* Putting, looking up, listing and removing named arrays. */
#include "client/python/core/run.h"
#include "client/python/core/view.h"

/* It goes whole, so that no job or replacement comes between its parts. */
static bool write_member(uniqd_writer *writer, uniqd_member member, uniqd_array elements) {
    if (is_interrupted()) return false;
    member.array = elements;
    uniqd_error err;
    struct stop_poll poll = {.thread = PyEval_SaveThread()};
    uniqd_put_set_should_stop(writer, should_stop, &poll);
    const uniqd_status status = uniqd_put_member(writer, &member, &err);
    uniqd_put_set_should_stop(writer, NULL, NULL);
    PyEval_RestoreThread(poll.thread);
    if (status != UNIQD_OK && !poll.has_raised) raise_status(status, &err);
    return status == UNIQD_OK;
}

/* Each is a base as NumPy names it, its multiple, and whether there is a zone. */
static bool read_units(PyObject *tuple, uniqd_time_unit *units) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple) && i < UNIQD_MAX_FIELDS; i++) {
        const char *name;
        int has_zone;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "sIp", &name, &units[i].multiple,
                              &has_zone))
            return false;
        units[i].has_zone = has_zone;
        for (uniqd_time_base base = UNIQD_YEARS; base <= UNIQD_ATTOSECONDS; base++)
            if (strcmp(name, uniqd_time_base_name(base)) == 0) units[i].base = base;
    }
    return true;
}

static bool put_member(uniqd_writer *writer, PyObject *description) {
    uint64_t lengths[UNIQD_MAX_RANK];
    uniqd_time_unit units[UNIQD_MAX_FIELDS] = {0};
    uniqd_member member = {.shape = lengths, .units = units};
    PyObject *source, *shape, *unit_tuples;
    int is_column;
    if (!PyArg_ParseTuple(description, "spOO!O!:put", &member.name, &is_column, &source,
                          &PyTuple_Type, &shape, &PyTuple_Type, &unit_tuples) ||
        !read_units(unit_tuples, units))
        return false;
    member.note = is_column ? UNIQD_COLUMN_NOTE : NULL;
    member.rank = (uint32_t)PyTuple_Size(shape);
    for (uint32_t i = 0; i < member.rank && i < UNIQD_MAX_RANK; i++)
        lengths[i] = PyLong_AsUnsignedLongLong(PyTuple_GetItem(shape, i));
    if (PyErr_Occurred()) return false;
    struct py_view view;
    const bool is_written =
        view_open(&view, source, false) && write_member(writer, member, view.array);
    view_close(&view);
    return is_written;
}

/* The members come from an iterator, so that only one at a time need be packed. */
static PyObject *put(PyObject *module, PyObject *args) {
    uniqd_client *client;
    const char *name;
    int is_public;
    uint64_t bytes;
    PyObject *members;
    if (!PyArg_ParseTuple(args, "O&spKO:put", parse_client, &client, &name, &is_public, &bytes,
                          &members))
        return NULL;
    if (!PyIter_Check(members)) return PyErr_Format(PyExc_TypeError, "put() takes an iterator");
    uniqd_writer *writer;
    CALL_OR_RAISE(uniqd_put_begin, client, name, is_public ? UNIQD_PUBLIC : UNIQD_PRIVATE, bytes,
                  &writer);
    for (PyObject *member; !PyErr_Occurred() && (member = PyIter_Next(members)); Py_DECREF(member))
        put_member(writer, member);
    if (PyErr_Occurred()) {
        PyThreadState *thread = PyEval_SaveThread();
        uniqd_put_abandon(writer);
        PyEval_RestoreThread(thread);
        return NULL;
    }
    CALL_OR_RAISE(uniqd_put_commit, writer);
    return Py_NewRef(Py_None);
}

static PyObject *entry_tuple(const void *item) {
    const uniqd_entry *entry = item;
    return Py_BuildValue("(NNNIKLKN)", lenient_text(entry->name), lenient_text(entry->owner),
                         PyBool_FromLong(entry->is_public), entry->member_count, entry->bytes,
                         entry->stored_at, entry->version, lenient_text(entry->damage));
}

static PyObject *length_of(const void *item) {
    return PyLong_FromUnsignedLongLong(*(const uint64_t *)item);
}

static PyObject *unit_tuple(const void *item) {
    const uniqd_time_unit *unit = item;
    return Py_BuildValue("(sIN)", unit->base ? uniqd_time_base_name(unit->base) : "generic",
                         unit->multiple, PyBool_FromLong(unit->has_zone));
}

/* None for an array of no type. */
static PyObject *stored_tuple(uniqd_array array) {
    if (!array.type) return Py_NewRef(Py_None);
    const uniqd_reference *to = array.named;
    return Py_BuildValue("(iNKLK(ssKK))", array.type, layout_of(array.record), array.length,
                         array.stride ? array.stride : (int64_t)uniqd_element_size(array),
                         array.offset, to->name, to->member, to->form, to->version);
}

static PyObject *columns_of(uniqd_array array) {
    PyObject *columns = PyTuple_New(uniqd_column_count(array));
    for (uint32_t i = 0; columns && i < PyTuple_Size(columns); i++) {
        const uniqd_column column = uniqd_column_at(array, i);
        PyObject *tuple = Py_BuildValue("(NNNN)", lenient_text(column.name ? column.name : ""),
                                        stored_tuple(column.values), stored_tuple(column.offsets),
                                        stored_tuple(column.missing));
        if (!tuple || PyTuple_SetItem(columns, i, tuple) < 0) Py_CLEAR(columns);
    }
    return columns;
}

static PyObject *member_tuple(const void *item) {
    const uniqd_member *member = item;
    const uniqd_array array = member->array;
    const bool has_fields = !array.children && array.record && array.record->field_count;
    const uint32_t units = has_fields ? array.record->field_count : uniqd_column_count(array);
    return Py_BuildValue("(NNNNNN)", lenient_text(member->name),
                         PyBool_FromLong(strcmp(member->note, UNIQD_COLUMN_NOTE) == 0),
                         columns_of(array), PyBool_FromLong(array.children != NULL),
                         TUPLE_OF(member->shape, member->rank, length_of),
                         TUPLE_OF(member->units, member->units ? units : 0, unit_tuple));
}

static PyObject *lookup(PyObject *module, PyObject *args) {
    uniqd_client *client;
    const char *name;
    int fixes_version;
    if (!PyArg_ParseTuple(args, "O&sp:get", parse_client, &client, &name, &fixes_version))
        return NULL;
    uniqd_named *named;
    CALL_OR_RAISE(uniqd_lookup, client, name, &named);
    if (fixes_version) uniqd_named_fix_version(named);
    PyObject *members = TUPLE_OF(named->members, named->entry.member_count, member_tuple);
    uniqd_named_free(named);
    return members;
}

static PyObject *list_names(PyObject *module, PyObject *capsule) {
    uniqd_client *client;
    if (!parse_client(capsule, &client)) return NULL;
    uniqd_listing listing;
    CALL_OR_RAISE(uniqd_list, client, &listing);
    PyObject *entries = TUPLE_OF(listing.entries, listing.count, entry_tuple);
    uniqd_listing_free(&listing);
    return entries;
}

static PyObject *remove_name(PyObject *module, PyObject *args) {
    uniqd_client *client;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s:remove", parse_client, &client, &name)) return NULL;
    CALL_OR_RAISE(uniqd_remove, client, name);
    return Py_NewRef(Py_None);
}

PyMethodDef named_calls[] = {
    {"put", put, METH_VARARGS, NULL},
    {"lookup", lookup, METH_VARARGS, NULL},
    {"list_names", list_names, METH_O, NULL},
    {"remove", remove_name, METH_VARARGS, NULL},
    {0},
};
