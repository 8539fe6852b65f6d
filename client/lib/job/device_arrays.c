#include "client/lib/job/device_arrays.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/job/client.h"
#include "proto/util/error.h"

struct device_array {
    struct device_pointer memory;
    char *low; /* the lowest of its bytes in the caller's memory, and how far they reach */
    uint64_t bytes;
    struct loan *loan;
    char *copy;       /* of those bytes, in the loan or else on the host; NULL if there is none */
    bool is_borrowed; /* an output in place has its input's loan and copy */
};

static struct loans *loans_of(const struct call *call) { return &call->client->regions.loans; }

static uniqd_status copy_unlocked(const struct call *call, enum role role, void *to,
                                  const void *from, uint64_t bytes, uniqd_error *err) {
    channel_unlock(&call->client->channel);
    const uniqd_status status =
        driver_copy(call->devices[role].memory.context, to, from, bytes, err);
    channel_lock(&call->client->channel);
    return status;
}

/* Finding them */

static uniqd_status locate(const uniqd_array *array, const char *what, struct device_array *out,
                           uniqd_error *err) {
    const struct span span = array_span(array);
    out->low = array_start(array) + span.low;
    out->bytes = (uint64_t)(span.high - span.low);
    TRY(driver_describe(array_start(array), what, &out->memory, err));
    if (!out->memory.has_handle) return UNIQD_OK; /* its copies are checked by the driver */
    uniqd_array inside = *array;
    inside.offset = (uint64_t)(array_start(array) - out->memory.base);
    if (array_fits(&inside, out->memory.bytes)) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "%s is out of range: it needs bytes %" PRId64 " to %" PRId64
                     " of a CUDA allocation of %" PRIu64,
                     what, (int64_t)inside.offset + span.low, (int64_t)inside.offset + span.high,
                     out->memory.bytes);
}

/* Without the lock. */
static uniqd_status locate_and_await(struct call *call, uniqd_error *err) {
    void *awaited_context = NULL, *awaited_stream = NULL;
    FOR_EACH_USED_ROLE (role, call) {
        uniqd_array *array = job_field(&call->job, role);
        void *stream = array->stream;
        if (!stream) continue;
        if (array->handle || array->named)
            return error_set(err, UNIQD_E_INVALID, "%s is marked as a device array, but has %s",
                             role_name(role), array->handle ? "a handle" : "a name");
        /* The chunks of a streamed copy need not wait again. An empty array is nowhere. */
        array->stream = array->length ? UNIQD_NO_STREAM : NULL;
        if (!array->length) continue;
        TRY(locate(array, role_name(role), &call->devices[role], err));
        void *context = call->devices[role].memory.context;
        if (stream == UNIQD_NO_STREAM || (stream == awaited_stream && context == awaited_context))
            continue;
        TRY(driver_await(context, stream, expiry_of(call->request.patience), err));
        awaited_context = context;
        awaited_stream = stream;
    }
    return UNIQD_OK;
}

/* Choosing their way */

struct lending {
    struct loans *loans;
    struct loan *loan;
    struct patience patience;
};

static uniqd_status attempt_to_lend(void *context, uniqd_error *err) {
    const struct lending *lending = context;
    return loan_lend(lending->loans, lending->loan, lending->patience, err);
}

static uniqd_status lend(struct call *call, enum role role, uniqd_error *err) {
    const uniqd_array *array = job_array(&call->job, role);
    struct device_array *device = &call->devices[role];
    /* The daemon takes numbers only at aligned offsets into a handle's memory. */
    const bool is_aligned = array->record || !((uintptr_t)array_start(array) % element_size(array));
    if (device->memory.has_handle && is_aligned) {
        TRY(loan_hold(loans_of(call), &device->memory, &device->loan, err));
    } else {
        TRY(loan_take_buffer(loans_of(call), device->memory.context,
                             device->bytes + element_size(array), &device->loan, err));
        /* So that element 0 is aligned, whatever the stride. */
        const size_t size = array->record ? 1 : element_size(array);
        device->copy = device->loan->memory.base + (uint64_t)array_span(array).low % size;
    }
    struct lending lending = {loans_of(call), device->loan, call->request.patience};
    lending.patience.is_optional |= call->job.on == UNIQD_ON_AUTO;
    return with_connection(&call->client->channel, lending.patience, attempt_to_lend, &lending,
                           err);
}

