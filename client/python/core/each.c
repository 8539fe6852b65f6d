/* A job over many arrays, which are read here so that Python need not visit each. */
#include "client/python/core/answer.h"
#include "client/python/core/run.h"

enum { SIDES = 2 };

struct array_batch {
    Py_ssize_t count;
    int side_count;
    struct batch_side {
        PyObject *objects; /* a tuple, which no other thread can change */
        uniqd_array *arrays;
        struct plain_cache cache;
        /* Of its first CUDA array. The origin is unknown if Python described that one. */
        void *stream;
        struct origin origin;
    } sides[SIDES];
    struct py_view *views;
    Py_ssize_t view_count;
};

static bool lacks_memory(void) {
    PyErr_NoMemory();
    return false;
}

static bool batch_open(struct array_batch *batch, PyObject *sides, PyObject *operands) {
    batch->side_count = (int)PyTuple_Size(sides);
    for (int i = 0; i < batch->side_count; i++) {
        struct batch_side *side = &batch->sides[i];
        if (!(side->objects = PySequence_Tuple(PyTuple_GetItem(sides, i)))) return false;
        if (i && PyTuple_Size(side->objects) != batch->count) {
            PyErr_SetString(PyExc_ValueError, "the two sides have different lengths");
            return false;
        }
        batch->count = PyTuple_Size(side->objects);
        side->arrays = PyMem_Malloc((size_t)batch->count * sizeof *side->arrays);
        if (!side->arrays) return lacks_memory();
    }
    batch->views = PyMem_Malloc((size_t)PyDict_Size(operands) * SIDES * sizeof *batch->views);
    return batch->views ? true : lacks_memory();
}

static void batch_close(struct array_batch *batch) {
    while (batch->view_count) view_close(&batch->views[--batch->view_count]);
    PyMem_Free(batch->views);
    for (int i = 0; i < SIDES; i++) {
        PyMem_Free(batch->sides[i].arrays);
        Py_XDECREF(batch->sides[i].objects);
    }
}

static void place(struct batch_side *side, Py_ssize_t index, uniqd_array array,
                  struct origin origin) {
    side->arrays[index] = array;
    if (side->stream || !array.stream) return;
    side->stream = array.stream;
    side->origin = origin;
}

static bool read_operands(struct array_batch *batch, Py_ssize_t index, PyObject *operands) {
    for (int i = 0; i < batch->side_count; i++) {
        PyObject *operand = PyTuple_GetItem(operands, i);
        if (!operand) return false;
        struct py_view *view = &batch->views[batch->view_count++];
        if (!view_open(view, operand, false)) return false;
        place(&batch->sides[i], index, view->array, (struct origin){0});
    }
    return true;
}

static bool read_plain(struct array_batch *batch, Py_ssize_t index, bool waits) {
    struct plain read[SIDES];
    for (int i = 0; i < batch->side_count; i++) {
        struct batch_side *side = &batch->sides[i];
        if (!plain_read_next(&read[i], PyTuple_GetItem(side->objects, index), &side->cache) ||
            !(waits || read[i].view.stream) || (i && !have_one_shape(read, read + i)))
            return false;
    }
    for (int i = 0; i < batch->side_count; i++)
        place(&batch->sides[i], index, read[i].view, read[i].origin);
    return true;
}

/* Appends to unread the index of each that Python must describe. */
static bool batch_read(struct array_batch *batch, PyObject *operands, bool waits,
                       PyObject *unread) {
    const bool has_operands = PyDict_Size(operands) > 0;
    for (Py_ssize_t i = 0; i < batch->count && !PyErr_Occurred(); i++) {
        PyObject *index = has_operands ? PyLong_FromSsize_t(i) : NULL;
        PyObject *given = index ? PyDict_GetItem(operands, index) : NULL;
        if (given) {
            read_operands(batch, i, given);
        } else if (!read_plain(batch, i, waits) && clear_unless_interrupted()) {
            if (!index) index = PyLong_FromSsize_t(i);
            if (index) PyList_Append(unread, index);
        }
        Py_XDECREF(index);
    }
    return !PyErr_Occurred();
}

