#include "client/python/core/job.h"

#include <time.h>

#include "client/python/core/view.h"

/* Reading the dict */

enum { MAX_VIEWS = 16 };

struct job_args {
    uniqd_job job;
    uniqd_scalar parameters[UNIQD_MAX_PARAMETERS];
    struct py_view views[MAX_VIEWS];
    unsigned view_count;
};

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

static bool read_scalar(PyObject *value, uniqd_scalar *to) {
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

/* Of too many, libuniqd needs only the number in order to refuse them. */
static bool read_parameters(struct job_args *args, PyObject *tuple, void *to) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    for (Py_ssize_t i = 0; i < count && i < UNIQD_MAX_PARAMETERS; i++)
        if (!read_scalar(PyTuple_GetItem(tuple, i), &args->parameters[i])) return false;
    *(const uniqd_scalar **)to = args->parameters;
    args->job.predicate.parameter_count = (uint32_t)count;
    return count >= 0;
}

#define KEY_FOR(key, field, read)                                                                  \
    { #key, offsetof(uniqd_job, field), read }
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
    KEY(on, read_place),
    KEY_FOR(timeout, timeout_us, read_timeout),
};

static PyObject *key_numbers; /* from each name to its index in keys[] */

static void close_job(struct job_args *args) {
    while (args->view_count) view_close(&args->views[--args->view_count]);
}

/* The dict's keys are the fields of uniqd_job. Call close_job() even if this fails. */
static bool read_job(struct job_args *args, PyObject *dict) {
    args->job =
        (uniqd_job){.size = sizeof(uniqd_job)}; /* the rest is too large to clear each time */
    args->view_count = 0;
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &name, &value);) {
        PyObject *number = PyDict_GetItem(key_numbers, name);
        if (!number) return PyErr_Format(PyExc_TypeError, "a job has no field %R", name) != NULL;
        const struct job_key *key = &keys[PyLong_AsLong(number)];
        if (!key->read(args, value, (char *)&args->job + key->offset)) return false;
    }
    return true;
}

/* Stopping */

static _Thread_local PyObject *stop_check;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool is_interrupted(void) {
    if (PyErr_CheckSignals() < 0) return true;
    if (stop_check) Py_XDECREF(PyObject_CallNoArgs(stop_check));
    return PyErr_Occurred();
}

/* Taking the GIL from a busy thread takes 5 ms, so it is done rarely. */
bool should_stop(void *context) {
    struct stop_poll *poll = context;
    if (poll->has_raised) return true;
    const double now = seconds_now(), interval = 0.05;
    if (poll->next_check == 0) poll->next_check = now + interval;
    if (now < poll->next_check) return false;
    poll->next_check = now + interval;
    PyEval_RestoreThread(poll->thread);
    poll->has_raised = is_interrupted();
    poll->thread = PyEval_SaveThread();
    return poll->has_raised;
}

static PyObject *set_stop_check(PyObject *module, PyObject *check) {
    Py_XDECREF(stop_check);
    stop_check = check == Py_None ? NULL : Py_NewRef(check);
    return Py_NewRef(Py_None);
}

/* Results */

static PyTypeObject *result_type;
static _Thread_local uniqd_place last_place;

static PyStructSequence_Field result_fields[] = {
    {"number", NULL}, {"first", NULL}, {"equal", NULL}, {"errors", NULL}, {0}};

enum { RESULT_ITEMS = COUNT_OF(result_fields) - 1 };

static PyObject *errors_of(const uniqd_job *job, const uniqd_result *result) {
    if (job->operation != UNIQD_OP_DIFF) return Py_NewRef(Py_None);
    return Py_BuildValue("(dKdKK)", result->max_abs, result->max_abs_index, result->max_rel,
                         result->max_rel_index, result->nans);
}

static PyObject *result_of(const uniqd_job *job, const uniqd_result *result) {
    PyObject *sequence = PyStructSequence_New(result_type);
    if (!sequence) return NULL;
    PyObject *const items[] = {PyLong_FromUnsignedLongLong(result->count),
                               result->found ? PyLong_FromUnsignedLongLong(result->index)
                                             : Py_NewRef(Py_None),
                               PyBool_FromLong(result->equal), errors_of(job, result)};
    for (Py_ssize_t i = 0; i < RESULT_ITEMS; i++) PyStructSequence_SetItem(sequence, i, items[i]);
    if (PyErr_Occurred()) Py_CLEAR(sequence);
    return sequence;
}

