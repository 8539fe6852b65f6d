/* Reading a call on the hot path, and the calls that need no guess at an output's length. */
#include "client/python/core/plain.h"

static PyObject *wait_name, *size_name, *fill_value_name;

PyObject *decline(void) { return clear_unless_interrupted() ? Py_NewRef(Py_NotImplemented) : NULL; }

static bool read_options(struct plain_call *call, PyObject *options) {
    const Py_ssize_t count = PyDict_Size(options);
    PyObject *wait = count ? PyDict_GetItem(options, wait_name) : NULL;
    const bool has_more = count > !!wait;
    call->waits = wait != Py_False;
    call->size = has_more ? PyDict_GetItem(options, size_name) : NULL;
    call->fill_value = call->size ? PyDict_GetItem(options, fill_value_name) : NULL;
    return count == !!wait + !!call->size + !!call->fill_value && (!wait || PyBool_Check(wait));
}

/* Of the same library, and in the same kind of memory. */
static bool read_second(struct plain_call *call, PyObject *array) {
    const struct plain *first = &call->first, *second = &call->second;
    return plain_read(&call->second, array) && second->origin.library == first->origin.library &&
           !second->view.stream == !first->view.stream;
}

bool read_call(struct plain_call *call, PyObject *const *argv, bool has_second) {
    struct plain *first = &call->first, *second = &call->second;
    second->origin.library = NULL;
    if (argv[0] == Py_None || !read_options(call, argv[2]) || !plain_read(first, argv[3]) ||
        !parse_client(argv[0], &call->client))
        return false;
    if (!call->waits && !first->view.stream) return false;
    return !has_second || (read_second(call, argv[4]) && have_one_shape(first, second));
}

bool open_job(struct job_args *args, const struct plain_call *call, PyObject *fields) {
    if (!read_job(args, fields)) return false;
    args->job.input = call->first.view;
    if (call->first.view.stream) args->origin = call->first.origin;
    return true;
}

static PyObject *reduce(PyObject *module, PyObject *const *argv, Py_ssize_t count) {
    if (count != 4 && count != 5) return PyErr_Format(PyExc_TypeError, "reduce() takes 4 or 5");
    struct plain_call call;
    if (!read_call(&call, argv, count == 5) || call.size) return decline();
    struct job_args args;
    PyObject *answer = NULL;
    if (open_job(&args, &call, argv[1])) {
        if (count == 5) args.job.other = call.second.view;
        answer = (call.waits ? run_for_answer : enqueue_for_answer)(call.client, &args);
    }
    close_job(&args);
    return answer;
}

static PyObject *isin(PyObject *module, PyObject *const *argv, Py_ssize_t count) {
    if (count != 5) return PyErr_Format(PyExc_TypeError, "isin() takes 5");
    struct plain_call call;
    if (!read_call(&call, argv, false) || call.size || !read_second(&call, argv[4]))
        return decline();
    struct job_args args;
    void *address;
    PyObject *shape = open_job(&args, &call, argv[1]) ? plain_shape(&call.first) : NULL;
    PyObject *mask = origin_empty(call.first.origin, shape, UNIQD_BOOL, &address), *answer = NULL;
    if (mask) {
        args.job.set = call.second.view;
        args.job.mask = uniqd_view(UNIQD_BOOL, address, call.first.view.length);
        args.job.mask.stream = call.first.view.stream;
        answer = !PyDict_Size(argv[2]) ? enqueue_or_run(call.client, &args)
                 : call.waits          ? run_for_answer(call.client, &args)
                                       : enqueue_for_answer(call.client, &args);
    }
    if (!answer) Py_CLEAR(mask);
    Py_XDECREF(answer);
    Py_XDECREF(shape);
    close_job(&args);
    return mask;
}

bool add_plain_calls(PyObject *module) {
    static PyMethodDef calls[] = {FAST_CALL(reduce), FAST_CALL(isin), {0}};
    wait_name = PyUnicode_InternFromString("wait");
    size_name = PyUnicode_InternFromString("size");
    fill_value_name = PyUnicode_InternFromString("fill_value");
    return !PyErr_Occurred() && PyModule_AddFunctions(module, calls) == 0;
}
