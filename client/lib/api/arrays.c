/* Making and freeing arrays. */
#include <search.h>
#include <stdlib.h>

#include "client/lib/api/common.h"
#include "client/lib/api/zip_parts.h"
#include "client/lib/memory/view.h"

/* Its address was given, or its jobs are to run there. */
static bool requires_daemon(const uniqd_client *client) {
    return !channel_searches(&client->channel) || client->on == UNIQD_ON_GPU ||
           client->on == UNIQD_ON_CPU;
}

static uniqd_status allocate_region(uniqd_client *client, enum region_kind kind, uniqd_array *array,
                                    uniqd_error *err) {
    struct region *region;
    TRY(region_new(&client->regions, kind, array_bytes(array), &region, err));
    struct attempts attempts = {0};
    /* Register now, so that a quota refuses it here and not in some later job. */
    if (region->memfd >= 0 && requires_daemon(client) && !client_is_embedded(client))
        while (rpc_next_attempt(&attempts, &client->channel, client_deadline(client), err))
            attempts.status =
                region_register(&client->regions, region, client_deadline(client), err);
    if (kind == REGION_SHARED) array->data = region->data;
    array->handle = region->own_handle;
    region->is_freed = attempts.status != UNIQD_OK;
    region_release(&client->regions, region, client_deadline(client));
    return attempts.status;
}

/* Falls back to the caller if a daemon that the search found is down, but not if it refuses. */
static uniqd_status allocate_resident(uniqd_client *client, uniqd_place on, uniqd_array *array,
                                      uniqd_error *err) {
    struct channel *channel = &client->channel;
    struct deadline deadline = client_deadline(client);
    deadline.is_optional = on == UNIQD_ON_AUTO && !requires_daemon(client);
    struct remote_handle remote = {0};
    struct attempts attempts = {0};
    while (rpc_next_attempt(&attempts, channel, deadline, err))
        attempts.status = remote_alloc(channel, array_bytes(array), on, 0, deadline, &remote, err);
    array->handle = remote.id;
    const uniqd_status status = attempts.status;
    const bool is_down =
        !channel->is_connected || status == UNIQD_E_LOST || status == UNIQD_E_UNAVAILABLE;
    if (status == UNIQD_OK || !deadline.is_optional || !is_down) return status;
    return allocate_region(client, REGION_RESIDENT, array, err);
}

static uniqd_status allocate(uniqd_client *client, uniqd_array array, uniqd_place on,
                             enum region_kind kind, uniqd_array *out, uniqd_error *err) {
    TRY(array_validate(&array, "the array", err));
    if (on == UNIQD_ON_STREAM)
        return error_set(err, UNIQD_E_INVALID,
                         "the place stream keeps no arrays; allocate device memory with CUDA");
    TRY(client_check_place(client, on, err));
    if (on == UNIQD_ON_CALLER || client_is_embedded(client))
        TRY(WITH_LOCK(&client->channel, allocate_region(client, kind, &array, err)));
    else TRY(WITH_LOCK(&client->channel, allocate_resident(client, on, &array, err)));
    *out = array;
    return UNIQD_OK;
}

/* Zips, whose children lie in one array */

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* Makes the children packed and writable. A part's text is cut to the bytes that it uses. */
static uniqd_status size_children(uniqd_client *client, const uniqd_array *like,
                                  uniqd_array *children, uniqd_error *err) {
    for (uint32_t i = 0; i < like->record->field_count; i++) {
        uniqd_array *child = &children[i];
        const bool is_text = like->record->fields[i].type == UNIQD_TEXT;
        if (is_text && zip_is_part(like) && array_check_memory(child + 1, "", NULL) == UNIQD_OK) {
            struct text_range range;
            TRY(text_range_of(client, child, child + 1, child[1].named, &range, err));
            child->length = range.end - range.start;
        }
        *child = child->type == UNIQD_BITS ? uniqd_view(UNIQD_BOOL, NULL, like->length)
                                           : packed_like(child);
    }
    return UNIQD_OK;
}

static uniqd_status allocate_children(uniqd_client *client, const uniqd_array *like, uniqd_place on,
                                      enum region_kind kind, struct zip_description *zip,
                                      uniqd_error *err) {
    const uint32_t count = zip->record.field_count;
    TRY(size_children(client, like, zip->children, err));
    const uint64_t bytes = children_lay_out(zip->children, count);
    TRY(allocate(client, uniqd_view(UNIQD_U8, NULL, bytes), on, kind, &zip->memory, err));
    for (uniqd_array *child = zip->children; child < zip->children + count; child++) {
        child->handle = zip->memory.handle;
        if (!zip->memory.data) continue;
        child->data = (char *)zip->memory.data + child->offset;
        child->offset = 0;
    }
    if (WITH_LOCK(&client->channel, tsearch(zip, &client->zips, compare_addresses)))
        return UNIQD_OK;
    uniqd_free(client, zip->memory, NULL);
    return error_set(err, UNIQD_E_NOMEM, "no memory for an array");
}

