/* Getting a call's arrays to the daemon, and its outputs back. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/job/call.h"
#include "client/lib/job/client.h"
#include "client/lib/job/device_arrays.h"
#include "proto/util/error.h"

/* Out */

static uniqd_status route_shared(struct call *call, enum role role, uniqd_array *wire,
                                 uniqd_error *err) {
    const uniqd_array *array = job_array(&call->job, role);
    struct region *home = call->homes[role];
    TRY(region_share(&call->client->regions, home, call->request.patience, err));
    wire->data = NULL;
    wire->handle = home->lease.handle;
    wire->offset = (uint64_t)(array_start(array) - home->data);
    return UNIQD_OK;
}

/* Inputs may share a copy. An output shares one only to stay in place: two that shared would write
 * over each other, and job_check_overlap() has refused any other overlap with an input. */
static bool may_borrow(const uniqd_job *job, enum role role, enum role lender) {
    if (role_is_written(lender)) return false;
    if (role_is_written(role) && !role_is_in_place(job, role)) return false;
    return cargo_is_same(job_array(job, role), job_array(job, lender));
}

static bool borrow_route(struct call *call, enum role role) {
    for (enum role earlier = 0; earlier < role; earlier++) {
        if (call->routes[earlier].way != WAY_DEPOT || !may_borrow(&call->job, role, earlier))
            continue;
        call->routes[role] = call->routes[earlier];
        call->routes[role].is_borrowed = true;
        return true;
    }
    return false;
}

static uniqd_status fill_depot(struct call *call, uniqd_job *wire, uniqd_error *err) {
    uint64_t handle;
    TRY(depot_open(call, &handle, err));
    FOR_EACH_USED_ROLE (role, call) {
        const struct route *route = &call->routes[role];
        if (route->way != WAY_DEPOT) continue;
        const uniqd_array *array = job_array(&call->job, role);
        *job_field(wire, role) = cargo_delivered(array, handle, route->offset);
        if (!role_is_written(role) && !route->is_borrowed)
            TRY(depot_store(call, array, route->offset, err));
    }
    return UNIQD_OK;
}

/* *used is what earlier roles have taken of the payload that goes the same way. */
static uniqd_status route_by_frame(struct call *call, enum role role, uint64_t *used,
                                   uniqd_array *wire, struct outgoing *outgoing, uniqd_error *err) {
    const uniqd_array *array = job_array(&call->job, role);
    const uint64_t bytes = cargo_bytes(array);
    struct route *route = &call->routes[role];
    route->way = WAY_FRAME;
    *wire = cargo_delivered(array, 0, role_is_written(role) ? 0 : *used);
    *used += bytes;
    if (role_is_written(role) || !bytes) return UNIQD_OK;
    if (!cargo_is_ready(array)) {
        route->packed = malloc(bytes);
        if (!route->packed)
            return error_set(err, UNIQD_E_NOMEM, "no memory to pack %s", role_name(role));
        TRY(cargo_pack(array, route->packed, err));
    }
    outgoing->payload[outgoing->payload_parts++] =
        (struct iovec){route->packed ? route->packed : array_start(array), bytes};
    return UNIQD_OK;
}

uniqd_status routes_open(struct call *call, uniqd_job *wire, struct outgoing *outgoing,
                         uniqd_error *err) {
    const struct channel *channel = &call->client->channel;
    const uint64_t max_payload = channel->greeting->hello->max_payload;
    uint64_t request_bytes = 0;
    uint64_t reply_bytes = 0;
    *wire = call->job;
    FOR_EACH_USED_ROLE (role, call) {
        uniqd_array *slot = job_field(wire, role);
        uint64_t *used = role_is_written(role) ? &reply_bytes : &request_bytes;
        if (slot->stream) {
            TRY(device_array_route(call, role, slot, err));
        } else if (!call_has_plain_array(call, role)) {
            if (call->homes[role]) TRY(route_shared(call, role, slot, err));
        } else if (borrow_route(call, role)) {
            continue;
        } else if (*used + cargo_bytes(slot) <= max_payload) {
            TRY(route_by_frame(call, role, used, slot, outgoing, err));
        } else {
            call->routes[role] =
                (struct route){WAY_DEPOT, .offset = depot_reserve(&call->depot, slot)};
        }
    }
    return call->depot.bytes ? fill_depot(call, wire, err) : UNIQD_OK;
}

void routes_drop_payload(struct call *call) {
    FOR_EACH_USED_ROLE (role, call) {
        free(call->routes[role].packed);
        call->routes[role].packed = NULL;
    }
}

/* Back */

/* The part of the caller's array that receives results. */
static uniqd_array written_part(const struct call *call, enum role role) {
    const uniqd_array *array = job_array(&call->job, role);
    if (!role_is_written(role)) return (uniqd_array){0};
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
    FOR_EACH_USED_ROLE (role, call) expected += bytes_in_reply(call, role);
    if (reply->payload_size != expected)
        return error_set(err, UNIQD_E_PROTOCOL, "the reply has %zu bytes of output, not %" PRIu64,
                         reply->payload_size, expected);
    const uint8_t *from = reply->payload;
    FOR_EACH_USED_ROLE (role, call) {
        const uint64_t bytes = bytes_in_reply(call, role);
        if (bytes) memcpy(array_start(job_array(&call->job, role)), from, bytes);
        from += bytes;
    }
    return UNIQD_OK;
}

uniqd_status routes_bring_home(const struct call *call, uniqd_error *err) {
    FOR_EACH_USED_ROLE (role, call) {
        const struct route *route = &call->routes[role];
        if (route->way != WAY_DEPOT) continue;
        const uniqd_array part = written_part(call, role);
        if (part.length) TRY(depot_fetch(call, route->offset, &part, err));
    }
    return call->devices ? device_arrays_bring_home(call, err) : UNIQD_OK;
}

void routes_close(struct call *call) {
    FOR_EACH_USED_ROLE (role, call) call->routes[role] = (struct route){0};
    if (call->depot.bytes) depot_close(call);
}

uint64_t routes_staged_bytes(const struct call *call) {
    const struct depot *depot = &call->depot;
    return (depot->scratch ? depot->scratch->bytes : depot->bytes) +
           (call->devices ? device_arrays_staged_bytes(call) : 0);
}
