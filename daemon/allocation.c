#include "daemon/allocation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/cache.h"
#include "daemon/placement.h"
#include "daemon/room.h"
#include "daemon/server.h"
#include "daemon/shutdown.h"
#include "proto/util/error.h"

struct allocation {
    struct envelope *envelope;
    uint64_t bytes, spare;
    uniqd_place on;
    struct device *home;
    struct demand demand;
    struct charge charge;
    struct buffer *buffer;
    struct errand errand;
    uniqd_status status;
    uniqd_error error;
};

static struct server *server_of(const struct allocation *allocation) {
    return allocation->envelope->connection->server;
}

static void fill(struct errand *errand) {
    struct allocation *allocation = CONTAINER_OF(errand, struct allocation, errand);
    struct backend *home = allocation->home->backend;
    allocation->status = home->ops->alloc(home, MAX(allocation->bytes, 1),
                                          (void **)&allocation->buffer->data, &allocation->error);
}

static void after_fill(struct errand *errand);

static uniqd_status start_filling(struct allocation *allocation) {
    TRY(buffer_new(&server_of(allocation)->buffers, allocation->home, allocation->bytes,
                   &allocation->charge, &allocation->buffer, &allocation->error));
    allocation->errand = (struct errand){.run = fill, .done = after_fill};
    errand_start(&allocation->errand, allocation->envelope->connection->user, ERRAND_ALLOCATION);
    return UNIQD_E_AGAIN;
}

/* For an array that could do without a GPU, and so neither waits for one nor crowds it. */
static uniqd_status take_spare_room(struct allocation *allocation) {
    const struct charge wanted = allocation->demand.wanted;
    const uint64_t most = charge_most(wanted.user, wanted.account);
    if (wanted.amount <= most && allocation->spare <= most - wanted.amount &&
        room_take(allocation->home, &allocation->charge, wanted))
        return UNIQD_OK;
    return error_set(&allocation->error, UNIQD_E_LIMIT,
                     "the GPU has no room now for %" PRIu64 " bytes with %" PRIu64 " to spare",
                     wanted.amount, allocation->spare);
}

static uniqd_status find_room(struct allocation *allocation) {
    allocation->demand.wanted = charge_for(allocation->envelope->connection->user,
                                           allocation->home->slot, allocation->bytes);
    if (allocation->spare && allocation->home->backend->is_gpu) TRY(take_spare_room(allocation));
    else TRY(room_demand(allocation->home, &allocation->demand, &allocation->error));
    return start_filling(allocation);
}

/* Makes another try worth while, if it can. */
static bool finds_a_way(struct allocation *allocation, uniqd_status status) {
    if (!allocation->home->backend->is_gpu) return false;
    if (status == UNIQD_E_NOMEM && cache_evict_unused(allocation->home, UINT64_MAX)) return true;
    if (allocation->on != UNIQD_ON_AUTO || (status != UNIQD_E_NOMEM && status != UNIQD_E_LIMIT))
        return false;
    allocation->home = devices_cpu(&server_of(allocation)->devices);
    return true;
}

/* After a try that is under way (UNIQD_E_AGAIN) or has failed. */
static void go_on(struct allocation *allocation, uniqd_status status) {
    while (finds_a_way(allocation, status)) status = find_room(allocation);
    if (status == UNIQD_E_AGAIN) return;
    if (status == UNIQD_E_DEVICE) shutdown_if_device_broke(&server_of(allocation)->scheduler);
    envelope_answer(allocation->envelope, status, &allocation->error);
    free(allocation);
}

static void after_fill(struct errand *errand) {
    struct allocation *allocation = CONTAINER_OF(errand, struct allocation, errand);
    if (allocation->status != UNIQD_OK) {
        buffer_unref(allocation->buffer);
        go_on(allocation, allocation->status);
        return;
    }
    envelope_reply_with_handle(allocation->envelope, allocation->buffer);
    free(allocation);
}

static void after_wait(struct demand *demand, uniqd_status status, const uniqd_error *error) {
    struct allocation *allocation = CONTAINER_OF(demand, struct allocation, demand);
    if (status == UNIQD_OK) status = start_filling(allocation);
    else allocation->error = *error;
    go_on(allocation, status);
}

uniqd_status allocation_begin(struct envelope *envelope, const Uniqd__Allocate *message,
                              uniqd_error *err) {
    const uniqd_place on = (uniqd_place)message->on;
    struct device *home;
    TRY(place_array(&envelope->connection->server->devices, on, message->bytes, &home, err));
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    *allocation = (struct allocation){
        .envelope = envelope,
        .bytes = message->bytes,
        .spare = message->spare,
        .on = on,
        .home = home,
        .demand = {.what = "the array", .charge = &allocation->charge, .answer = after_wait}};
    go_on(allocation, find_room(allocation));
    return UNIQD_OK;
}
