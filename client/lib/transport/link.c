#include "client/lib/transport/link.h"

#include <poll.h>
#include <string.h>

#include "proto/model/names.h"
#include "proto/net/hosts.h"
#include "proto/util/error.h"

struct outgoing outgoing_of_kind(Uniqd__Request__KindCase kind) {
    static Uniqd__Empty empty = UNIQD__EMPTY__INIT;
    struct outgoing outgoing = {.message = UNIQD__REQUEST__INIT, .descriptor = -1};
    outgoing.message.kind_case = kind;
    outgoing.message.hello = &empty; /* the kinds share a union */
    return outgoing;
}

enum transport transport_of(const char *address) {
    static const char *const schemes[] = {
        [TRANSPORT_LOCAL] = LOCAL_SCHEME, [TRANSPORT_IPC] = "ipc://", [TRANSPORT_TCP] = TCP_SCHEME};
    for (enum transport transport = TRANSPORT_LOCAL; transport < COUNT_OF(schemes); transport++)
        if (after_prefix(address, schemes[transport])) return transport;
    return after_prefix(address, TLS_SCHEME) ? TRANSPORT_TCP : TRANSPORT_NONE;
}

void link_close(struct link *link) {
    if (link) link->ops->close(link);
}

static uniqd_status write_message(const struct outgoing *outgoing, struct iovec *head,
                                  uniqd_error *err) {
    Uniqd__Request message = outgoing->message;
    struct job_message job;
    if (outgoing->job) {
        job_encode(outgoing->job, &job);
        message.job = &job.job;
    }
    const size_t size = frame_head_size(&message.base);
    if (size > FRAME_MAX_HEAD)
        return error_set(err, UNIQD_E_LIMIT, "the request takes %zu bytes; the limit is %d", size,
                         FRAME_MAX_HEAD);
    head->iov_len = frame_write_head(&message.base, head->iov_base);
    return UNIQD_OK;
}

uniqd_status link_send(struct link *link, const struct outgoing *outgoing, uniqd_error *err) {
    uint8_t head[FRAME_MAX_HEAD];
    struct iovec parts[1 + ROLE_COUNT];
    parts[0] = (struct iovec){head, 0};
    if (outgoing->job && link->takes_plain_jobs)
        parts[0].iov_len = plain_job_write(outgoing->job, outgoing->message.id, head);
    if (!parts[0].iov_len) TRY(write_message(outgoing, &parts[0], err));
    for (size_t i = 0; i < outgoing->payload_parts; i++) parts[1 + i] = outgoing->payload[i];
    return link->ops->send(link, parts, 1 + outgoing->payload_parts, outgoing->descriptor, err);
}

uniqd_status link_receive(struct link *link, struct frame *out, uniqd_error *err) {
    struct iovec bytes;
    TRY(link->ops->receive(link, &bytes, err));
    if (frame_is_plain(bytes.iov_base, bytes.iov_len))
        return plain_result_read(bytes.iov_base, bytes.iov_len, &link->plain_result, out, err);
    return frame_read(&uniqd__reply__descriptor, NULL, bytes.iov_base, bytes.iov_len, out, err);
}

void link_let_go(const struct link *link, const struct frame *frame) {
    if (frame->message != &link->plain_result.reply.base)
        reply_free((Uniqd__Reply *)frame->message);
}

bool link_sleep(struct link *link, int other, uint64_t deadline) {
    if (!link_rest(link)) return false;
    struct pollfd watched[] = {{.fd = link->fd, .events = POLLIN}, {.fd = other, .events = POLLIN}};
    const struct timespec left = timespec_of(deadline - MIN(now_us(), deadline));
    ppoll(watched, COUNT_OF(watched), deadline == NO_DEADLINE ? NULL : &left, NULL);
    return watched[1].revents != 0;
}

uniqd_status link_exchange(struct link *link, const struct outgoing *outgoing, Uniqd__Reply **out,
                           uniqd_error *err) {
    const uint64_t deadline = deadline_after(ANSWER_TIMEOUT_US);
    TRY(link_send(link, outgoing, err));
    struct frame frame;
    uniqd_status status;
    while ((status = link_receive(link, &frame, err)) == UNIQD_E_AGAIN) {
        if (now_us() >= deadline)
            return error_set(err, UNIQD_E_LOST, "no answer within %d s", ANSWER_TIMEOUT_S);
        link_sleep(link, -1, deadline);
    }
    if (status != UNIQD_OK) return status;
    Uniqd__Reply *reply = (Uniqd__Reply *)frame.message;
    status = reply_status(reply, outgoing->message.kind_case, err);
    if (status == UNIQD_OK) *out = reply;
    else link_let_go(link, &frame);
    return status;
}

static bool is_answer_to(const Uniqd__Reply *reply, Uniqd__Request__KindCase asked) {
    switch (asked) {
    case UNIQD__REQUEST__KIND_HELLO: return reply->kind_case == UNIQD__REPLY__KIND_HELLO;
    case UNIQD__REQUEST__KIND_REPORT: return reply->kind_case == UNIQD__REPLY__KIND_REPORT;
    case UNIQD__REQUEST__KIND_JOB: return reply->kind_case == UNIQD__REPLY__KIND_RESULT;
    case UNIQD__REQUEST__KIND_PUT: return reply->kind_case == UNIQD__REPLY__KIND_PUT && reply->put;
    case UNIQD__REQUEST__KIND_LOOKUP: return reply->kind_case == UNIQD__REPLY__KIND_CONTENTS;
    case UNIQD__REQUEST__KIND_LIST: return reply->kind_case == UNIQD__REPLY__KIND_LISTING;
    case UNIQD__REQUEST__KIND_LIST_JOBS: return reply->kind_case == UNIQD__REPLY__KIND_JOBS;
    case UNIQD__REQUEST__KIND_IMPORT_MEMORY:
    case UNIQD__REQUEST__KIND_OPEN:
    case UNIQD__REQUEST__KIND_SHARE:
    case UNIQD__REQUEST__KIND_ALLOCATE: return reply->kind_case == UNIQD__REPLY__KIND_HANDLE;
    default: return reply->kind_case != UNIQD__REPLY__KIND_RESULT;
    }
}

uniqd_status reply_status(const Uniqd__Reply *reply, Uniqd__Request__KindCase asked,
                          uniqd_error *err) {
    const uniqd_status status = (uniqd_status)reply->status;
    if (!status_name(status) || status == UNIQD_E_AGAIN)
        return error_set(err, UNIQD_E_PROTOCOL, "the daemon gave the unexpected status %d: %s",
                         status, reply->message);
    if (status_has_result(status) && !is_answer_to(reply, asked))
        return error_set(err, UNIQD_E_PROTOCOL, "the daemon's reply lacks its answer");
    if (status != UNIQD_OK) error_format(err, "%s", reply->message);
    return status;
}

void reply_free(Uniqd__Reply *reply) { uniqd__reply__free_unpacked(reply, NULL); }