static uniqd_status allocate_like(uniqd_client *client, const uniqd_array *like, uniqd_place on,
                                  enum region_kind kind, uniqd_array *out, uniqd_error *err) {
    if (!array_is_zip(like)) return allocate(client, packed_like(like), on, kind, out, err);
    TRY(zip_validate(like, err));
    struct zip_description *zip;
    TRY(zip_describe(like, &zip, err));
    const uniqd_status status = allocate_children(client, like, on, kind, zip, err);
    if (status == UNIQD_OK) *out = zip_of(zip, like->length);
    else free(zip);
    return status;
}

/* Frees its description, and gives its memory. */
static uniqd_status forget_zip(uniqd_client *client, uniqd_array *array, uniqd_error *err) {
    struct zip_description *zip = CONTAINER_OF(array->record, struct zip_description, record);
    if (!tdelete(zip, &client->zips, compare_addresses))
        return error_set(err, UNIQD_E_INVALID,
                         "cannot free a zip that this client did not allocate; free its columns");
    *array = zip->memory;
    free(zip);
    return UNIQD_OK;
}

uniqd_status uniqd_alloc_shared_like(uniqd_client *client, uniqd_array like, uniqd_array *out,
                                     uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    return allocate_like(client, &like, UNIQD_ON_CALLER, REGION_SHARED, out, err);
}

uniqd_status uniqd_alloc_resident_like(uniqd_client *client, uniqd_array like, uniqd_place on,
                                       uniqd_array *out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    return allocate_like(client, &like, on, REGION_RESIDENT, out, err);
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
    if (status == UNIQD_OK) {
        *out = resident;
        return status;
    }
    if (resident.children) WITH_LOCK(&client->channel, forget_zip(client, &resident, NULL));
    const bool went_with_link = status == UNIQD_E_LOST && resident.handle & DAEMON_HANDLE_BIT;
    if (!went_with_link) uniqd_free(client, resident, NULL);
    return status;
}

/* An unresponsive daemon frees it when it resumes. A second release does no harm. */
static uniqd_status free_in_daemon(struct channel *channel, uint64_t handle,
                                   struct deadline deadline, uniqd_error *err) {
    deadline.is_optional = true;
    const uniqd_status status = rpc_call(
        channel, outgoing_with_id(UNIQD__REQUEST__KIND_RELEASE, handle), deadline, NULL, err);
    if (status != UNIQD_E_LOST || !channel->is_unresponsive) return status;
    channel_release_detached(channel, handle);
    return UNIQD_OK;
}

static uniqd_status free_array(uniqd_client *client, uniqd_array array, uniqd_error *err) {
    const struct deadline deadline = client_deadline(client);
    if (array.handle & DAEMON_HANDLE_BIT && !client_is_embedded(client))
        return free_in_daemon(&client->channel, array.handle, deadline, err);
    array.length = 0;
    array.record = NULL; /* it need not outlast the last job */
    struct region *region = region_acquire(&client->regions, &array);
    if (!region && array.handle) return client_unknown_handle(client, array.handle, err);
    const bool is_whole = region && region->kind != REGION_FOREIGN &&
                          (array.handle || view_start(&array) == region->data);
    if (is_whole) region->is_freed = true;
    region_release(&client->regions, region, deadline);
    if (is_whole) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "cannot free %p: none of this client's shared arrays starts there",
                     (void *)view_start(&array));
}

uniqd_status uniqd_free(uniqd_client *client, uniqd_array array, uniqd_error *err) {
    REQUIRE(client);
    if (array_is_zip(&array)) TRY(WITH_LOCK(&client->channel, forget_zip(client, &array, err)));
    if (!array.data && !array.handle) return UNIQD_OK;
    return WITH_LOCK(&client->channel, free_array(client, array, err));
}

uniqd_status uniqd_forget_device_memory(uniqd_client *client, const void *data, uniqd_error *err) {
    REQUIRE(client);
    channel_lock(&client->channel);
    ipc_exports_evict(&client->exports, data, client_deadline(client));
    channel_unlock(&client->channel);
    return UNIQD_OK;
}
