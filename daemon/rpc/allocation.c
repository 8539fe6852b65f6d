#include "daemon/rpc/allocation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/sched/placement.h"
#include "proto/util/error.h"

struct array_allocation {
    struct request *request;
    uint64_t bytes, spare;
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
    if (allocation->on != UNIQD_ON_AUTO || (status != UNIQD_E_NOMEM && status != UNIQD_E_LIMIT))
        return false;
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

uniqd_status allocation_begin(struct request *request, const Uniqd__Allocate *message,
                              uniqd_error *err) {
    const uniqd_place on = (uniqd_place)message->on;
    struct device *location;
    TRY(place_array(&services_of(request->connection)->devices, on, message->bytes, &location,
                    err));
    struct array_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    *allocation = (struct array_allocation){
        .request = request,
        .bytes = message->bytes,
        .spare = message->spare,
        .on = on,
        .location = location,
        .waiter = {.what = "the array", .charge = &allocation->charge, .answer = after_wait}};
    proceed(allocation, reserve(allocation));
    return UNIQD_OK;
}
