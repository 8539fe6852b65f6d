#include "client/lib/job/device_arrays.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/memory/leaves.h"
#include "client/lib/memory/view.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

/* Half of a user's default quota of imports. Arrays in any further allocations are copied. */
enum { MAX_JOB_EXPORTS = 512 };
enum { COPY_ALIGNMENT = 256 };

struct device_array {
    struct leaf leaf;
    struct device_pointer memory;
    char *low; /* the span of its elements, gaps included */
    uint64_t bytes;
    struct ipc_export *ipc;
    char *copy; /* of that span, in the export's buffer or else on the host; or NULL */
    const struct device_array
        *source; /* for an output in place, which shares its export and copy */
    bool needs_buffer;
};

struct device_arrays {
    uniqd_client *client;
    uniqd_job *job;
    const struct deadline *deadline;
    uint64_t staged_bytes;
    unsigned export_count;
    struct device_array *end;
    struct device_array all[]; /* by leaf; one that is on no device has no bytes */
};

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_DEVICE_ARRAY(name, devices)                                                       \
    for (__auto_type name = (devices)->all; (name) < (devices)->end; (name)++)
// NOLINTEND(bugprone-macro-parentheses)

static uniqd_status locate(struct allocation_cache *cache, const struct leaf *leaf,
                           struct device_array *out, uniqd_error *err) {
    const struct span span = array_span(leaf->array);
    out->leaf = *leaf;
    out->low = view_start(leaf->array) + span.low;
    out->bytes = (uint64_t)(span.high - span.low);
    return driver_locate_leaf(cache, leaf, &out->memory, err);
}

static uniqd_status locate_and_synchronize(struct device_arrays *devices, uniqd_error *err) {
    void *last_context = NULL, *last_stream = NULL;
    struct allocation_cache cache = {0};
    FOR_EACH_LEAF (leaf, devices->job, job_roles(devices->job)) {
        uniqd_array *array = leaf.array;
        void *stream = array->stream;
        if (!stream) continue;
        /* The chunks of a copy need not wait again. An empty array is on no device. */
        array->stream = array->length ? UNIQD_NO_STREAM : NULL;
        if (!array->length) continue;
        TRY(locate(&cache, &leaf, &devices->all[leaf.number], err));
        void *context = devices->all[leaf.number].memory.context;
        if (stream == UNIQD_NO_STREAM || (stream == last_stream && context == last_context))
            continue;
        TRY(driver_synchronize(context, stream, deadline_expiry(*devices->deadline), err));
        last_context = context;
        last_stream = stream;
    }
    return UNIQD_OK;
}

/* Exporting */

/* Registers an export that was acquired with that status, or else releases it and leaves NULL. A
 * job that demands the GPU fails if its memory cannot be exported; the rest go by the host. */
static uniqd_status register_or_drop(struct device_arrays *devices, struct ipc_export **ipc,
                                     uniqd_status status, uniqd_error *err) {
    if (status != UNIQD_OK) return UNIQD_OK; /* a full GPU is no reason to refuse */
    struct ipc_exports *exports = &devices->client->exports;
    struct deadline deadline = *devices->deadline;
    deadline.is_optional |= devices->job->on == UNIQD_ON_AUTO;
    struct attempts attempts = {0};
    while (rpc_next_attempt(&attempts, exports->channel, deadline, err))
        attempts.status = ipc_export_register(exports, *ipc, deadline, err);
    if (attempts.status == UNIQD_OK || attempts.status == UNIQD_E_DEADLINE ||
        attempts.status == UNIQD_E_CANCELLED || devices->job->on == UNIQD_ON_GPU)
        return attempts.status;
    ipc_export_release(exports, *ipc, *devices->deadline);
    *ipc = NULL;
    return UNIQD_OK;
}

static uniqd_status export_in_place(struct device_arrays *devices, struct device_array *device,
                                    uniqd_error *err) {
    device->needs_buffer = !device->memory.is_exportable || !view_is_aligned(device->leaf.array) ||
                           devices->export_count == MAX_JOB_EXPORTS;
    if (device->needs_buffer) return UNIQD_OK;
    const uniqd_status status =
        ipc_export_acquire(&devices->client->exports, &device->memory, &device->ipc, err);
    devices->export_count += status != UNIQD_OK || device->ipc->users == 1;
    return register_or_drop(devices, &device->ipc, status, err);
}

static bool shares_buffer(const struct device_array *first, const struct device_array *device) {
    return device->needs_buffer && device->leaf.role == first->leaf.role &&
           device->memory.context == first->memory.context;
}

/* With room to align element 0, whatever the stride. */
static uint64_t bytes_in_buffer(const struct device_array *device) {
    return round_up(device->bytes + element_alignment(device->leaf.array) - 1, COPY_ALIGNMENT);
}

/* One buffer for it and the siblings after it, since each costs an allocation and an import. */
static uniqd_status export_buffer(struct device_arrays *devices, struct device_array *first,
                                  uniqd_error *err) {
    uint64_t bytes = 0;
    for (const struct device_array *each = first; each < devices->end; each++)
        if (shares_buffer(first, each)) bytes = MIN(bytes + bytes_in_buffer(each), MAX_ARRAY_BYTES);
    const uniqd_status status = ipc_export_acquire_buffer(
        &devices->client->exports, first->memory.context, bytes, &first->ipc, err);
    TRY(register_or_drop(devices, &first->ipc, status, err));
    struct ipc_export *ipc = first->ipc;
    uint64_t offset = 0;
    for (struct device_array *each = first; each < devices->end; each++) {
        if (!shares_buffer(first, each)) continue;
        each->needs_buffer = false;
        if (!ipc) continue;
        const uniqd_array *array = each->leaf.array;
        ipc->users += each != first;
        each->ipc = ipc;
        each->copy =
            ipc->memory.base + offset + (uint64_t)array_span(array).low % element_alignment(array);
        offset += bytes_in_buffer(each);
    }
    return UNIQD_OK;
}

