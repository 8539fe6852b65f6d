#include "client/lib/transport/rpc.h"

#include "client/lib/transport/link_local.h"
#include "proto/model/children.h"
#include "proto/util/error.h"
#include "proto/wire/codec.h"

enum {
    MAX_ATTEMPTS = 3,
    /* How long a confirmation is cached, which saves a burst of calls most of their round trips. */
    CONFIRMED_US = 10000,
};

bool rpc_next_attempt(struct attempts *attempts, struct channel *channel, struct deadline deadline,
                      uniqd_error *err) {
    if (attempts->count && attempts->status != UNIQD_E_AGAIN) return false;
    if (attempts->count++ < MAX_ATTEMPTS) {
        attempts->status = channel_connect(channel, deadline, err);
    } else {
        channel_error(channel, "", "connections keep ending before the request is sent", err);
        attempts->status = UNIQD_E_UNAVAILABLE;
    }
    return attempts->status == UNIQD_OK;
}

struct blocking_request {
    struct channel_request request;
    Uniqd__Reply *reply;
    char **text;
};

static void keep_reply(struct channel_request *request, struct frame *reply) {
    if (!reply) return;
    struct blocking_request *rpc = CONTAINER_OF(request, struct blocking_request, request);
    if (rpc->text && !(*rpc->text = strndup((const char *)reply->payload, reply->payload_size)))
        request->status = error_set(&request->error, UNIQD_E_NOMEM, "no memory for the reply");
    rpc->reply = (Uniqd__Reply *)reply->message;
    reply->message = NULL;
}

uniqd_status rpc_attempt(struct channel *channel, struct outgoing outgoing,
                         struct deadline deadline, Uniqd__Reply **out, uniqd_error *err) {
    struct blocking_request rpc = {{deadline, .on_complete = keep_reply},
                                   .text = outgoing.reply_text};
    const uint64_t generation = channel->generation;
    TRY(channel_send(channel, &rpc.request, &outgoing, err));
    /* What an abandoned request allocates is released only when some later call reads its reply. */
    deadline.at = after_grace(deadline.at);
    uniqd_error why;
    const uniqd_status waited = channel_await(channel, &rpc.request, deadline, NO_DEADLINE, &why);
    if (rpc.request.in_flight) {
        rpc.request.error = why;
        channel_abandon(channel, &rpc.request, waited);
    } else if (waited != UNIQD_OK) {
        /* The reply came while should_stop() ran, which may not say so a second time. */
        if (rpc.reply && rpc.reply->kind_case == UNIQD__REPLY__KIND_HANDLE &&
            channel->generation == generation)
            channel_release_detached(channel, rpc.reply->handle);
        rpc.request.status = error_set(&rpc.request.error, waited, "%s", why.message);
    }
    const uniqd_status status = rpc.request.status;
    if (status != UNIQD_OK && err) *err = rpc.request.error;
    if (status == UNIQD_OK && out) *out = rpc.reply;
    else reply_free(rpc.reply);
    return status;
}

uniqd_status rpc_call(struct channel *channel, struct outgoing outgoing, struct deadline deadline,
                      Uniqd__Reply **out, uniqd_error *err) {
    /* These take the daemon no time, so they are overdue as soon as they are sent. */
    const Uniqd__Request__KindCase kind = outgoing.message.kind_case;
    const bool is_instant = kind == UNIQD__REQUEST__KIND_HELLO ||
                            kind == UNIQD__REQUEST__KIND_REPORT ||
                            kind == UNIQD__REQUEST__KIND_METRICS;
    struct attempts attempts = {0};
    while (rpc_next_attempt(&attempts, channel, deadline, err))
        attempts.status =
            rpc_attempt(channel, outgoing, is_instant ? deadline_overdue() : deadline, out, err);
    return attempts.status;
}

uniqd_status rpc_confirm_alive(struct channel *channel, struct deadline deadline,
                               uniqd_error *err) {
    if (!channel->is_unresponsive && now_us() - channel->confirmed_at < CONFIRMED_US)
        return UNIQD_OK;
    TRY(rpc_attempt(channel, outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO), deadline, NULL, err));
    channel->confirmed_at = now_us();
    return UNIQD_OK;
}

/* Jobs with children */

/* Leaves in *last those that fit beside the job, and the number of the list that has the rest. */
static uniqd_status send_children_ahead(struct channel *channel, const uniqd_job *job,
                                        struct deadline deadline, Uniqd__Children *last,
                                        struct allocations **parts, uniqd_error *err) {
    struct job_message parents;
    const uniqd_status encoded = job_encode(job, &parents, err);
    *parts = parents.parts;
    TRY(encoded);
    const size_t job_bytes = uniqd__job__get_packed_size(&parents.job);
    const uint64_t generation = channel->generation;
    const uint32_t count = job_children_before(job, ROLE_COUNT);
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_CHILDREN);
    outgoing.message.children = last;
    for (uint32_t sent = 0;; sent += (uint32_t)last->n_arrays) {
        const uint64_t list = last->list;
        allocations_free(*parts);
        *parts = NULL;
        const uniqd_status status = children_encode(job, sent, last, parts, err);
        last->list = list;
        if (status != UNIQD_OK || sent == count) return status;
        if (sent + last->n_arrays == count &&
            job_bytes + uniqd__children__get_packed_size(last) <= FRAME_MAX_CONTENT)
            return UNIQD_OK;
        if (!list) last->list = ++channel->last_id;
        const uniqd_status answer = rpc_attempt(channel, outgoing, deadline, NULL, err);
        if (channel->generation != generation) return UNIQD_E_AGAIN;
        TRY(answer);
    }
}

