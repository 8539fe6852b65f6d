/* Getting a call's arrays to the daemon, and its outputs back. */
#include <inttypes.h>
#include <string.h>

#include "client/call.h"
#include "client/client.h"
#include "proto/error.h"

static uniqd_array by_handle(const uniqd_array *array, uint64_t handle, uint64_t offset) {
    return (uniqd_array){array->type, array->length, .handle = handle, .offset = offset};
}

static void copy_unlocked(const struct call *call, void *to, const void *from, uint64_t bytes) {
    channel_unlock(&call->client->channel);
    memcpy(to, from, bytes);
    channel_lock(&call->client->channel);
}

static uniqd_status stream(const struct call *call, uniqd_array from, uniqd_array to,
                           struct patience patience, uniqd_error *err) {
    const uniqd_job copy = UNIQD_JOB(.operation = UNIQD_OP_COPY, .input = from, .output = to);
    uniqd_result result;
    return stream_copy(call->client, &copy, patience, &result, err);
}

/* Out */

static uniqd_status route_shared(struct call *call, enum role role, uniqd_array *wire,
                                 uniqd_error *err) {
    const uniqd_array *array = job_array(&call->job, role);
    struct region *home = call->homes[role];
    TRY(region_share(&call->client->regions, home, call->request.patience, err));
    *wire = by_handle(array, home->lease.handle, (uint64_t)(array_start(array) - home->data));
    return UNIQD_OK;
}

static uniqd_status route_by_scratch(struct call *call, enum role role, uniqd_array *wire,
                                     uniqd_error *err) {
    const uniqd_array *array = job_array(&call->job, role);
    struct route *route = &call->routes[role];
    route->way = WAY_SCRATCH;
    TRY(region_take_scratch(&call->client->regions, array_bytes(array), &route->scratch, err));
    TRY(region_share(&call->client->regions, route->scratch, call->request.patience, err));
    if (!role_is_written(role))
        copy_unlocked(call, route->scratch->data, array_start(array), array_bytes(array));
    *wire = by_handle(array, route->scratch->lease.handle, 0);
    return UNIQD_OK;
}

static uniqd_status route_by_temporary(struct call *call, enum role role, uniqd_array *wire,
                                       uniqd_error *err) {
    const uniqd_array *array = job_array(&call->job, role);
    const struct patience patience = call->request.patience;
    struct channel *channel = &call->client->channel;
    struct route *route = &call->routes[role];
    route->way = WAY_TEMPORARY;
    /* What a GPU has no room for, the daemon can stage from its own memory. */
    uniqd_status status = UNIQD_E_LIMIT;
    if (call->job.on == UNIQD_ON_GPU)
        status = lease_resident(channel, array_bytes(array), UNIQD_ON_GPU, patience,
                                &route->temporary, err);
    if (status == UNIQD_E_LIMIT || status == UNIQD_E_NOMEM)
        status = lease_resident(channel, array_bytes(array), UNIQD_ON_CPU, patience,
                                &route->temporary, err);
    if (status != UNIQD_OK) return status;
    *wire = by_handle(array, route->temporary.handle, 0);
    return role_is_written(role) ? UNIQD_OK : stream(call, *array, *wire, patience, err);
}

static bool is_staged(const struct route *route) {
    return route->way == WAY_SCRATCH || route->way == WAY_TEMPORARY;
}

/* One copy serves all roles with the same view, which also keeps a job in place. */
static bool borrow_route(struct call *call, enum role role, uniqd_job *wire) {
    const uniqd_array *array = job_array(&call->job, role);
    for (enum role earlier = 0; earlier < role; earlier++) {
        const uniqd_array *same = job_array(&call->job, earlier);
        if (!is_staged(&call->routes[earlier]) || array_start(same) != array_start(array) ||
            array_bytes(same) != array_bytes(array))
            continue;
        call->routes[role] = call->routes[earlier];
        call->routes[role].is_borrowed = true;
        *job_slot(wire, role) = by_handle(array, job_slot(wire, earlier)->handle, 0);
        return true;
    }
    return false;
}