static uniqd_status export_all(struct device_arrays *devices, uniqd_error *err) {
    uniqd_client *client = devices->client;
    if (!channel_shares_memory(&client->channel) || devices->job->on == UNIQD_ON_CALLER ||
        client_is_embedded(client))
        return UNIQD_OK;
    FOR_EACH_DEVICE_ARRAY (device, devices)
        if (device->bytes && !device->source) TRY(export_in_place(devices, device, err));
    FOR_EACH_DEVICE_ARRAY (device, devices)
        if (device->needs_buffer) TRY(export_buffer(devices, device, err));
    return UNIQD_OK;
}

/* Staging */

static void find_source(struct device_arrays *devices, struct device_array *device) {
    const struct leaf *leaf = &device->leaf;
    if (!device->bytes || !leaf_is_in_place(devices->job, leaf)) return;
    const struct device_array *source =
        &devices->all[job_leaf_number(devices->job, role_source(leaf->role), leaf->index)];
    if (source->bytes) device->source = source;
}

static uniqd_status fill_copy(struct device_arrays *devices, struct device_array *device,
                              uniqd_error *err) {
    if (!device->ipc && !(device->copy = malloc(device->bytes)))
        return error_set(err, UNIQD_E_NOMEM,
                         "no host memory for a copy of the %" PRIu64 " bytes of %s", device->bytes,
                         leaf_name(&device->leaf).text);
    if (device->copy) devices->staged_bytes += device->bytes;
    if (!device->copy || role_is_written(device->leaf.role)) return UNIQD_OK;
    return WITHOUT_LOCK(&devices->client->channel, driver_copy(device->memory.context, device->copy,
                                                               device->low, device->bytes, err));
}

static uniqd_status stage(struct device_arrays *devices, struct device_array *device,
                          uniqd_error *err) {
    if (device->source) {
        device->ipc = device->source->ipc;
        device->copy = device->source->copy;
    } else {
        TRY(fill_copy(devices, device, err));
    }
    if (!device->copy) return UNIQD_OK;
    uniqd_array *array = device->leaf.array;
    array->data = device->copy - array_span(array).low;
    array->offset = 0;
    if (!device->ipc) array->stream = NULL;
    return UNIQD_OK;
}

uniqd_status device_arrays_open(uniqd_client *client, uniqd_job *job,
                                const struct deadline *deadline, struct device_arrays **out,
                                uniqd_error *err) {
    const uint32_t count = job_count_leaves(job, job_roles(job)).leaves;
    struct device_arrays *devices = *out =
        calloc(1, sizeof *devices + count * sizeof *devices->all);
    if (!devices) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
    *devices = (struct device_arrays){client, job, deadline, .end = devices->all + count};
    TRY(WITHOUT_LOCK(&client->channel, locate_and_synchronize(devices, err)));
    /* First, since it compares the program's own pointers. */
    FOR_EACH_DEVICE_ARRAY (device, devices) find_source(devices, device);
    TRY(export_all(devices, err));
    FOR_EACH_DEVICE_ARRAY (device, devices)
        if (device->bytes) TRY(stage(devices, device, err));
    return UNIQD_OK;
}

void device_arrays_close(struct device_arrays *devices, bool job_succeeded) {
    FOR_EACH_DEVICE_ARRAY (device, devices) {
        if (device->source) continue;
        if (!device->ipc) free(device->copy);
        /* The daemon may have given up the GPU, which makes the handle stale. */
        else if (!job_succeeded) device->ipc->is_evicted = true;
        ipc_export_release(&devices->client->exports, device->ipc, *devices->deadline);
    }
    free(devices);
}

uniqd_status device_arrays_register(const struct device_arrays *devices, const struct leaf *leaf,
                                    uniqd_error *err) {
    struct ipc_export *ipc = devices->all[leaf->number].ipc;
    uniqd_array *view = leaf->array;
    TRY(ipc_export_register(&devices->client->exports, ipc, *devices->deadline, err));
    view->offset = (uint64_t)(view_start(view) - ipc->memory.base);
    view->handle = ipc->remote.id;
    view->data = view->stream = NULL;
    return UNIQD_OK;
}

uniqd_status device_arrays_copy_back(const struct device_arrays *devices,
                                     const uniqd_result *result, uniqd_error *err) {
    FOR_EACH_DEVICE_ARRAY (device, devices) {
        const struct leaf *leaf = &device->leaf;
        if (!device->copy || !role_is_written(leaf->role)) continue;
        const uint64_t bytes =
            job_written(devices->job, result, leaf->role) * element_size(leaf->array);
        if (bytes)
            TRY(WITHOUT_LOCK(
                &devices->client->channel,
                driver_copy(device->memory.context, device->low, device->copy, bytes, err)));
    }
    return UNIQD_OK;
}

uint64_t device_arrays_staged_bytes(const struct device_arrays *devices) {
    return MAX(devices->staged_bytes, 1);
}
