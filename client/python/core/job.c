#include "client/python/core/job.h"

static bool read_view(struct job_args *args, PyObject *value, void *to, bool is_written) {
    struct py_view *view = &args->views[args->view_count++];
    if (!view_open(view, value, is_written)) return false;
    *(uniqd_array *)to = view->array;
    return true;
}

static bool read_input(struct job_args *args, PyObject *value, void *to) {
    return read_view(args, value, to, false);
}

static bool read_output(struct job_args *args, PyObject *value, void *to) {
    return read_view(args, value, to, true);
}

static bool read_enum(struct job_args *args, PyObject *value, void *to) {
    *(int *)to = (int)PyLong_AsLong(value);
    return !PyErr_Occurred();
}

static bool read_truth(struct job_args *args, PyObject *value, void *to) {
    const int truth = PyObject_IsTrue(value);
    *(bool *)to = truth > 0;
    return truth >= 0;
}

static bool read_length(struct job_args *args, PyObject *value, void *to) {
    *(uint64_t *)to = PyLong_AsUnsignedLongLong(value);
    return !PyErr_Occurred();
}

static bool read_real(struct job_args *args, PyObject *value, void *to) {
    *(double *)to = PyFloat_AsDouble(value);
    return !PyErr_Occurred();
}

static bool read_place(struct job_args *args, PyObject *value, void *to) {
    return parse_place(value, to);
}

static bool read_timeout(struct job_args *args, PyObject *value, void *to) {
    return parse_timeout(value, to);
}

static bool read_text(struct job_args *args, PyObject *value, void *to) {
    return PyArg_Parse(value, "s;an expression must be a str", to);
}

bool read_scalar(PyObject *value, uniqd_scalar *to) {
    int overflow = 0;
    if (PyFloat_Check(value)) *to = uniqd_real(PyFloat_AsDouble(value));
    else *to = uniqd_int(PyLong_AsLongLongAndOverflow(value, &overflow));
    if (overflow) *to = uniqd_uint(PyLong_AsUnsignedLongLong(value));
    return !PyErr_Occurred();
}

static bool read_value(struct job_args *args, PyObject *value, void *to) {
    args->job.predicate.comparison = UNIQD_EQ;
    return read_scalar(value, to);
}

static bool read_fill(struct job_args *args, PyObject *value, void *to) {
    return read_scalar(value, to);
}

static bool read_origin(struct job_args *args, PyObject *pair, void *to) {
    struct origin *origin = to;
    return PyArg_ParseTuple(pair, "O!O", &PyTuple_Type, &origin->library, &origin->array);
}

/* Of too many, libuniqd needs only the number in order to refuse them. */
static bool read_parameters(struct job_args *args, PyObject *tuple, void *to) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    for (Py_ssize_t i = 0; i < count && i < UNIQD_MAX_PARAMETERS; i++)
        if (!read_scalar(PyTuple_GetItem(tuple, i), &args->parameters[i])) return false;
    *(const uniqd_scalar **)to = args->parameters;
    args->job.predicate.parameter_count = (uint32_t)count;
    return count >= 0;
}

#define KEY_AT(key, member, read)                                                                  \
    { #key, offsetof(struct job_args, member), read }
#define KEY_FOR(key, field, read) KEY_AT(key, job.field, read)
#define KEY(field, read) KEY_FOR(field, field, read)

static const struct job_key {
    const char *name;
    size_t offset;
    bool (*read)(struct job_args *args, PyObject *value, void *to);
} keys[] = {
    KEY(operation, read_enum),
    KEY(input, read_input),
    KEY(other, read_input),
    KEY_FOR(value, predicate.value, read_value),
    KEY_FOR(text, predicate.text, read_text),
    KEY_FOR(parameters, predicate.parameters, read_parameters),
    KEY(equality, read_enum),
    KEY(rtol, read_real),
    KEY(atol, read_real),
    KEY(min_length, read_length),
    KEY(output, read_output),
    KEY(carry, read_input),
    KEY(carried, read_output),
    KEY(counts, read_output),
    KEY(indices, read_output),
    KEY(inverse, read_output),
    KEY(row_length, read_length),
    KEY(offsets, read_input),
    KEY(output_offsets, read_output),
    KEY(row_counts, read_output),
    KEY(row_indices, read_output),
    KEY(row_equal, read_output),
    KEY(unsorted, read_truth),
    KEY(min_count, read_length),
    KEY(set, read_input),
    KEY(invert, read_truth),
    KEY(mask, read_output),
    KEY(bins, read_length),
    KEY(whole_rows, read_truth),
    KEY(on, read_place),
    KEY_FOR(timeout, timeout_us, read_timeout),
    KEY_AT(fill_value, device_result.fill_value, read_fill),
    KEY_AT(carried_fill_value, device_result.carried_fill_value, read_fill),
    KEY_AT(origin, origin, read_origin),
};

static PyObject *key_numbers; /* from each name to its index in keys[] */

void close_job(struct job_args *args) {
    while (args->view_count) view_close(&args->views[--args->view_count]);
}

static const struct job_key *key_named(PyObject *name) {
    PyObject *number = PyDict_GetItem(key_numbers, name);
    if (!number) PyErr_Format(PyExc_TypeError, "a job has no field %R", name);
    return number ? &keys[PyLong_AsLong(number)] : NULL;
}

void *job_field_named(struct job_args *args, PyObject *name) {
    const struct job_key *key = key_named(name);
    return key ? (char *)args + key->offset : NULL;
}

bool read_job(struct job_args *args, PyObject *dict) {
    /* The parameters and views are too large to clear each time. */
    args->job = (uniqd_job){.size = sizeof(uniqd_job)};
    args->device_result = (uniqd_device_result){.size = sizeof(uniqd_device_result)};
    args->origin = (struct origin){0};
    args->view_count = 0;
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &name, &value);) {
        const struct job_key *key = key_named(name);
        if (!key || !key->read(args, value, (char *)args + key->offset)) return false;
    }
    return true;
}

bool number_job_keys(void) {
    key_numbers = PyDict_New();
    for (size_t i = 0; key_numbers && i < COUNT_OF(keys); i++) {
        PyObject *number = PyLong_FromSize_t(i);
        if (!number || PyDict_SetItemString(key_numbers, keys[i].name, number) < 0)
            Py_CLEAR(key_numbers);
        Py_XDECREF(number);
    }
    return key_numbers;
}
