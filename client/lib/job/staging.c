#include "client/lib/job/staging.h"

#include "client/lib/job/call.h"
#include "client/lib/job/client.h"
#include "proto/util/error.h"

enum {
    DEPOT_ALIGNMENT = 256,
    SORT_BYTES_PER_ELEMENT = 32, /* two copies each of a key and an index */
};

uint64_t depot_reserve(struct depot *depot, const uniqd_array *array) {
    const uint64_t offset = round_up(depot->bytes, DEPOT_ALIGNMENT);
    depot->bytes = offset + cargo_bytes(array);
    return offset;
}

/* A job can do without a GPU's memory for its arrays, but not for its scratch; nor can others. */
static uint64_t room_to_leave(const struct call *call) {
    const bool may_sort = call->job.operation == UNIQD_OP_DISTINCT;
    return MAX(call->depot.bytes, may_sort ? call->job.input.length * SORT_BYTES_PER_ELEMENT : 0);
}

static uniqd_status open_resident(struct call *call, uniqd_error *err) {
    struct channel *channel = &call->client->channel;
    struct depot *depot = &call->depot;
    const struct patience patience = call->request.patience;
    if (call->job.on != UNIQD_ON_CPU && channel->greeting->hello->gpu_speed) {
        const struct resident_wish on_gpu = {depot->bytes, UNIQD_ON_GPU, room_to_leave(call)};
        const uniqd_status status =
            lease_resident(channel, on_gpu, patience, &depot->resident, err);
        const bool lacks_room =
            status == UNIQD_E_LIMIT || status == UNIQD_E_NOMEM || status == UNIQD_E_UNAVAILABLE;
        /* The daemon can stage from its own memory, but that is slower than the caller would be. */
        if (!lacks_room || call->is_optional) return status;
    }
    const struct resident_wish on_cpu = {depot->bytes, .on = UNIQD_ON_CPU};
    return lease_resident(channel, on_cpu, patience, &depot->resident, err);
}

uniqd_status depot_open(struct call *call, uint64_t *handle, uniqd_error *err) {
    struct regions *regions = &call->client->regions;
    struct depot *depot = &call->depot;
    if (depot_is_scratch(regions->channel, depot->bytes)) {
        TRY(region_take_scratch(regions, depot->bytes, &depot->scratch, err));
        TRY(region_share(regions, depot->scratch, call->request.patience, err));
    } else {
        TRY(open_resident(call, err));
    }
    *handle = depot->scratch ? depot->scratch->lease.handle : depot->resident.handle;
    return UNIQD_OK;
}

static uniqd_status pack_unlocked(const struct call *call, __typeof__(cargo_pack) *pack,
                                  const uniqd_array *array, void *to, uniqd_error *err) {
    channel_unlock(&call->client->channel);
    const uniqd_status status = pack(array, to, err);
    channel_lock(&call->client->channel);
    return status;
}

uniqd_status depot_store(struct call *call, const uniqd_array *from, uint64_t offset,
                         uniqd_error *err) {
    const struct depot *depot = &call->depot;
    if (depot->scratch)
        return pack_unlocked(call, cargo_pack_for_daemon, from, depot->scratch->data + offset, err);
    const uniqd_array cargo = cargo_of(from);
    const uniqd_job copy =
        UNIQD_JOB(.operation = UNIQD_OP_COPY, .input = cargo,
                  .output = cargo_delivered(&cargo, depot->resident.handle, offset));
    return stream_in_range(call->client, &copy, call->request.patience, err);
}

uniqd_status depot_fetch(const struct call *call, uint64_t offset, const uniqd_array *to,
                         uniqd_error *err) {
    const struct depot *depot = &call->depot;
    uniqd_array stored = cargo_delivered(to, depot->resident.handle, offset);
    if (depot->scratch) {
        stored.data = depot->scratch->data;
        return pack_unlocked(call, cargo_pack, &stored, array_start(to), err);
    }
    if (!lease_is_live(&call->client->channel, depot->resident))
        return error_set(err, UNIQD_E_LOST, "it went with the connection");
    const uniqd_job copy = UNIQD_JOB(.operation = UNIQD_OP_COPY, .input = stored, .output = *to);
    /* An input must not be left half written, and a submitted job may be collected late. */
    const bool must_finish = job_is_in_place(&call->job) || !call->is_awaited;
    const struct patience patience = call->request.patience;
    return stream_in_range(call->client, &copy, must_finish ? without_expiry(patience) : patience,
                           err);
}

void depot_close(struct call *call) {
    const struct depot depot = call->depot;
    call->depot = (struct depot){0};
    /* The daemon may yet write it. */
    if (depot.scratch && call->request.was_abandoned) depot.scratch->is_freed = true;
    region_let_go(&call->client->regions, depot.scratch, call->request.patience);
    lease_end(&call->client->channel, depot.resident, call->request.patience);
}
