#include "client/python/core/run.h"

#include <stdatomic.h>
#include <time.h>

#include "client/python/core/answer.h"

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

/* Scratch from the array's own library, which libuniqd asks for while the GIL is released */

struct library_scratch {
    uniqd_allocator allocator;
    struct origin origin;
    struct stop_poll poll;
    PyObject *owners; /* by address; NULL until there is one */
};

static void *allocate_owned(struct library_scratch *scratch, size_t bytes) {
    if (!scratch->owners && !(scratch->owners = PyDict_New())) return NULL;
    void *address;
    PyObject *owner = origin_scratch(scratch->origin, bytes, &address);
    PyObject *key = owner && address ? PyLong_FromVoidPtr(address) : NULL;
    if (!key || PyDict_SetItem(scratch->owners, key, owner) < 0) address = NULL;
    Py_XDECREF(key);
    Py_XDECREF(owner);
    return address;
}

/* The library allocates for its current stream, which is the job's. */
static void *allocate_scratch(void *context, size_t bytes, void *stream) {
    struct library_scratch *scratch = context;
    if (scratch->poll.has_raised) return NULL;
    PyEval_RestoreThread(scratch->poll.thread);
    void *address = allocate_owned(scratch, bytes ? bytes : 1);
    scratch->poll.has_raised = PyErr_Occurred() != NULL;
    scratch->poll.thread = PyEval_SaveThread();
    return address;
}

static void release_scratch(void *context, void *memory, size_t bytes, void *stream) {
    struct library_scratch *scratch = context;
    if (scratch->poll.has_raised || !memory) return; /* the owners all go with the call */
    PyEval_RestoreThread(scratch->poll.thread);
    PyObject *key = PyLong_FromVoidPtr(memory);
    scratch->poll.has_raised = !key || PyDict_DelItem(scratch->owners, key) < 0;
    Py_XDECREF(key);
    scratch->poll.thread = PyEval_SaveThread();
}

static void leave_python(struct library_scratch *scratch, struct job_args *args) {
    *scratch = (struct library_scratch){.allocator = {allocate_scratch, release_scratch, scratch},
                                        .origin = args->origin,
                                        .poll.thread = PyEval_SaveThread()};
    if (args->origin.library) args->job.allocator = &scratch->allocator;
}

static void return_to_python(struct library_scratch *scratch, struct job_args *args) {
    PyEval_RestoreThread(scratch->poll.thread);
    Py_XDECREF(scratch->owners);
    args->job.allocator = NULL;
    args->job.should_stop = NULL;
    args->job.stop_context = NULL;
}

/* Running */

static _Thread_local uniqd_place last_place;

static void warn_once_of_fallback(void) {
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    const char *reason = uniqd_stream_fallback_reason();
    if (!reason || atomic_flag_test_and_set(&has_warned)) return;
    PyObject *errors = PyImport_ImportModule("uniqd._errors");
    if (errors)
        Py_XDECREF(PyObject_CallMethod(errors, "warn_of_fallback", "N", lenient_text(reason)));
    Py_XDECREF(errors);
}

bool run_job(uniqd_client *client, struct job_args *args, uniqd_result *result) {
    uniqd_job *job = &args->job;
    /* A call of many short jobs would otherwise never stop. A copy may be delivering a result. */
    if (stop_check && job->operation != UNIQD_OP_COPY && is_interrupted()) return false;
    uniqd_error err;
    struct library_scratch scratch;
    leave_python(&scratch, args);
    job->should_stop = should_stop;
    job->stop_context = &scratch.poll;
    const uniqd_status status = uniqd_run(client, job, result, &err);
    return_to_python(&scratch, args);
    const bool has_result = status == UNIQD_OK || status == UNIQD_E_OUTPUT_FULL;
    /* Cancelling came too late, and a job in place has left its array useless without the result.
     * Only the main thread handles signals, and it has no stop check. */
    if (has_result && stop_check) PyErr_Clear();
    if (PyErr_Occurred()) return false;
    if (!has_result) {
        raise_status(status, &err);
        return false;
    }
    if (job->operation != UNIQD_OP_COPY) last_place = result->ran_on;
    if ((args->origin.library || job->input.stream || job->other.stream) &&
        result->ran_on != UNIQD_ON_STREAM)
        warn_once_of_fallback();
    return !PyErr_Occurred();
}

