/* Connecting, and asking the daemon about itself. */
#include "client/python/core/core.h"

static void close_client(PyObject *capsule) {
    uniqd_close(PyCapsule_GetPointer(capsule, CLIENT_CAPSULE));
}

static PyObject *open_client(PyObject *module, PyObject *args) {
    uniqd_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "zzO&O&:connect", &options.address, &options.token, parse_place,
                          &options.on, parse_timeout, &options.timeout_us))
        return NULL;
    uniqd_client *client;
    CALL_OR_RAISE(uniqd_connect, &options, &client);
    PyObject *capsule = PyCapsule_New(client, CLIENT_CAPSULE, close_client);
    if (!capsule) uniqd_close(client);
    return capsule;
}

static PyObject *address(PyObject *module, PyObject *capsule) {
    uniqd_client *client;
    return parse_client(capsule, &client) ? lenient_text(uniqd_address(client)) : NULL;
}

static PyObject *hidden_address(PyObject *module, PyObject *capsule) {
    uniqd_client *client;
    if (!parse_client(capsule, &client)) return NULL;
    const char *hidden = uniqd_hidden_address(client);
    return hidden ? lenient_text(hidden) : Py_NewRef(Py_None);
}

static PyObject *ping(PyObject *module, PyObject *capsule) {
    uniqd_client *client;
    if (!parse_client(capsule, &client)) return NULL;
    CALL_OR_RAISE(uniqd_ping, client);
    return Py_NewRef(Py_None);
}

static PyObject *device_tuple(const void *item) {
    const uniqd_device_report *device = item;
    return Py_BuildValue("(sINKKKKKKNN)", uniqd_place_name(device->place), device->gpu,
                         lenient_text(device->name), device->memory_used, device->memory_limit,
                         device->memory_cached, device->memory_pinned, device->jobs_queued,
                         device->jobs_done, PyBool_FromLong(device->is_released),
                         PyBool_FromLong(device->is_shared));
}

static PyObject *quotas_of(const uniqd_report *report) {
    PyObject *quotas = PyDict_New();
    for (int i = 0; quotas && report->user_count && i < UNIQD_RESOURCE_COUNT; i++) {
        const uint64_t used = report->users[0].used[i], limit = report->users[0].limit[i];
        PyObject *quota = limit == UNIQD_UNLIMITED ? Py_BuildValue("(KO)", used, Py_None)
                                                   : Py_BuildValue("(KK)", used, limit);
        if (!quota || PyDict_SetItemString(quotas, uniqd_resource_name(i), quota) < 0)
            Py_CLEAR(quotas);
        Py_XDECREF(quota);
    }
    return quotas;
}

static PyObject *report(PyObject *module, PyObject *capsule) {
    uniqd_client *client;
    if (!parse_client(capsule, &client)) return NULL;
    uniqd_report report_data;
    CALL_OR_RAISE(uniqd_get_report, client, &report_data);
    return Py_BuildValue("(NINNN)", lenient_text(report_data.version), report_data.pid,
                         lenient_text(report_data.no_gpu_reason),
                         TUPLE_OF(report_data.devices, report_data.device_count, device_tuple),
                         quotas_of(&report_data));
}

static PyObject *job_tuple(const void *item) {
    const uniqd_job_entry *job = item;
    return Py_BuildValue("(KsIIssdKK)", job->id, uniqd_operation_name(job->operation), job->uid,
                         job->pid, uniqd_place_name(job->place), uniqd_job_state_name(job->state),
                         (double)job->age_us / 1e6, job->done, job->total);
}

static PyObject *list_jobs(PyObject *module, PyObject *capsule) {
    uniqd_client *client;
    if (!parse_client(capsule, &client)) return NULL;
    uniqd_job_listing listing;
    CALL_OR_RAISE(uniqd_list_jobs, client, &listing);
    PyObject *jobs = TUPLE_OF(listing.entries, listing.count, job_tuple);
    uniqd_job_listing_free(&listing);
    return jobs;
}

static PyObject *cancel_job(PyObject *module, PyObject *args) {
    uniqd_client *client;
    PyObject *number;
    if (!PyArg_ParseTuple(args, "O&O:cancel_job", parse_client, &client, &number)) return NULL;
    const uint64_t id = PyLong_AsUnsignedLongLong(number); /* the format K would wrap around */
    if (PyErr_Occurred()) return NULL;
    CALL_OR_RAISE(uniqd_cancel_job, client, id);
    return Py_NewRef(Py_None);
}

PyMethodDef client_calls[] = {
    {"connect", open_client, METH_VARARGS, NULL},
    {"address", address, METH_O, NULL},
    {"hidden_address", hidden_address, METH_O, NULL},
    {"ping", ping, METH_O, NULL},
    {"report", report, METH_O, NULL},
    {"list_jobs", list_jobs, METH_O, NULL},
    {"cancel_job", cancel_job, METH_VARARGS, NULL},
    {0},
};
