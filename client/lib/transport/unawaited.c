#include "client/lib/transport/unawaited.h"

#include <stdlib.h>

#include "proto/util/error.h"

/* It is in the channel's unsent list, and then in its requests. */
struct unawaited {
    struct request request;
    struct channel *channel;
    uint64_t subject; /* the handle to release, or the id of the job to cancel */
};

static void enqueue(struct channel *channel, Uniqd__Request__KindCase kind, uint64_t subject);

static void take_late_reply(struct request *request, struct frame *frame) {
    struct unawaited *unawaited = CONTAINER_OF(request, struct unawaited, request);
    const Uniqd__Reply *reply = frame ? (const Uniqd__Reply *)frame->message : NULL;
    if (reply && reply->kind_case == UNIQD__REPLY__KIND_HANDLE)
        enqueue(unawaited->channel, UNIQD__REQUEST__KIND_RELEASE, reply->handle);
    free(unawaited);
}

/* With no memory it has the link dropped, which also cancels and releases. */
static struct request *new_request(struct channel *channel, Uniqd__Request__KindCase kind,
                                   uint64_t subject) {
    struct unawaited *unawaited = malloc(sizeof *unawaited);
    if (!unawaited) {
        channel_mark_broken(channel, &(uniqd_error){"no memory for a request"});
        return NULL;
    }
    *unawaited = (struct unawaited){
        {.patience.deadline = NO_DEADLINE, .on_end = take_late_reply, .kind = kind},
        channel,
        subject};
    return &unawaited->request;
}

static void enqueue(struct channel *channel, Uniqd__Request__KindCase kind, uint64_t subject) {
    struct request *request = new_request(channel, kind, subject);
    if (request) TAILQ_INSERT_TAIL(&channel->unsent, request, entry);
}

void unawaited_send(struct channel *channel) {
    for (struct request *request; (request = TAILQ_FIRST(&channel->unsent));) {
        struct outgoing outgoing = outgoing_of_kind(request->kind);
        /* The kinds share a union. */
        outgoing.message.release = CONTAINER_OF(request, struct unawaited, request)->subject;
        TAILQ_REMOVE(&channel->unsent, request, entry);
        if (channel_try_send(channel, request, &outgoing, NULL) == UNIQD_OK) continue;
        TAILQ_INSERT_HEAD(&channel->unsent, request, entry);
        return;
    }
}

void unawaited_release(struct channel *channel, uint64_t handle) {
    enqueue(channel, UNIQD__REQUEST__KIND_RELEASE, handle);
    unawaited_send(channel);
}

void unawaited_abandon(struct channel *channel, struct request *request, uniqd_status status) {
    struct request *heir = new_request(channel, request->kind, 0);
    if (heir) {
        heir->id = request->id;
        heir->in_flight = true;
        channel->in_flight++;
        TAILQ_INSERT_BEFORE(request, heir, entry);
    }
    if (request->kind == UNIQD__REQUEST__KIND_JOB)
        enqueue(channel, UNIQD__REQUEST__KIND_CANCEL, request->id);
    request->status = status;
    request->was_abandoned = true;
    channel_end_request(channel, request, NULL);
    unawaited_send(channel);
}

void unawaited_forget(struct channel *channel) {
    TAILQ_CONCAT(&channel->requests, &channel->unsent, entry);
    struct request *next;
    for (struct request *request = TAILQ_FIRST(&channel->requests); request; request = next) {
        next = TAILQ_NEXT(request, entry);
        if (request->on_end != take_late_reply) continue;
        TAILQ_REMOVE(&channel->requests, request, entry);
        channel->in_flight -= request->in_flight;
        free(CONTAINER_OF(request, struct unawaited, request));
    }
}
