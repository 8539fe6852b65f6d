#include "client/lib/job/device_arrays.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/memory/view.h"
#include "proto/util/error.h"

struct device_array {
    struct device_pointer memory;
    char *low; /* the span of its elements, gaps included */
    uint64_t bytes;
    struct ipc_export *ipc;
    char *copy;    /* of that span, in the export's buffer or else on the host; or NULL */
    bool is_alias; /* an output in place shares its input's export and copy */
};

struct device_arrays {
    uniqd_client *client;
    uniqd_job *job;
    const struct deadline *deadline;
    unsigned roles;
    uint64_t staged_bytes;
    struct device_array by_role[ROLE_COUNT];
};

static uniqd_status locate(const uniqd_array *array, const char *what, struct device_array *out,
                           uniqd_error *err) {
    const struct span span = array_span(array);
    out->low = view_start(array) + span.low;
    out->bytes = (uint64_t)(span.high - span.low);
    return driver_locate(array, what, &out->memory, err);
}

static uniqd_status locate_and_synchronize(struct device_arrays *devices, uniqd_error *err) {
    void *last_context = NULL, *last_stream = NULL;
    FOR_EACH_ROLE_IN (role, devices->roles) {
        uniqd_array *array = job_field(devices->job, role);
        void *stream = array->stream;
        if (!stream) continue;
        /* The chunks of a copy need not wait again. An empty array is on no device. */
        array->stream = array->length ? UNIQD_NO_STREAM : NULL;
        if (!array->length) continue;
        TRY(locate(array, role_name(role), &devices->by_role[role], err));
        void *context = devices->by_role[role].memory.context;
        if (stream == UNIQD_NO_STREAM || (stream == last_stream && context == last_context))
            continue;
        TRY(driver_synchronize(context, stream, deadline_expiry(*devices->deadline), err));
        last_context = context;
        last_stream = stream;
    }
    return UNIQD_OK;
}

static uniqd_status export_array(struct device_arrays *devices, enum role role, uniqd_error *err) {
    const uniqd_array *array = job_array(devices->job, role);
    struct device_array *device = &devices->by_role[role];
    struct ipc_exports *exports = &devices->client->exports;
    if (device->memory.is_exportable && view_is_aligned(array)) {
        TRY(ipc_export_acquire(exports, &device->memory, &device->ipc, err));
    } else {
        TRY(ipc_export_acquire_buffer(exports, device->memory.context,
                                      device->bytes + element_size(array), &device->ipc, err));
        /* So that element 0 is aligned, whatever the stride. */
        const size_t size = element_alignment(array);
        device->copy = device->ipc->memory.base + (uint64_t)array_span(array).low % size;
    }
    struct deadline deadline = *devices->deadline;
    deadline.is_optional |= devices->job->on == UNIQD_ON_AUTO;
    struct attempts attempts = {0};
    while (rpc_next_attempt(&attempts, exports->channel, deadline, err))
        attempts.status = ipc_export_register(exports, device->ipc, deadline, err);
    return attempts.status;
}

/* A job that demands the GPU fails if its memory cannot be exported; the rest fall back. */
static uniqd_status export_or_use_host(struct device_arrays *devices, enum role role,
                                       uniqd_error *err) {
    struct device_array *device = &devices->by_role[role];
    uniqd_client *client = devices->client;
    const uniqd_place on = devices->job->on;
    if (channel_shares_memory(&client->channel) && on != UNIQD_ON_CALLER &&
        !client_is_embedded(client)) {
        const uniqd_status status = export_array(devices, role, err);
        const bool lacks_buffer = !device->ipc; /* a full GPU is no reason to refuse */
        if (status == UNIQD_OK || status == UNIQD_E_DEADLINE || status == UNIQD_E_CANCELLED ||
            (on == UNIQD_ON_GPU && !lacks_buffer))
            return status;
        ipc_export_release(&client->exports, device->ipc, *devices->deadline);
        device->ipc = NULL;
    }
    device->copy = malloc(device->bytes);
    if (device->copy) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM, "no host memory for a copy of the %" PRIu64 " bytes of %s",
                     device->bytes, role_name(role));
}

static uniqd_status prepare(struct device_arrays *devices, enum role role, uniqd_error *err) {
    struct device_array *device = &devices->by_role[role];
    const struct device_array *source = &devices->by_role[role_source(role)];
    if (role_is_in_place(devices->job, role) && source->bytes) {
        device->ipc = source->ipc;
        device->copy = source->copy;
        device->is_alias = true;
        return UNIQD_OK;
    }
    TRY(export_or_use_host(devices, role, err));
    if (device->copy) devices->staged_bytes += device->bytes;
    if (!device->copy || role_is_written(role)) return UNIQD_OK;
    return WITHOUT_LOCK(&devices->client->channel, driver_copy(device->memory.context, device->copy,
                                                               device->low, device->bytes, err));
}

uniqd_status device_arrays_open(uniqd_client *client, uniqd_job *job,
                                const struct deadline *deadline, struct device_arrays **out,
                                uniqd_error *err) {
    struct device_arrays *devices = *out = malloc(sizeof *devices);
    if (!devices) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
    *devices = (struct device_arrays){client, job, deadline, .roles = job_roles(job)};
    TRY(WITHOUT_LOCK(&client->channel, locate_and_synchronize(devices, err)));
    FOR_EACH_ROLE_IN (role, devices->roles)
        if (devices->by_role[role].bytes) TRY(prepare(devices, role, err));
    /* Last, since role_is_in_place() compares the program's own pointers. */
    FOR_EACH_ROLE_IN (role, devices->roles) {
        const struct device_array *device = &devices->by_role[role];
        if (!device->copy) continue;
        uniqd_array *array = job_field(job, role);
        array->data = device->copy - array_span(array).low;
        array->offset = 0;
        if (!device->ipc) array->stream = NULL;
    }
    return UNIQD_OK;
}

void device_arrays_close(struct device_arrays *devices, bool job_succeeded) {
    FOR_EACH_ROLE_IN (role, devices->roles) {
        const struct device_array *device = &devices->by_role[role];
        if (device->is_alias) continue;
        if (!device->ipc) free(device->copy);
        /* The daemon may have given up the GPU, which makes the handle stale. */
        else if (!job_succeeded) device->ipc->is_evicted = true;
        ipc_export_release(&devices->client->exports, device->ipc, *devices->deadline);
    }
    free(devices);
}

uniqd_status device_arrays_register(const struct device_arrays *devices, enum role role,
                                    uniqd_array *view, uniqd_error *err) {
    struct ipc_export *ipc = devices->by_role[role].ipc;
    TRY(ipc_export_register(&devices->client->exports, ipc, *devices->deadline, err));
    view->offset = (uint64_t)(view_start(view) - ipc->memory.base);
    view->handle = ipc->remote.id;
    view->data = view->stream = NULL;
    return UNIQD_OK;
}

uniqd_status device_arrays_copy_back(const struct device_arrays *devices,
                                     const uniqd_result *result, uniqd_error *err) {
    FOR_EACH_ROLE_IN (role, devices->roles & WRITTEN_ROLES) {
        const struct device_array *device = &devices->by_role[role];
        const uint64_t bytes =
            job_written(devices->job, result, role) * element_size(job_array(devices->job, role));
        if (device->copy && bytes)
            TRY(WITHOUT_LOCK(
                &devices->client->channel,
                driver_copy(device->memory.context, device->low, device->copy, bytes, err)));
    }
    return UNIQD_OK;
}

uint64_t device_arrays_staged_bytes(const struct device_arrays *devices) {
    return MAX(devices->staged_bytes, 1);
}