/* *used is what earlier roles have taken of the payload that goes the same way. */
static bool route_by_frame(struct call *call, enum role role, uint64_t *used, uniqd_array *wire,
                           struct outgoing *outgoing) {
    const uniqd_array *array = job_array(&call->job, role);
    const uint64_t bytes = array_bytes(array);
    if (*used + bytes > call->client->channel.greeting->hello->max_payload) return false;
    call->routes[role].way = WAY_FRAME;
    *wire = by_handle(array, 0, role_is_written(role) ? 0 : *used);
    if (!role_is_written(role) && bytes)
        outgoing->payload[outgoing->payload_parts++] = (struct iovec){array_start(array), bytes};
    *used += bytes;
    return true;
}

uniqd_status routes_open(struct call *call, uniqd_job *wire, struct outgoing *outgoing,
                         uniqd_error *err) {
    uint64_t request_bytes = 0;
    uint64_t reply_bytes = 0;
    *wire = call->job;
    FOR_EACH_ROLE (role) {
        uniqd_array *slot = job_slot(wire, role);
        uint64_t *used = role_is_written(role) ? &reply_bytes : &request_bytes;
        if (!call_has_plain_array(call, role)) {
            if (call->homes[role]) TRY(route_shared(call, role, slot, err));
        } else if (borrow_route(call, role, wire) ||
                   route_by_frame(call, role, used, slot, outgoing)) {
            continue;
        } else if (call->client->channel.transport == TRANSPORT_LOCAL) {
            TRY(route_by_scratch(call, role, slot, err));
        } else {
            TRY(route_by_temporary(call, role, slot, err));
        }
    }
    return UNIQD_OK;
}

/* Back */

/* The part of the caller's array that receives results. */
static uniqd_array written_part(const struct call *call, enum role role) {
    const uniqd_array *array = job_array(&call->job, role);
    if (!array) return (uniqd_array){0};
    return uniqd_subarray(*array, 0, job_written(&call->job, &call->result, role));
}

static uint64_t bytes_in_reply(const struct call *call, enum role role) {
    if (call->routes[role].way != WAY_FRAME) return 0;
    const uniqd_array part = written_part(call, role);
    return array_bytes(&part);
}

uniqd_status routes_take_payload(const struct call *call, const struct frame *reply,
                                 uniqd_error *err) {
    uint64_t expected = 0;
    FOR_EACH_ROLE (role) expected += bytes_in_reply(call, role);
    if (reply->payload_size != expected)
        return error_set(err, UNIQD_E_PROTOCOL, "the reply has %zu bytes of output, not %" PRIu64,
                         reply->payload_size, expected);
    const uint8_t *from = reply->payload;
    FOR_EACH_ROLE (role) {
        const uint64_t bytes = bytes_in_reply(call, role);
        if (bytes) memcpy(array_start(job_array(&call->job, role)), from, bytes);
        from += bytes;
    }
    return UNIQD_OK;
}

uniqd_status routes_bring_home(const struct call *call, uniqd_error *err) {
    FOR_EACH_ROLE (role) {
        const struct route *route = &call->routes[role];
        if (!is_staged(route)) continue;
        const uniqd_array part = written_part(call, role);
        if (!part.length) continue;
        if (route->way == WAY_SCRATCH)
            copy_unlocked(call, array_start(&part), route->scratch->data, array_bytes(&part));
        else if (!lease_is_live(&call->client->channel, route->temporary))
            return error_set(err, UNIQD_E_LOST, "it went with the connection");
        else
            TRY(stream(call, by_handle(&part, route->temporary.handle, 0), part,
                       without_expiry(call->request.patience), err));
    }
    return UNIQD_OK;
}

void routes_close(struct call *call) {
    FOR_EACH_ROLE (role) {
        const struct route route = call->routes[role];
        call->routes[role] = (struct route){0};
        if (route.is_borrowed) continue;
        region_let_go(&call->client->regions, route.scratch, call->request.patience);
        lease_end(&call->client->channel, route.temporary, call->request.patience);
    }
}

uint64_t routes_staged_bytes(const struct call *call) {
    uint64_t bytes = 0;
    FOR_EACH_ROLE (role) {
        const struct route *route = &call->routes[role];
        if (!is_staged(route) || route->is_borrowed) continue;
        bytes += route->scratch ? route->scratch->bytes : array_bytes(job_array(&call->job, role));
    }
    return bytes;
}