uniqd_status rpc_send_job(struct channel *channel, struct channel_request *request,
                          struct outgoing *outgoing, uniqd_error *err) {
    if (!job_children_before(outgoing->job, ROLE_COUNT))
        return channel_send(channel, request, outgoing, err);
    Uniqd__Children last = UNIQD__CHILDREN__INIT;
    struct allocations *parts = NULL;
    uniqd_status status =
        send_children_ahead(channel, outgoing->job, request->deadline, &last, &parts, err);
    outgoing->children = &last;
    if (status == UNIQD_OK) status = channel_send(channel, request, outgoing, err);
    outgoing->children = NULL;
    allocations_free(parts);
    if (status != UNIQD_OK && last.list)
        rpc_attempt(channel, outgoing_with_id(UNIQD__REQUEST__KIND_CANCEL, last.list),
                    (struct deadline){now_us(), .is_optional = true}, NULL, NULL);
    return status;
}

/* Remote handles */

/* nng cannot pass a descriptor, so on ipc:// it goes over the daemon's local socket. */
static uniqd_status attempt_on_side_link(struct channel *channel, struct outgoing outgoing,
                                         Uniqd__Reply **out, uniqd_error *err) {
    const uint64_t generation = channel->generation;
    channel_poll(channel); /* or the side link might reach this daemon's successor */
    if (!channel->is_connected || channel->generation != generation) return UNIQD_E_AGAIN;
    const char *path = channel->handshake->hello->local_socket;
    uniqd_error why;
    uniqd_status status = UNIQD_OK;
    if (!channel->side_link) status = link_open_local(path, &channel->side_link, &why);
    if (status != UNIQD_OK)
        return error_set(err, status == UNIQD_E_AGAIN ? UNIQD_E_UNAVAILABLE : status,
                         "sharing memory needs the socket %s: %s", path, why.message);
    outgoing.message.id = ++channel->last_id;
    status = link_exchange(channel->side_link, &outgoing, out, &why);
    if (status == UNIQD_OK) return status;
    if (status != UNIQD_E_LOST) return error_set(err, status, "%s", why.message);
    channel_break(channel, &why);
    return UNIQD_E_AGAIN;
}

uniqd_status remote_open(struct channel *channel, struct outgoing outgoing,
                         struct deadline deadline, struct remote_handle *out, uniqd_error *err) {
    const uint64_t generation = channel->generation;
    Uniqd__Reply *reply;
    if (outgoing.descriptor >= 0 && channel->transport == TRANSPORT_IPC)
        TRY(attempt_on_side_link(channel, outgoing, &reply, err));
    else TRY(rpc_attempt(channel, outgoing, deadline, &reply, err));
    *out = (struct remote_handle){reply->handle, generation}; /* or a put's id, in that union */
    reply_free(reply);
    return UNIQD_OK;
}

uniqd_status remote_alloc(struct channel *channel, uint64_t bytes, uniqd_place on, uint64_t spare,
                          struct deadline deadline, struct remote_handle *out, uniqd_error *err) {
    Uniqd__Allocate allocate = UNIQD__ALLOCATE__INIT;
    allocate.bytes = bytes;
    allocate.on = (Uniqd__Place)on;
    allocate.spare = spare;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_ALLOCATE);
    outgoing.message.allocate = &allocate;
    return remote_open(channel, outgoing, deadline, out, err);
}

uniqd_status remote_open_named(struct channel *channel, uniqd_array *array,
                               struct deadline deadline, struct remote_handle *out,
                               uniqd_error *err) {
    *out = (struct remote_handle){0};
    if (!array->named) return UNIQD_OK;
    Uniqd__Reference reference;
    reference_encode(array->named, &reference);
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_OPEN);
    outgoing.message.open = &reference;
    TRY(remote_open(channel, outgoing, deadline, out, err));
    array->named = NULL;
    array->handle = out->id;
    return UNIQD_OK;
}

void remote_release(struct channel *channel, struct remote_handle remote,
                    struct deadline deadline) {
    if (!remote_is_live(channel, remote)) return;
    struct outgoing outgoing = outgoing_with_id(UNIQD__REQUEST__KIND_RELEASE, remote.id);
    struct channel_request request = {.deadline = {deadline.at, .is_optional = true}};
    /* The daemon refuses it only if the handle is gone anyway. */
    if (channel_send(channel, &request, &outgoing, NULL) == UNIQD_OK)
        channel_join(channel, &request);
    else if (remote_is_live(channel, remote)) channel_release_detached(channel, remote.id);
}