/* A job that insists on the GPU hears why that cannot use its memory; the rest go by the host. */
static uniqd_status find_way(struct call *call, enum role role, uniqd_error *err) {
    struct device_array *device = &call->devices[role];
    const uniqd_place on = call->job.on;
    if (channel_shares_memory(&call->client->channel) && on != UNIQD_ON_CALLER &&
        !client_is_embedded(call->client)) {
        const uniqd_status status = lend(call, role, err);
        const bool lacks_buffer = !device->loan; /* a full card is no reason to refuse */
        if (status == UNIQD_OK || status == UNIQD_E_DEADLINE || status == UNIQD_E_CANCELLED ||
            (on == UNIQD_ON_GPU && !lacks_buffer))
            return status;
        loan_let_go(loans_of(call), device->loan, call->request.patience);
        device->loan = NULL;
    }
    device->copy = malloc(device->bytes);
    if (device->copy) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM, "no host memory for a copy of the %" PRIu64 " bytes of %s",
                     device->bytes, role_name(role));
}

static uniqd_status stage(struct call *call, enum role role, uniqd_error *err) {
    struct device_array *device = &call->devices[role];
    const struct device_array *source = &call->devices[role_source(role)];
    if (role_is_in_place(&call->job, role) && source->bytes) {
        device->loan = source->loan;
        device->copy = source->copy;
        device->is_borrowed = true;
        return UNIQD_OK;
    }
    TRY(find_way(call, role, err));
    if (!device->copy || role_is_written(role)) return UNIQD_OK;
    return copy_unlocked(call, role, device->copy, device->low, device->bytes, err);
}

static void view_copy(uniqd_array *array, const struct device_array *device) {
    array->data = device->copy - array_span(array).low;
    array->offset = 0;
    if (!device->loan) array->stream = NULL;
}

uniqd_status device_arrays_open(struct call *call, uniqd_error *err) {
    call->devices = calloc(ROLE_COUNT, sizeof *call->devices);
    if (!call->devices) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
    channel_unlock(&call->client->channel);
    const uniqd_status status = locate_and_await(call, err);
    channel_lock(&call->client->channel);
    if (status != UNIQD_OK) return status;
    FOR_EACH_USED_ROLE (role, call)
        if (call->devices[role].bytes) TRY(stage(call, role, err));
    FOR_EACH_USED_ROLE (role, call)
        if (call->devices[role].copy) view_copy(job_field(&call->job, role), &call->devices[role]);
    return UNIQD_OK;
}

uniqd_status device_array_route(struct call *call, enum role role, uniqd_array *wire,
                                uniqd_error *err) {
    struct loan *loan = call->devices[role].loan;
    TRY(loan_lend(loans_of(call), loan, call->request.patience, err));
    call->has_loans = true;
    wire->offset = (uint64_t)(array_start(wire) - loan->memory.base);
    wire->handle = loan->lease.handle;
    wire->data = wire->stream = NULL;
    return UNIQD_OK;
}

/* Back */

uniqd_status device_arrays_bring_home(const struct call *call, uniqd_error *err) {
    FOR_EACH_USED_ROLE (role, call) {
        const struct device_array *device = &call->devices[role];
        if (!device->copy || !role_is_written(role)) continue;
        const uint64_t bytes = job_written(&call->job, &call->result, role) *
                               element_size(job_array(&call->job, role));
        if (bytes) TRY(copy_unlocked(call, role, device->low, device->copy, bytes, err));
    }
    return UNIQD_OK;
}

void device_arrays_close(struct call *call) {
    FOR_EACH_USED_ROLE (role, call) {
        const struct device_array *device = &call->devices[role];
        if (device->is_borrowed) continue;
        if (!device->loan) free(device->copy);
        /* The daemon may have given the card up, and with it the handle. */
        else if (!status_has_result(call->request.status)) device->loan->is_recalled = true;
        loan_let_go(loans_of(call), device->loan, call->request.patience);
    }
    free(call->devices);
    call->devices = NULL;
}

uint64_t device_arrays_staged_bytes(const struct call *call) {
    uint64_t bytes = 1;
    FOR_EACH_USED_ROLE (role, call) {
        const struct device_array *device = &call->devices[role];
        if (device->copy && !device->is_borrowed) bytes += device->bytes;
    }
    return bytes;
}

uniqd_status uniqd_forget_device_memory(uniqd_client *client, const void *data, uniqd_error *err) {
    REQUIRE(client);
    channel_lock(&client->channel);
    loans_recall(&client->regions.loans, data, client_patience(client));
    channel_unlock(&client->channel);
    return UNIQD_OK;
}