static PyObject *run_job(uniqd_client *client, uniqd_job *job) {
    /* A call of many short jobs would otherwise never stop. A copy may be delivering a result. */
    if (stop_check && job->operation != UNIQD_OP_COPY && is_interrupted()) return NULL;
    uniqd_result result;
    uniqd_error err;
    struct stop_poll poll = {.thread = PyEval_SaveThread()};
    job->should_stop = should_stop;
    job->stop_context = &poll;
    const uniqd_status status = uniqd_run(client, job, &result, &err);
    job->stop_context = NULL;
    PyEval_RestoreThread(poll.thread);
    const bool has_result = status == UNIQD_OK || status == UNIQD_E_OUTPUT_FULL;
    /* Cancelling came too late, and a job in place has left its array useless without the result.
     * Only the main thread handles signals, and it has no stop check. */
    if (has_result && stop_check) PyErr_Clear();
    if (PyErr_Occurred()) return NULL;
    if (!has_result) return raise_status(status, &err);
    if (job->operation != UNIQD_OP_COPY) last_place = result.ran_on;
    return result_of(job, &result);
}

static PyObject *run(PyObject *module, PyObject *const *argv, Py_ssize_t count) {
    uniqd_client *client;
    if (count != 2 || !PyDict_Check(argv[1]))
        return PyErr_Format(PyExc_TypeError, "run() takes a client and a dict");
    if (!parse_client(argv[0], &client)) return NULL;
    struct job_args args;
    PyObject *result = read_job(&args, argv[1]) ? run_job(client, &args.job) : NULL;
    close_job(&args);
    return result;
}

static PyObject *output_capacity(PyObject *module, PyObject *tuple) {
    uniqd_client *client;
    PyObject *dict, *capacity = NULL;
    Py_ssize_t element_bytes;
    if (!PyArg_ParseTuple(tuple, "O&O!n", parse_client, &client, &PyDict_Type, &dict,
                          &element_bytes))
        return NULL;
    struct job_args args;
    if (read_job(&args, dict))
        capacity = PyLong_FromUnsignedLongLong(
            uniqd_output_capacity(client, &args.job, (size_t)element_bytes));
    close_job(&args);
    return capacity;
}

static PyObject *merge_diffs(PyObject *module, PyObject *list) {
    uniqd_result total = {0}, next = {0};
    uint64_t total_length = 0, length;
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++, total_length += length) {
        if (!PyArg_ParseTuple(PyList_GetItem(list, i), "KKKdKdKK", &length, &next.count,
                              &next.index, &next.max_abs, &next.max_abs_index, &next.max_rel,
                              &next.max_rel_index, &next.nans))
            return NULL;
        next.found = next.index < length;
        next.equal = !next.found;
        uniqd_result_merge(&total, total_length, &next, length);
    }
    return PyErr_Occurred() ? NULL : result_of(&UNIQD_JOB(.operation = UNIQD_OP_DIFF), &total);
}

static PyObject *ran_on(PyObject *module, PyObject *unused) {
    return Py_BuildValue("s", last_place ? uniqd_place_name(last_place) : NULL);
}

static bool number_keys(void) {
    key_numbers = PyDict_New();
    for (size_t i = 0; key_numbers && i < COUNT_OF(keys); i++) {
        PyObject *number = PyLong_FromSize_t(i);
        if (!number || PyDict_SetItemString(key_numbers, keys[i].name, number) < 0)
            Py_CLEAR(key_numbers);
        Py_XDECREF(number);
    }
    return key_numbers;
}

bool add_job_calls(PyObject *module) {
    static PyMethodDef calls[] = {
        {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL, NULL},
        {"output_capacity", output_capacity, METH_VARARGS, NULL},
        {"merge_diffs", merge_diffs, METH_O, NULL},
        {"ran_on", ran_on, METH_NOARGS, NULL},
        {"set_stop_check", set_stop_check, METH_O, NULL},
        {0},
    };
    static PyStructSequence_Desc description = {"uniqd._core.Result", NULL, result_fields,
                                                RESULT_ITEMS};
    result_type = PyStructSequence_NewType(&description);
    return result_type && PyModule_AddType(module, result_type) == 0 && number_keys() &&
           PyModule_AddFunctions(module, calls) == 0;
}
