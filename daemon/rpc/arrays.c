#include "daemon/rpc/arrays.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/sched/placement.h"
#include "proto/util/error.h"
#include "proto/wire/codec.h"

/* Resident arrays and sets */

struct array_allocation {
    struct request *request;
    uint64_t bytes, spare;
    struct key_set set;
    uniqd_place on;
    struct device *location;
    struct memory_waiter waiter;
    struct charge charge;
    struct buffer *buffer;
    struct work_item item;
    uniqd_status status;
    uniqd_error error;
};

static void fill(struct work_item *item) {
    struct array_allocation *allocation = CONTAINER_OF(item, struct array_allocation, item);
    struct backend *location = allocation->location->backend;
    allocation->status =
        location->ops->alloc(location, MAX(allocation->bytes, 1),
                             (void **)&allocation->buffer->data, &allocation->error);
}

static void after_fill(struct work_item *item);

static uniqd_status start_filling(struct array_allocation *allocation) {
    TRY(buffer_new(allocation->location, allocation->bytes, &allocation->charge,
                   &allocation->buffer, &allocation->error));
    allocation->buffer->set = allocation->set;
    allocation->item = (struct work_item){.run = fill, .done = after_fill};
    work_start(&allocation->item, allocation->request->connection->user, WORK_ALLOCATION);
    return UNIQD_E_AGAIN;
}

/* For an array that could do without a GPU, and so neither waits for one nor crowds it. */
static uniqd_status reserve_with_spare(struct array_allocation *allocation) {
    const struct charge wanted = allocation->waiter.wanted;
    const uint64_t most = charge_most(wanted.user, wanted.account);
    if (wanted.amount <= most && allocation->spare <= most - wanted.amount &&
        reservation_try(allocation->location, &allocation->charge, wanted))
        return UNIQD_OK;
    return error_set(&allocation->error, UNIQD_E_LIMIT,
                     "the GPU has no room now for %" PRIu64 " bytes with %" PRIu64 " to spare",
                     wanted.amount, allocation->spare);
}

static uniqd_status reserve(struct array_allocation *allocation) {
    allocation->waiter.wanted = charge_for(allocation->request->connection->user,
                                           allocation->location->slot, allocation->bytes);
    if (allocation->spare && allocation->location->backend->is_gpu)
        TRY(reserve_with_spare(allocation));
    else TRY(reservation_wait(allocation->location, &allocation->waiter, &allocation->error));
    return start_filling(allocation);
}

/* Makes another try worth while, if it can. */
static bool prepare_retry(struct array_allocation *allocation, uniqd_status status) {
    if (!allocation->location->backend->is_gpu) return false;
    if (status == UNIQD_E_NOMEM && cache_evict_unused(allocation->location, UINT64_MAX))
        return true;
    const struct services *services = services_of(allocation->request->connection);
    const bool suits_cpu = status == UNIQD_E_NOMEM || status == UNIQD_E_LIMIT ||
                           (status == UNIQD_E_UNAVAILABLE && !services_are_stopping(services));
    if (allocation->on != UNIQD_ON_AUTO || !suits_cpu) return false;
    allocation->location = devices_cpu(&services_of(allocation->request->connection)->devices);
    return true;
}

/* After a try that is under way (UNIQD_E_AGAIN) or has failed. */
static void proceed(struct array_allocation *allocation, uniqd_status status) {
    while (prepare_retry(allocation, status)) status = reserve(allocation);
    if (status == UNIQD_E_AGAIN) return;
    if (status == UNIQD_E_DEVICE)
        shutdown_if_device_broke(&services_of(allocation->request->connection)->scheduler.shutdown);
    request_answer(allocation->request, status, &allocation->error);
    free(allocation);
}

static void after_fill(struct work_item *item) {
    struct array_allocation *allocation = CONTAINER_OF(item, struct array_allocation, item);
    if (allocation->status != UNIQD_OK) {
        buffer_unref(allocation->buffer);
        proceed(allocation, allocation->status);
        return;
    }
    request_reply_with_handle(allocation->request, allocation->buffer);
    free(allocation);
}

