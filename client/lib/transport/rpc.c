#include "client/lib/transport/rpc.h"

#include "client/lib/transport/unawaited.h"
#include "proto/util/error.h"
#include "proto/wire/codec.h"

enum {
    MAX_ATTEMPTS = 3,
    /* How long one sign of life stands for, which spares a series of calls most round trips. */
    CONFIRMED_US = 10000,
};

uniqd_status with_connection(struct channel *channel, struct patience patience,
                             uniqd_status (*attempt)(void *context, uniqd_error *err),
                             void *context, uniqd_error *err) {
    for (int attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
        TRY(channel_connect(channel, patience, err));
        const uniqd_status status = attempt(context, err);
        if (status != UNIQD_E_AGAIN) return status;
    }
    channel_blame(channel, "", "connections keep ending before the request is sent", err);
    return UNIQD_E_UNAVAILABLE;
}

struct question {
    struct request request;
    Uniqd__Reply *reply;
};

static void keep_reply(struct request *request, struct frame *reply) {
    if (!reply) return;
    CONTAINER_OF(request, struct question, request)->reply = (Uniqd__Reply *)reply->message;
    reply->message = NULL;
}

uniqd_status ask_here(struct channel *channel, struct outgoing outgoing, struct patience patience,
                      Uniqd__Reply **out, uniqd_error *err) {
    struct question question = {.request = {.patience = patience, .on_end = keep_reply}};
    const uint64_t generation = channel->generation;
    TRY(channel_send(channel, &question.request, &outgoing, err));
    /* What an abandoned request allocates is released only when some later call reads its reply. */
    patience.deadline = after_grace(patience.deadline);
    uniqd_error why;
    const uniqd_status waited = channel_await_within(channel, &question.request, patience, &why);
    if (question.request.in_flight) {
        question.request.error = why;
        unawaited_abandon(channel, &question.request, waited);
    } else if (waited != UNIQD_OK) {
        /* The reply came while should_stop() ran, which may not say so a second time. */
        if (question.reply && question.reply->kind_case == UNIQD__REPLY__KIND_HANDLE &&
            channel->generation == generation)
            unawaited_release(channel, question.reply->handle);
        question.request.status = error_set(&question.request.error, waited, "%s", why.message);
    }
    const uniqd_status status = question.request.status;
    if (status != UNIQD_OK && err) *err = question.request.error;
    if (status == UNIQD_OK && out) *out = question.reply;
    else reply_free(question.reply);
    return status;
}

uniqd_status ask_for_sign_of_life(struct channel *channel, struct patience patience,
                                  uniqd_error *err) {
    if (!channel->is_silent && now_us() - channel->confirmed_at < CONFIRMED_US) return UNIQD_OK;
    TRY(ask_here(channel, outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO), patience, NULL, err));
    channel->confirmed_at = now_us();
    return UNIQD_OK;
}

struct asking {
    struct channel *channel;
    struct outgoing outgoing;
    struct patience patience;
    Uniqd__Reply **out;
};

static uniqd_status attempt_to_ask(void *context, uniqd_error *err) {
    const struct asking *asking = context;
    return ask_here(asking->channel, asking->outgoing, asking->patience, asking->out, err);
}

uniqd_status ask(struct channel *channel, struct outgoing outgoing, struct patience patience,
                 Uniqd__Reply **out, uniqd_error *err) {
    struct asking asking = {channel, outgoing, patience, out};
    return with_connection(channel, patience, attempt_to_ask, &asking, err);
}

/* nng cannot pass a descriptor, so on ipc:// it goes over the daemon's local socket. */
static uniqd_status ask_on_side_link(struct channel *channel, struct outgoing outgoing,
                                     Uniqd__Reply **out, uniqd_error *err) {
    const uint64_t generation = channel->generation;
    channel_catch_up(channel); /* or the side link might reach this daemon's successor */
    if (!channel->is_greeted || channel->generation != generation) return UNIQD_E_AGAIN;
    const char *path = channel->greeting->hello->local_socket;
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

static uniqd_status ask_for_lease(struct channel *channel, struct outgoing outgoing,
                                  struct patience patience, struct lease *out, uniqd_error *err) {
    const uint64_t generation = channel->generation;
    Uniqd__Reply *reply;
    if (outgoing.descriptor >= 0 && channel->transport == TRANSPORT_IPC)
        TRY(ask_on_side_link(channel, outgoing, &reply, err));
    else TRY(ask_here(channel, outgoing, patience, &reply, err));
    *out = (struct lease){reply->handle, generation};
    reply_free(reply);
    return UNIQD_OK;
}

uniqd_status lease_resident(struct channel *channel, struct resident_wish wish,
                            struct patience patience, struct lease *out, uniqd_error *err) {
    Uniqd__Allocate allocate = UNIQD__ALLOCATE__INIT;
    allocate.bytes = wish.bytes;
    allocate.on = (Uniqd__Place)wish.on;
    allocate.spare = wish.spare;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_ALLOCATE);
    outgoing.message.allocate = &allocate;
    return ask_for_lease(channel, outgoing, patience, out, err);
}

uniqd_status lease_shared(struct channel *channel, int memfd, struct patience patience,
                          struct lease *out, uniqd_error *err) {
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_SHARE);
    outgoing.descriptor = memfd;
    return ask_for_lease(channel, outgoing, patience, out, err);
}

uniqd_status lease_imported(struct channel *channel, const struct exported_memory *memory,
                            struct patience patience, struct lease *out, uniqd_error *err) {
    Uniqd__DeviceMemory message = UNIQD__DEVICE_MEMORY__INIT;
    message.gpu_uuid = (ProtobufCBinaryData){sizeof memory->card, (uint8_t *)memory->card};
    message.ipc_handle = (ProtobufCBinaryData){sizeof memory->handle, (uint8_t *)memory->handle};
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_IMPORT_MEMORY);
    outgoing.message.import_memory = &message;
    return ask_for_lease(channel, outgoing, patience, out, err);
}

uniqd_status lease_named(struct channel *channel, uniqd_array *array, struct patience patience,
                         struct lease *out, uniqd_error *err) {
    *out = (struct lease){0};
    if (!array->named) return UNIQD_OK;
    Uniqd__Reference reference;
    reference_encode(array->named, &reference);
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_OPEN);
    outgoing.message.open = &reference;
    TRY(ask_for_lease(channel, outgoing, patience, out, err));
    array->named = NULL;
    array->handle = out->handle;
    return UNIQD_OK;
}

struct outgoing outgoing_release(uint64_t handle) {
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_RELEASE);
    outgoing.message.release = handle;
    return outgoing;
}

void lease_end(struct channel *channel, struct lease lease, struct patience patience) {
    if (!lease_is_live(channel, lease)) return;
    struct outgoing outgoing = outgoing_release(lease.handle);
    struct request request = {.patience = as_optional(without_expiry(patience))};
    /* The daemon refuses it only if the handle is gone anyway. */
    if (channel_send(channel, &request, &outgoing, NULL) == UNIQD_OK)
        channel_await_end(channel, &request);
    else if (lease_is_live(channel, lease)) unawaited_release(channel, lease.handle);
}
