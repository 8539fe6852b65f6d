#include "daemon/rpc/import.h"

#include <stdlib.h>

#include "proto/util/error.h"

/* One opening, which CUDA counts, and so one closing. */
struct import {
    struct device *location;
    uint8_t handle[IPC_HANDLE_BYTES];
    void *data;
    uint64_t bytes;
    struct charge count;
    struct charge mapping; /* a token of the GPU's memory, so that the GPU outlasts it */
    struct buffer buffer;  /* in use while it is listed */
    LIST_ENTRY(import) link;

    struct work_item item;
    struct request *request;
    uniqd_status status;
    uniqd_error error;
};

static struct import *import_of(struct work_item *item) {
    return CONTAINER_OF(item, struct import, item);
}

/* Closing */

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

/* Opening */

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
                              .item = {.run = open_memory, .done = after_open}};
    memcpy(import->handle, message->ipc_handle.data, IPC_HANDLE_BYTES);
    charge_force(&import->mapping, charge_for(connection->user, location->slot, 1));
    work_start(&import->item, connection->user, WORK_IMPORT);
    return UNIQD_OK;
}