static void after_wait(struct memory_waiter *waiter, uniqd_status status,
                       const uniqd_error *error) {
    struct array_allocation *allocation = CONTAINER_OF(waiter, struct array_allocation, waiter);
    if (status == UNIQD_OK) status = start_filling(allocation);
    else allocation->error = *error;
    proceed(allocation, status);
}

static uniqd_status describe_set(const Uniqd__Allocate *message, struct key_set *out,
                                 uniqd_error *err) {
    if (message->bytes) return error_set(err, UNIQD_E_INVALID, "a set starts with no bytes");
    struct allocations *parts = NULL;
    uniqd_array key = {0};
    uniqd_status status = array_decode(message->set_of, role_name(ROLE_SET), &key, &parts, err);
    if (status == UNIQD_OK) status = array_validate(&key, "the set", err);
    if (status == UNIQD_OK) *out = key_set_for(&key);
    allocations_free(parts);
    return status;
}

uniqd_status allocation_begin(struct request *request, const Uniqd__Allocate *message,
                              uniqd_error *err) {
    const uniqd_place on = (uniqd_place)message->on;
    struct key_set set = {0};
    if (message->set_of) TRY(describe_set(message, &set, err));
    struct device *location;
    TRY(place_array(&services_of(request->connection)->devices, on, message->bytes, &location,
                    err));
    struct array_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    *allocation =
        (struct array_allocation){.request = request,
                                  .bytes = message->bytes,
                                  .spare = message->spare,
                                  .set = set,
                                  .on = on,
                                  .location = location,
                                  .waiter = {.what = message->set_of ? "the set" : "the array",
                                             .charge = &allocation->charge,
                                             .answer = after_wait}};
    proceed(allocation, reserve(allocation));
    return UNIQD_OK;
}

/* Imports */

/* One opening, which CUDA counts, and so one closing. */
struct import {
    struct device *location;
    uint8_t handle[IPC_HANDLE_BYTES];
    void *data;
    uint64_t bytes;
    struct charge count;
    struct charge mapping; /* a nominal charge on the GPU, so that a drain waits for it */
    struct buffer buffer;  /* in use while it is listed */
    LIST_ENTRY(import) link;

    struct context_waiter waiter;
    struct work_item item;
    struct request *request;
    uniqd_status status;
    uniqd_error error;
};

static struct import *import_of(struct work_item *item) {
    return CONTAINER_OF(item, struct import, item);
}

static void close_memory(struct work_item *item) {
    const struct import *import = import_of(item);
    struct backend *gpu = import->location->backend;
    if (import->data) gpu->ops->unimport(gpu, import->data);
}

static void after_close(struct work_item *item) {
    struct import *import = import_of(item);
    charge_release(&import->count);
    charge_release(&import->mapping);
    free(import);
}

static void import_close(struct import *import) {
    import->item = (struct work_item){.run = close_memory, .done = after_close};
    work_start(&import->item, import->count.user, WORK_IMPORT);
}

static void release_buffer(struct buffer *buffer) {
    struct import *import = CONTAINER_OF(buffer, struct import, buffer);
    LIST_REMOVE(import, link);
    import_close(import);
}

struct release_barrier {
    struct work_item item;
    struct request *request;
};

static void do_nothing(struct work_item *item) {}

static void after_barrier(struct work_item *item) {
    struct release_barrier *barrier = CONTAINER_OF(item, struct release_barrier, item);
    request_answer(barrier->request, UNIQD_OK, NULL);
    free(barrier);
}

void import_answer_release(struct request *request) {
    struct user *user = request->connection->user;
    struct release_barrier *barrier =
        TAILQ_EMPTY(&user->work[WORK_IMPORT]) ? NULL : malloc(sizeof *barrier);
    if (!barrier) {
        request_answer(request, UNIQD_OK, NULL);
        return;
    }
    *barrier = (struct release_barrier){{.run = do_nothing, .done = after_barrier}, request};
    work_start(&barrier->item, user, WORK_IMPORT);
}

static void open_memory(struct work_item *item) {
    struct import *import = import_of(item);
    struct backend *gpu = import->location->backend;
    import->status =
        gpu->ops->import(gpu, import->handle, &import->data, &import->bytes, &import->error);
}

