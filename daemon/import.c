#include "daemon/import.h"

#include <stdlib.h>

#include "daemon/server.h"
#include "daemon/shutdown.h"
#include "proto/util/error.h"

/* One opening, which CUDA counts, and so one closing. */
struct import {
    struct device *home;
    uint8_t handle[IPC_HANDLE_BYTES];
    void *data;
    uint64_t bytes;
    struct charge count;
    struct charge mapping; /* a token of the GPU's memory, so that the card outlasts it */
    struct buffer *buffer; /* while it is listed */
    LIST_ENTRY(import) link;

    struct errand errand;
    struct envelope *envelope;
    uniqd_status status;
    uniqd_error error;
};

static struct import *import_of(struct errand *errand) {
    return CONTAINER_OF(errand, struct import, errand);
}

/* Closing */

static void close_memory(struct errand *errand) {
    const struct import *import = import_of(errand);
    struct backend *gpu = import->home->backend;
    if (import->data) gpu->ops->unimport(gpu, import->data);
}

static void after_close(struct errand *errand) {
    struct import *import = import_of(errand);
    charge_release(&import->count);
    charge_release(&import->mapping);
    free(import);
}

void import_close(struct import *import) {
    if (import->buffer) LIST_REMOVE(import, link);
    import->errand = (struct errand){.run = close_memory, .done = after_close};
    errand_start(&import->errand, import->count.user, ERRAND_IMPORT);
}

struct receipt {
    struct errand errand;
    struct envelope *envelope;
};

static void take_turn(struct errand *errand) {}

static void send_receipt(struct errand *errand) {
    struct receipt *receipt = CONTAINER_OF(errand, struct receipt, errand);
    envelope_answer(receipt->envelope, UNIQD_OK, NULL);
    free(receipt);
}

void import_answer_release(struct envelope *envelope) {
    struct user *user = envelope->connection->user;
    struct receipt *receipt =
        TAILQ_EMPTY(&user->errands[ERRAND_IMPORT]) ? NULL : malloc(sizeof *receipt);
    if (!receipt) {
        envelope_answer(envelope, UNIQD_OK, NULL);
        return;
    }
    *receipt = (struct receipt){{.run = take_turn, .done = send_receipt}, envelope};
    errand_start(&receipt->errand, user, ERRAND_IMPORT);
}

/* Opening */

static void open_memory(struct errand *errand) {
    struct import *import = import_of(errand);
    struct backend *gpu = import->home->backend;
    import->status =
        gpu->ops->import(gpu, import->handle, &import->data, &import->bytes, &import->error);
}

/* CUDA gives an allocation that is open already the same address. It gets the same buffer too, so
 * that jobs see overlaps and take turns whichever handle they name. */
static uniqd_status find_buffer(struct buffers *buffers, struct import *import, struct buffer **out,
                                uniqd_error *err) {
    const struct import *twin;
    LIST_FOREACH (twin, &buffers->imports, link) {
        if (twin->data != import->data || twin->bytes != import->bytes) continue;
        if (twin->count.user != import->count.user)
            return error_set(err, UNIQD_E_DENIED, "another user has imported this device memory");
        *out = buffer_ref(twin->buffer);
        return UNIQD_OK;
    }
    TRY(buffer_new(buffers, import->home, import->bytes, &(struct charge){0}, out, err));
    import->buffer = *out;
    import->buffer->data = import->data;
    import->buffer->import = import;
    LIST_INSERT_HEAD(&buffers->imports, import, link);
    return UNIQD_OK;
}

static void after_open(struct errand *errand) {
    struct import *import = import_of(errand);
    struct envelope *envelope = import->envelope;
    struct server *server = envelope->connection->server;
    struct buffer *buffer = NULL;
    uniqd_error error = import->error;
    uniqd_status status = import->status;
    if (status == UNIQD_OK) status = find_buffer(&server->buffers, import, &buffer, &error);
    if (!import->data) after_close(errand);
    else if (!import->buffer) import_close(import);

    if (status == UNIQD_E_DEVICE) shutdown_if_device_broke(&server->scheduler);
    if (status == UNIQD_OK) envelope_reply_with_handle(envelope, buffer);
    else envelope_answer(envelope, status, &error);
}

static uniqd_status find_card(struct devices *devices, const uint8_t *uuid, struct device **out,
                              uniqd_error *err) {
    FOR_EACH_GPU (gpu, devices) {
        if (!device_serves(gpu) || memcmp(gpu->backend->uuid, uuid, CARD_UUID_BYTES) != 0) continue;
        *out = gpu;
        return UNIQD_OK;
    }
    return error_set(err, UNIQD_E_UNAVAILABLE,
                     "the device array is on GPU-%02x%02x%02x%02x-..., which the daemon does not "
                     "serve",
                     uuid[0], uuid[1], uuid[2], uuid[3]);
}

uniqd_status import_begin(struct envelope *envelope, const Uniqd__DeviceMemory *message,
                          uniqd_error *err) {
    struct connection *connection = envelope->connection;
    if (connection->transport->needs_token)
        return error_set(err, UNIQD_E_INVALID, "tcp:// cannot import device memory");
    if (message->gpu_uuid.len != CARD_UUID_BYTES || message->ipc_handle.len != IPC_HANDLE_BYTES)
        return error_set(err, UNIQD_E_INVALID,
                         "an import needs a UUID of %d bytes and a CUDA IPC handle of %d",
                         CARD_UUID_BYTES, IPC_HANDLE_BYTES);
    struct device *home = NULL;
    TRY(find_card(&connection->server->devices, message->gpu_uuid.data, &home, err));
    struct charge count = {0};
    TRY(charge_take(&count, charge_for(connection->user, ACCOUNT_IMPORTS, 1), "the array", err));
    struct import *import = malloc(sizeof *import);
    if (!import) {
        charge_release(&count);
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    }
    *import = (struct import){.home = home,
                              .count = count,
                              .envelope = envelope,
                              .errand = {.run = open_memory, .done = after_open}};
    memcpy(import->handle, message->ipc_handle.data, IPC_HANDLE_BYTES);
    charge_force(&import->mapping, charge_for(connection->user, home->slot, 1));
    errand_start(&import->errand, connection->user, ERRAND_IMPORT);
    return UNIQD_OK;
}
