/* Making and freeing arrays. */
#include "client/lib/job/client.h"
#include "client/lib/memory/pack.h"
#include "client/lib/transport/unawaited.h"
#include "proto/util/error.h"

struct allocation {
    uniqd_client *client;
    uniqd_array array;
    uniqd_place on;
    struct region *region;
    struct patience patience;
};

static uniqd_status attempt_to_share(void *context, uniqd_error *err) {
    const struct allocation *allocation = context;
    uniqd_client *client = allocation->client;
    return region_share(&client->regions, allocation->region, client_patience(client), err);
}

/* Its address was given, or its jobs are to run there. */
static bool insists_on_daemon(const uniqd_client *client) {
    return !channel_searches(&client->channel) || client->on == UNIQD_ON_GPU ||
           client->on == UNIQD_ON_CPU;
}

static uniqd_status allocate_region(struct allocation *allocation, enum region_kind kind,
                                    uniqd_error *err) {
    uniqd_client *client = allocation->client;
    TRY(region_new(&client->regions, kind, array_bytes(&allocation->array), &allocation->region,
                   err));
    struct region *region = allocation->region;
    uniqd_status status = UNIQD_OK;
    /* So that the daemon's limits refuse it here, and not in some later job. */
    if (region->memfd >= 0 && insists_on_daemon(client) && !client_is_embedded(client))
        status = with_connection(&client->channel, client_patience(client), attempt_to_share,
                                 allocation, err);
    if (kind == REGION_SHARED) allocation->array.data = region->data;
    allocation->array.handle = region->own_handle;
    region->is_freed = status != UNIQD_OK;
    region_let_go(&client->regions, region, client_patience(client));
    return status;
}

static uniqd_status attempt_to_allocate(void *context, uniqd_error *err) {
    struct allocation *allocation = context;
    struct lease lease;
    const struct resident_wish wish = {array_bytes(&allocation->array), .on = allocation->on};
    TRY(lease_resident(&allocation->client->channel, wish, allocation->patience, &lease, err));
    allocation->array.handle = lease.handle;
    return UNIQD_OK;
}

/* It can do without a daemon that the search found, but hears the refusal of one that serves. */
static uniqd_status allocate_resident(struct allocation *allocation, uniqd_error *err) {
    struct channel *channel = &allocation->client->channel;
    const bool is_optional =
        allocation->on == UNIQD_ON_AUTO && !insists_on_daemon(allocation->client);
    allocation->patience = client_patience(allocation->client);
    allocation->patience.is_optional = is_optional;
    const uniqd_status status =
        with_connection(channel, allocation->patience, attempt_to_allocate, allocation, err);
    const bool is_away =
        !channel->is_greeted || status == UNIQD_E_LOST || status == UNIQD_E_UNAVAILABLE;
    if (status == UNIQD_OK || !is_optional || !is_away) return status;
    return allocate_region(allocation, REGION_RESIDENT, err);
}

static uniqd_status allocate(struct allocation allocation, enum region_kind kind, uniqd_array *out,
                             uniqd_error *err) {
    uniqd_client *client = allocation.client;
    TRY(array_validate(&allocation.array, "the array", err));
    TRY(client_check_place(client, allocation.on, err));
    const bool is_mapped_here = allocation.on == UNIQD_ON_CALLER || client_is_embedded(client);
    channel_lock(&client->channel);
    const uniqd_status status = is_mapped_here ? allocate_region(&allocation, kind, err)
                                               : allocate_resident(&allocation, err);
    channel_unlock(&client->channel);
    if (status == UNIQD_OK) *out = allocation.array;
    return status;
}

uniqd_status uniqd_alloc_shared_like(uniqd_client *client, uniqd_array like, uniqd_array *out,
                                     uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    const struct allocation shared = {client, packed_like(&like), .on = UNIQD_ON_CALLER};
    return allocate(shared, REGION_SHARED, out, err);
}

uniqd_status uniqd_alloc_resident_like(uniqd_client *client, uniqd_array like, uniqd_place on,
                                       uniqd_array *out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    const struct allocation resident = {client, packed_like(&like), .on = on};
    return allocate(resident, REGION_RESIDENT, out, err);
}

uniqd_status uniqd_alloc_shared(uniqd_client *client, uniqd_type type, uint64_t length,
                                uniqd_array *out, uniqd_error *err) {
    return uniqd_alloc_shared_like(client, uniqd_view(type, NULL, length), out, err);
}

uniqd_status uniqd_alloc_resident(uniqd_client *client, uniqd_type type, uint64_t length,
                                  uniqd_place on, uniqd_array *out, uniqd_error *err) {
    return uniqd_alloc_resident_like(client, uniqd_view(type, NULL, length), on, out, err);
}

uniqd_status uniqd_upload(uniqd_client *client, uniqd_array array, uniqd_place on, uniqd_array *out,
                          uniqd_error *err) {
    REQUIRE(out);
    uniqd_array resident;
    TRY(uniqd_alloc_resident_like(client, array, on, &resident, err));
    const uniqd_status status = uniqd_copy(client, array, resident, err);
    const bool went_with_link = status == UNIQD_E_LOST && resident.handle & DAEMON_HANDLE_BIT;
    if (status == UNIQD_OK) *out = resident;
    else if (!went_with_link) uniqd_free(client, resident, NULL);
    return status;
}

/* A daemon that is silent frees it when it wakes. To be told twice does no harm. */
static uniqd_status free_in_daemon(struct channel *channel, uint64_t handle,
                                   struct patience patience, uniqd_error *err) {
    const uniqd_status status =
        ask(channel, outgoing_release(handle), as_optional(patience), NULL, err);
    if (status != UNIQD_E_LOST || !channel->is_silent) return status;
    unawaited_release(channel, handle);
    return UNIQD_OK;
}

static uniqd_status free_array(uniqd_client *client, uniqd_array array, uniqd_error *err) {
    const struct patience patience = client_patience(client);
    if (array.handle & DAEMON_HANDLE_BIT && !client_is_embedded(client))
        return free_in_daemon(&client->channel, array.handle, patience, err);
    array.length = 0;
    array.record = NULL; /* it need not outlast the last job */
    struct region *region = region_hold(&client->regions, &array);
    if (!region && array.handle) return client_unknown_handle(client, array.handle, err);
    const bool is_whole = region && region->kind != REGION_FOREIGN &&
                          (array.handle || array_start(&array) == region->data);
    if (is_whole) region->is_freed = true;
    region_let_go(&client->regions, region, patience);
    if (is_whole) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "cannot free %p: none of this client's shared arrays starts there",
                     (void *)array_start(&array));
}

uniqd_status uniqd_free(uniqd_client *client, uniqd_array array, uniqd_error *err) {
    REQUIRE(client);
    if (!array.data && !array.handle) return UNIQD_OK;
    channel_lock(&client->channel);
    const uniqd_status status = free_array(client, array, err);
    channel_unlock(&client->channel);
    return status;
}
