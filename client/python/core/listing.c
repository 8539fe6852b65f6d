/* The hot path's calls whose outputs have a length that only the job can tell. */
#include "client/python/core/plain.h"

/* Up to here, a listing on the device counts first and makes outputs of the exact size. Reading
 * the input again, from the GPU's cache, takes less than a shrinking copy of each output. */
enum { COUNT_FIRST_BYTES = 16 << 20 };

enum { MAX_OUTPUTS = 5 };

struct listing {
    const struct plain_call *call;
    struct job_args args;
    struct output {
        uniqd_array *view;          /* in the job */
        const struct plain *source; /* of its elements; NULL for indices and counts */
        PyObject *array;
    } outputs[MAX_OUTPUTS];
    int output_count;
};

static bool is_compacted(const struct listing *listing, const struct output *output) {
    return output->view != &listing->args.job.inverse;
}

static uniqd_type type_of(const struct output *output) {
    return output->source ? output->source->view.type : UNIQD_I64;
}

static bool choose_outputs(struct listing *listing, PyObject *aux) {
    const struct plain_call *call = listing->call;
    uniqd_job *job = &listing->args.job;
    if (!job->input.record)
        listing->outputs[listing->output_count++] =
            (struct output){&job->output, &call->first, NULL};
    for (Py_ssize_t i = 0; i < PyTuple_Size(aux) && i < MAX_OUTPUTS - 2; i++) {
        uniqd_array *view = job_field_named(&listing->args, PyTuple_GetItem(aux, i));
        listing->outputs[listing->output_count++] = (struct output){.view = view};
    }
    if (call->second.origin.library) {
        job->carry = call->second.view;
        listing->outputs[listing->output_count++] =
            (struct output){&job->carried, &call->second, NULL};
    }
    return !PyErr_Occurred();
}

static bool make_output(struct listing *listing, struct output *output, uint64_t capacity) {
    const struct plain *like = output->source ? output->source : &listing->call->first;
    const bool has_capacity = is_compacted(listing, output);
    PyObject *shape = has_capacity ? PyLong_FromUnsignedLongLong(capacity) : plain_shape(like);
    void *address;
    Py_CLEAR(output->array);
    output->array =
        origin_empty(like->origin, shape, output->source ? UNIQD_NO_TYPE : UNIQD_I64, &address);
    Py_XDECREF(shape);
    *output->view =
        uniqd_view(type_of(output), address, has_capacity ? capacity : like->view.length);
    output->view->stream = like->view.stream;
    return output->array != NULL;
}

static bool make_outputs(struct listing *listing, uint64_t capacity) {
    for (int i = 0; i < listing->output_count; i++)
        if (!make_output(listing, &listing->outputs[i], capacity)) return false;
    return true;
}

static bool shrink_outputs(struct listing *listing, uint64_t count) {
    PyObject *length = PyLong_FromUnsignedLongLong(count);
    for (int i = 0; !PyErr_Occurred() && i < listing->output_count; i++) {
        struct output *output = &listing->outputs[i];
        if (!is_compacted(listing, output)) continue;
        PyObject *whole = output->array;
        output->array = origin_shrunk(listing->call->first.origin, whole, length);
        Py_DECREF(whole);
    }
    Py_XDECREF(length);
    return !PyErr_Occurred();
}

static uint64_t first_capacity(const struct listing *listing) {
    size_t bytes = 0;
    for (int i = 0; i < listing->output_count; i++)
        if (is_compacted(listing, &listing->outputs[i]))
            bytes += uniqd_element_size(uniqd_view(type_of(&listing->outputs[i]), NULL, 0));
    return uniqd_output_capacity(listing->call->client, &listing->args.job, bytes);
}

static bool list_and_shrink(struct listing *listing, uint64_t capacity) {
    listing->args.job.nosync = true; /* the library orders what follows on the same stream */
    for (uniqd_result result;; capacity = result.count) {
        if (!make_outputs(listing, capacity) ||
            !run_job(listing->call->client, &listing->args, &result))
            return false;
        if (result.count <= capacity)
            return result.count == capacity || shrink_outputs(listing, result.count);
    }
}

static bool count_and_list(struct listing *listing) {
    uniqd_client *client = listing->call->client;
    uniqd_job *job = &listing->args.job;
    const uniqd_operation operation = job->operation;
    const uniqd_array carry = job->carry;
    job->operation = operation == UNIQD_OP_SELECT ? UNIQD_OP_COUNT : UNIQD_OP_UNIQUE_COUNT;
    job->carry = (uniqd_array){0};
    uniqd_result result;
    if (!run_job(client, &listing->args, &result)) return false;
    job->operation = operation;
    job->carry = carry;
    if (result.ran_on == UNIQD_ON_STREAM) {
        if (!make_outputs(listing, result.count)) return false;
        if (!result.count && !job->inverse.type) return true;
        listing->args.device_result.skips_padding = true;
        if (enqueue_job(client, &listing->args, NULL) == UNIQD_OK) return true;
    }
    /* A job that waits can fall back on another place, or else says what is wrong. */
    return !PyErr_Occurred() && list_and_shrink(listing, result.count);
}

/* Takes the reference to count, which is NULL if the call has no size. */
static PyObject *results_of(const struct listing *listing, PyObject *count) {
    if (listing->output_count == 1 && !count) return Py_NewRef(listing->outputs[0].array);
    PyObject *tuple = PyTuple_New(listing->output_count + !!count);
    for (int i = 0; tuple && i < listing->output_count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(listing->outputs[i].array));
    if (tuple && count) PyTuple_SetItem(tuple, listing->output_count, count);
    else Py_XDECREF(count);
    return tuple;
}