static PyObject *lengths_of(const struct array_batch *batch) {
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, batch->count * (Py_ssize_t)sizeof(uint64_t));
    char *to = bytes ? PyBytes_AsString(bytes) : NULL;
    for (Py_ssize_t i = 0; to && i < batch->count; i++)
        to = mempcpy(to, &batch->sides[0].arrays[i].length, sizeof(uint64_t));
    return bytes;
}

/* stream is NULL for results on the host. */
static PyObject *new_results(struct job_args *args, void *stream) {
    const uint64_t count = args->job.input.length, bytes = count * sizeof(uniqd_result);
    PyObject *results;
    void *address;
    if (stream) {
        PyObject *words = PyLong_FromUnsignedLongLong(bytes / sizeof(int64_t));
        results = origin_empty(args->origin, words, UNIQD_I64, &address);
        Py_XDECREF(words);
    } else {
        results = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes);
        address = results ? PyByteArray_AsString(results) : NULL;
    }
    args->job.results = uniqd_view_results(address, count);
    args->job.results.stream = stream;
    return results;
}

static PyObject *batch_run(const struct array_batch *batch, uniqd_client *client,
                           struct job_args *args, bool waits, bool has_results) {
    const struct batch_side *sides = batch->sides, *leader = sides[0].stream ? sides : sides + 1;
    args->job.input = uniqd_each(sides[0].arrays, (uint64_t)batch->count);
    if (batch->side_count > 1)
        args->job.other = uniqd_each(sides[1].arrays, (uint64_t)batch->count);
    if (leader->origin.library) args->origin = leader->origin;
    if (!waits && !args->origin.library)
        return PyErr_Format(PyExc_ValueError, "wait=False is for CUDA arrays, but there are none");
    PyObject *results =
        has_results ? new_results(args, waits ? NULL : leader->stream) : Py_NewRef(Py_None);
    if (!results) return NULL;
    PyObject *answer = (waits ? run_for_answer : enqueue_for_answer)(client, args);
    return Py_BuildValue("(NNN)", answer, results, answer ? lengths_of(batch) : NULL);
}

static PyObject *run_each(PyObject *module, PyObject *tuple) {
    PyObject *connection, *fields, *sides, *operands;
    int waits, has_results;
    if (!PyArg_ParseTuple(tuple, "OO!O!O!pp", &connection, &PyDict_Type, &fields, &PyTuple_Type,
                          &sides, &PyDict_Type, &operands, &waits, &has_results))
        return NULL;
    if (PyTuple_Size(sides) > SIDES) return PyErr_Format(PyExc_TypeError, "a job has two sides");
    struct array_batch batch = {0};
    PyObject *answer = PyList_New(0);
    if (answer &&
        !(batch_open(&batch, sides, operands) && batch_read(&batch, operands, waits, answer)))
        Py_CLEAR(answer);
    if (answer && !PyList_Size(answer) && connection != Py_None) {
        Py_CLEAR(answer);
        uniqd_client *client;
        struct job_args args;
        if (read_job(&args, fields) && parse_client(connection, &client))
            answer = batch_run(&batch, client, &args, waits, has_results);
        close_job(&args);
    }
    batch_close(&batch);
    return answer;
}

static PyObject *diff_of(PyObject *module, PyObject *tuple) {
    const char *bytes;
    Py_ssize_t size;
    unsigned long long length;
    uniqd_result result;
    if (!PyArg_ParseTuple(tuple, "y#K", &bytes, &size, &length)) return NULL;
    if (size != sizeof result) return PyErr_Format(PyExc_ValueError, "that is not one result");
    memcpy(&result, bytes, sizeof result);
    return answer_of(UNIQD_OP_DIFF, length, &result);
}

PyMethodDef each_calls[] = {
    {"run_each", run_each, METH_VARARGS, NULL}, {"diff_of", diff_of, METH_VARARGS, NULL}, {0}};