uniqd_status enqueue_job(uniqd_client *client, struct job_args *args, uniqd_error *err) {
    struct library_scratch scratch;
    leave_python(&scratch, args);
    const uniqd_status status = uniqd_enqueue(client, &args->job, &args->device_result, err);
    return_to_python(&scratch, args);
    if (PyErr_Occurred()) return UNIQD_E_CANCELLED;
    if (status == UNIQD_OK) last_place = UNIQD_ON_STREAM;
    return status;
}

PyObject *run_for_answer(uniqd_client *client, struct job_args *args) {
    uniqd_result result;
    if (!run_job(client, args, &result)) return NULL;
    return answer_of(args->job.operation, args->job.input.length, &result);
}

PyObject *enqueue_for_answer(uniqd_client *client, struct job_args *args) {
    if (!args->origin.library) return PyErr_Format(PyExc_TypeError, "the job has no origin");
    PyObject *answer = answer_on_device(args);
    if (!answer) return NULL;
    uniqd_error err;
    const uniqd_status status = enqueue_job(client, args, &err);
    if (status == UNIQD_OK) return answer;
    Py_DECREF(answer);
    return PyErr_Occurred() ? NULL : raise_status(status, &err);
}

PyObject *enqueue_or_run(uniqd_client *client, struct job_args *args) {
    if (args->origin.library && enqueue_job(client, args, NULL) == UNIQD_OK)
        return Py_NewRef(Py_None);
    /* A job that waits can fall back on another place, or else says what is wrong. */
    uniqd_result result;
    return !PyErr_Occurred() && run_job(client, args, &result) ? Py_NewRef(Py_None) : NULL;
}

/* The module's calls */

static PyObject *run(PyObject *module, PyObject *const *argv, Py_ssize_t count) {
    uniqd_client *client;
    if (count < 2 || count > 3 || !PyDict_Check(argv[1]))
        return PyErr_Format(PyExc_TypeError, "run() takes a client, a dict and whether to wait");
    if (!parse_client(argv[0], &client)) return NULL;
    PyObject *waits = count == 2 ? Py_True : argv[2];
    struct job_args args;
    PyObject *answer = NULL;
    if (read_job(&args, argv[1]))
        answer = waits == Py_None   ? enqueue_or_run(client, &args)
                 : waits == Py_True ? run_for_answer(client, &args)
                                    : enqueue_for_answer(client, &args);
    close_job(&args);
    return answer;
}

static PyObject *run_for_result(PyObject *module, PyObject *tuple) {
    uniqd_client *client;
    PyObject *dict, *bytes = NULL;
    if (!PyArg_ParseTuple(tuple, "O&O!", parse_client, &client, &PyDict_Type, &dict)) return NULL;
    struct job_args args;
    uniqd_result result;
    if (read_job(&args, dict) && run_job(client, &args, &result))
        bytes = PyBytes_FromStringAndSize((const char *)&result, sizeof result);
    close_job(&args);
    return bytes;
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
        if (!PyArg_ParseTuple(PyList_GetItem(list, i), "KKKdKdKKKddddKdd", &length, &next.count,
                              &next.index, &next.max_abs, &next.max_abs_index, &next.max_rel,
                              &next.max_rel_index, &next.nans, &next.finite, &next.mean_abs,
                              &next.rmse, &next.rel_l2, &next.cosine, &next.max_ulps,
                              &next.input_rms, &next.other_rms))
            return NULL;
        next.found = next.index < length;
        next.equal = !next.found;
        uniqd_result_merge(&total, total_length, &next, length);
    }
    return PyErr_Occurred() ? NULL : answer_of(UNIQD_OP_DIFF, total_length, &total);
}

static PyObject *ran_on(PyObject *module, PyObject *unused) {
    return Py_NewRef(place_text(last_place));
}

PyMethodDef run_calls[] = {
    FAST_CALL(run),
    {"run_for_result", run_for_result, METH_VARARGS, NULL},
    {"output_capacity", output_capacity, METH_VARARGS, NULL},
    {"merge_diffs", merge_diffs, METH_O, NULL},
    {"ran_on", ran_on, METH_NOARGS, NULL},
    {"set_stop_check", set_stop_check, METH_O, NULL},
    {0},
};