static PyObject *list_padded(struct listing *listing) {
    const struct plain_call *call = listing->call;
    const uint64_t size = PyLong_AsUnsignedLongLong(call->size);
    PyObject *fill = call->fill_value;
    if (PyErr_Occurred() || (fill && !PyLong_CheckExact(fill) && !PyFloat_CheckExact(fill)) ||
        (fill && !read_scalar(fill, &listing->args.device_result.fill_value)))
        return decline();
    if (!make_outputs(listing, size)) return NULL;
    PyObject *count = enqueue_for_answer(call->client, &listing->args);
    return count ? results_of(listing, count) : NULL;
}

static PyObject *list_exactly(struct listing *listing) {
    const uniqd_job *job = &listing->args.job;
    const bool counts_first =
        job->input.stream && job->operation != UNIQD_OP_DISTINCT &&
        job->input.length * uniqd_element_size(job->input) <= COUNT_FIRST_BYTES;
    const bool is_listed =
        counts_first ? count_and_list(listing) : list_and_shrink(listing, first_capacity(listing));
    return is_listed ? results_of(listing, NULL) : NULL;
}

static PyObject *list(const struct plain_call *call, uniqd_array input, PyObject *fields,
                      PyObject *aux) {
    struct listing listing; /* too large to clear each time */
    listing.call = call;
    listing.output_count = 0;
    PyObject *results = NULL;
    const bool is_open = open_job(&listing.args, call, fields);
    listing.args.job.input = input;
    if (is_open && choose_outputs(&listing, aux))
        results = call->size ? list_padded(&listing) : list_exactly(&listing);
    for (int i = 0; i < listing.output_count; i++) Py_XDECREF(listing.outputs[i].array);
    close_job(&listing.args);
    return results;
}

static PyObject *compact(PyObject *module, PyObject *const *argv, Py_ssize_t count) {
    if (count != 6) return PyErr_Format(PyExc_TypeError, "compact() takes 6");
    struct plain_call call;
    const bool carries = argv[4] != Py_None;
    if (!read_call(&call, argv, carries) || call.waits == !!call.size ||
        origin_records_gradient(call.first.origin) ||
        (carries && origin_records_gradient(call.second.origin)))
        return decline();
    return list(&call, call.first.view, argv[1], argv[5]);
}

/* Each row of a table is one record, or each column if the last argument is True. The caller takes
 * the records themselves, by their indices. */
static PyObject *compact_rows(PyObject *module, PyObject *const *argv, Py_ssize_t count) {
    if (count != 6) return PyErr_Format(PyExc_TypeError, "compact_rows() takes 6");
    struct plain_call call;
    struct plain *table = &call.first;
    if (!read_call(&call, argv, false) || !call.waits || call.size || table->rank != 2)
        return decline();
    const bool is_transposed = argv[5] == Py_True;
    const uint64_t width = (uint64_t)table->shape[!is_transposed];
    const uint64_t bytes = width * uniqd_element_size(table->view);
    if (width < 2 || bytes > UNIQD_MAX_RECORD_BYTES) return decline();
    const uniqd_field field = {.name = "", .type = table->view.type, .count = (uint32_t)width};
    const uniqd_record record = {.size = (uint32_t)bytes, .fields = &field, .field_count = 1};
    struct py_view zip = {.array = table->view};
    table->rank = 1;
    table->shape[0] = table->shape[is_transposed];
    table->view.type = UNIQD_RECORD;
    table->view.record = &record;
    table->view.length = (uint64_t)table->shape[0];
    if (!is_transposed) return list(&call, table->view, argv[1], argv[4]);
    PyObject *results =
        view_zip_columns(&zip, (uint32_t)width) ? list(&call, zip.array, argv[1], argv[4]) : NULL;
    view_close(&zip);
    return results;
}

static bool enqueue_bins(struct listing *listing, uint64_t bins) {
    if (!make_outputs(listing, bins)) return false;
    PyObject *answer = enqueue_for_answer(listing->call->client, &listing->args);
    const bool is_enqueued = answer != NULL;
    Py_XDECREF(answer);
    return is_enqueued;
}

/* For an array with one axis. Gives the counts: all of the job's bins, if it has a number. */
static PyObject *bincount(PyObject *module, PyObject *const *argv, Py_ssize_t count) {
    if (count != 4) return PyErr_Format(PyExc_TypeError, "bincount() takes 4");
    struct plain_call call;
    if (!read_call(&call, argv, false) || call.size || call.first.rank != 1) return decline();
    struct listing listing;
    listing.call = &call;
    listing.output_count = 1;
    listing.outputs[0] = (struct output){.view = &listing.args.job.counts};
    PyObject *counts = NULL;
    if (open_job(&listing.args, &call, argv[1])) {
        const uint64_t capacity = first_capacity(&listing);
        if ((call.waits ? list_and_shrink : enqueue_bins)(&listing, capacity))
            counts = results_of(&listing, NULL);
    }
    Py_XDECREF(listing.outputs[0].array);
    close_job(&listing.args);
    return counts;
}

PyMethodDef listing_calls[] = {
    FAST_CALL(compact), FAST_CALL(compact_rows), FAST_CALL(bincount), {0}};
