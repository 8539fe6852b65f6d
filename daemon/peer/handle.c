#include "daemon/peer/handle.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/random.h>

#include "proto/util/error.h"

/* Set in every epoch, which tells a stale handle from a number that never was one. */
#define EPOCH_BIT (UINT32_C(1) << 31)

struct handle {
    uint64_t number;
    struct buffer *buffer; /* NULL once it is revoked */
    unsigned lost_gpu;
    struct charge charge;
    LIST_ENTRY(handle) link; /* in its connection */
};

static int compare_handles(const void *a, const void *b) {
    const struct handle *left = a, *right = b;
    return COMPARE_NUMBERS(left->number, right->number);
}

static struct handle *look_up(const struct handles *handles, uint64_t number) {
    struct handle *const *node =
        tfind(&(struct handle){.number = number}, &handles->by_number, compare_handles);
    return node ? *node : NULL;
}

uniqd_status handles_init(struct handles *handles, uniqd_error *err) {
    if (getrandom(&handles->epoch, sizeof handles->epoch, 0) != sizeof handles->epoch)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot get random bytes");
    handles->epoch |= EPOCH_BIT;
    return UNIQD_OK;
}

uniqd_status handle_issue(struct handle_owner *owner, struct buffer *buffer, uint64_t *number,
                          uniqd_error *err) {
    struct handles *handles = owner->table;
    struct charge charge = {0};
    TRY(charge_take(&charge, charge_for(owner->user, ACCOUNT_HANDLES, 1), "the array", err));
    do *number = (uint64_t)handles->epoch << 32 | ++handles->last_serial;
    while (look_up(handles, *number));

    struct handle *handle = malloc(sizeof *handle);
    if (handle) *handle = (struct handle){.number = *number, .buffer = buffer, .charge = charge};
    if (!handle || !tsearch(handle, &handles->by_number, compare_handles)) {
        free(handle);
        charge_release(&charge);
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another handle");
    }
    buffer_ref(buffer);
    LIST_INSERT_HEAD(&owner->issued, handle, link);
    return UNIQD_OK;
}

static uniqd_status find_own(struct handle_owner *owner, uint64_t number, struct handle **out,
                             uniqd_error *err) {
    const struct handles *handles = owner->table;
    const uint32_t epoch = (uint32_t)(number >> 32);
    if (epoch & EPOCH_BIT && epoch != handles->epoch)
        return error_set(err, UNIQD_E_STALE,
                         "handle %#" PRIx64 " is stale: it is from before the daemon restarted",
                         number);
    *out = look_up(handles, number);
    if (!*out || (*out)->charge.user != owner->user)
        return error_set(err, UNIQD_E_HANDLE,
                         "unknown handle %#" PRIx64
                         ": it was freed, its connection ended, or it is not yours",
                         number);
    const struct buffer *buffer = (*out)->buffer;
    if (buffer && buffer_is_clients(buffer) && owner->is_remote)
        return error_set(err, UNIQD_E_HANDLE,
                         "handle %#" PRIx64 " is shared memory, which tcp:// cannot use", number);
    return UNIQD_OK;
}

uniqd_status handle_find(struct handle_owner *owner, uint64_t number, struct buffer **out,
                         uniqd_error *err) {
    struct handle *handle;
    TRY(find_own(owner, number, &handle, err));
    if (!handle->buffer)
        return error_set(err, UNIQD_E_STALE,
                         "handle %#" PRIx64
                         " is stale: its array was on GPU %u, which the administrator took back",
                         number, handle->lost_gpu);
    const struct member_view *view = view_of(handle->buffer);
    if (view && view->is_revoked) return view_explain_revocation(owner->user, err);
    *out = handle->buffer;
    return UNIQD_OK;
}

static void handle_free(struct handles *handles, struct handle *handle) {
    tdelete(handle, &handles->by_number, compare_handles);
    LIST_REMOVE(handle, link);
    charge_release(&handle->charge);
    if (handle->buffer) buffer_unref(handle->buffer);
    free(handle);
}

uniqd_status handle_release(struct handle_owner *owner, uint64_t number, uniqd_error *err) {
    struct handle *handle;
    TRY(find_own(owner, number, &handle, err));
    handle_free(owner->table, handle);
    return UNIQD_OK;
}

static void revoke_if_on(const void *node, VISIT visit, void *gpu) {
    struct handle *handle = *(struct handle *const *)node;
    if (!handle->buffer || handle->buffer->location != gpu) return;
    handle->lost_gpu = handle->buffer->location->backend->gpu;
    buffer_unref(handle->buffer);
    handle->buffer = NULL;
}

void handles_revoke(struct handles *handles, struct device *gpu) {
    twalk_r(handles->by_number, revoke_if_on, gpu);
}

void handles_release_all(struct handle_owner *owner) {
    for (struct handle *handle = LIST_FIRST(&owner->issued), *next; handle; handle = next) {
        next = LIST_NEXT(handle, link);
        handle_free(owner->table, handle);
    }
}