/* CUDA gives an allocation that is open already the same address. It gets the same buffer too, so
 * that jobs see overlaps and share one lock whichever handle they name. */
static uniqd_status find_buffer(struct services *services, struct import *import,
                                struct buffer **out, uniqd_error *err) {
    struct import *other;
    LIST_FOREACH (other, &services->imports, link) {
        if (other->data != import->data || other->bytes != import->bytes) continue;
        if (other->count.user != import->count.user)
            return error_set(err, UNIQD_E_DENIED, "another user has imported this device memory");
        *out = buffer_ref(&other->buffer);
        return UNIQD_OK;
    }
    buffer_init(&import->buffer, BUFFER_IMPORTED, release_buffer, import->location, import->bytes);
    import->buffer.data = import->data;
    *out = &import->buffer;
    LIST_INSERT_HEAD(&services->imports, import, link);
    return UNIQD_OK;
}

static void after_open(struct work_item *item) {
    struct import *import = import_of(item);
    struct request *request = import->request;
    struct services *services = services_of(request->connection);
    struct buffer *buffer = NULL;
    uniqd_error error = import->error;
    uniqd_status status = import->status;
    if (status == UNIQD_OK) status = find_buffer(services, import, &buffer, &error);
    if (!import->data) after_close(item);
    else if (buffer != &import->buffer) import_close(import);

    if (status == UNIQD_E_DEVICE) shutdown_if_device_broke(&services->scheduler.shutdown);
    if (status == UNIQD_OK) request_reply_with_handle(request, buffer);
    else request_answer(request, status, &error);
}

static void after_context(struct context_waiter *waiter, uniqd_status status,
                          const uniqd_error *error) {
    struct import *import = CONTAINER_OF(waiter, struct import, waiter);
    if (status == UNIQD_OK) {
        work_start(&import->item, import->count.user, WORK_IMPORT);
        return;
    }
    request_answer(import->request, status, error);
    after_close(&import->item);
}

static uniqd_status find_gpu(struct devices *devices, const uint8_t *uuid, struct device **out,
                             uniqd_error *err) {
    FOR_EACH_GPU (gpu, devices) {
        if (!device_serves(gpu) || memcmp(gpu->backend->uuid, uuid, GPU_UUID_BYTES) != 0) continue;
        *out = gpu;
        return UNIQD_OK;
    }
    return error_set(err, UNIQD_E_UNAVAILABLE,
                     "the device array is on GPU-%02x%02x%02x%02x-..., which the daemon does not "
                     "serve",
                     uuid[0], uuid[1], uuid[2], uuid[3]);
}

uniqd_status import_begin(struct request *request, const Uniqd__DeviceMemory *message,
                          uniqd_error *err) {
    struct connection *connection = request->connection;
    if (connection->transport->needs_token)
        return error_set(err, UNIQD_E_INVALID, "tcp:// cannot import device memory");
    if (message->gpu_uuid.len != GPU_UUID_BYTES || message->ipc_handle.len != IPC_HANDLE_BYTES)
        return error_set(err, UNIQD_E_INVALID,
                         "an import needs a UUID of %d bytes and a CUDA IPC handle of %d",
                         GPU_UUID_BYTES, IPC_HANDLE_BYTES);
    struct device *location = NULL;
    TRY(find_gpu(&services_of(connection)->devices, message->gpu_uuid.data, &location, err));
    struct charge count = {0};
    TRY(charge_take(&count, charge_for(connection->user, ACCOUNT_IMPORTS, 1), "the array", err));
    struct import *import = malloc(sizeof *import);
    if (!import) {
        charge_release(&count);
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    }
    *import = (struct import){.location = location,
                              .count = count,
                              .request = request,
                              .waiter.answer = after_context,
                              .item = {.run = open_memory, .done = after_open}};
    memcpy(import->handle, message->ipc_handle.data, IPC_HANDLE_BYTES);
    charge_force(&import->mapping, charge_for(connection->user, location->slot, 1));
    if (device_has_context(location)) after_context(&import->waiter, UNIQD_OK, NULL);
    else device_await_context(location, &import->waiter);
    return UNIQD_OK;
}
