#include "client/lib/transport/link.h"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "kernels/cpu/spin.h"
#include "proto/model/names.h"
#include "proto/net/hosts.h"
#include "proto/util/error.h"

enum {
    MAX_SPIN_US = 1200, /* what a GPU takes to read and write a gibibyte */
    MAX_LONG_WAITS = 2,
    YIELD_AFTER_US = 50, /* in case the daemon is waiting for this core */
    PREEMPTED_US = 250,  /* far more than one poll takes */
    BACKOFF_US = 10000,
    POLLS_PER_CLOCK_READ = 8,
};

enum link_transport transport_of(const char *address) {
    static const char *const schemes[] = {
        [TRANSPORT_LOCAL] = LOCAL_SCHEME, [TRANSPORT_IPC] = "ipc://", [TRANSPORT_TCP] = TCP_SCHEME};
    for (enum link_transport transport = TRANSPORT_LOCAL; transport < COUNT_OF(schemes);
         transport++)
        if (after_prefix(address, schemes[transport])) return transport;
    return after_prefix(address, TLS_SCHEME) ? TRANSPORT_TCP : TRANSPORT_NONE;
}

void link_close(struct link *link) {
    if (link) link->ops->close(link);
}

/* Sending */

struct outgoing outgoing_of_kind(Uniqd__Request__KindCase kind) {
    static Uniqd__Empty empty = UNIQD__EMPTY__INIT;
    struct outgoing outgoing = {.message = UNIQD__REQUEST__INIT, .descriptor = -1};
    outgoing.message.kind_case = kind;
    outgoing.message.hello = &empty; /* the kinds share a union */
    return outgoing;
}

struct outgoing outgoing_with_id(Uniqd__Request__KindCase kind, uint64_t id) {
    struct outgoing outgoing = outgoing_of_kind(kind);
    outgoing.message.release = id;
    return outgoing;
}

static uniqd_status write_request(const Uniqd__Request *message, struct iovec *head,
                                  uniqd_error *err) {
    /* Measuring costs as much as packing, and a bare hello cannot be long. */
    const bool is_short = message->kind_case == UNIQD__REQUEST__KIND_HELLO && !message->token;
    const size_t size = is_short ? 0 : frame_head_size(&message->base);
    if (size > FRAME_MAX_HEAD)
        return error_set(err, UNIQD_E_LIMIT, "the request takes %zu bytes; the limit is %d", size,
                         FRAME_MAX_HEAD);
    head->iov_len = frame_write_head(&message->base, head->iov_base);
    return UNIQD_OK;
}

static uniqd_status write_message(const struct outgoing *outgoing, struct iovec *head,
                                  uniqd_error *err) {
    if (!outgoing->job) return write_request(&outgoing->message, head, err);
    struct job_message job;
    Uniqd__Request message = outgoing->message;
    message.job = &job.job;
    uniqd_status status = job_encode(outgoing->job, &job, err);
    job.job.children = outgoing->children;
    if (status == UNIQD_OK) status = write_request(&message, head, err);
    allocations_free(job.parts);
    return status;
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

/* Receiving */

static uniqd_status try_receive(struct link *link, struct frame *out, uniqd_error *err) {
    struct iovec bytes;
    TRY(link->ops->receive(link, &bytes, err));
    if (frame_is_plain(bytes.iov_base, bytes.iov_len))
        return plain_result_read(bytes.iov_base, bytes.iov_len, &link->plain_result, out, err);
    return frame_read(&uniqd__reply__descriptor, NULL, bytes.iov_base, bytes.iov_len, out, err);
}

void link_free_frame(const struct link *link, const struct frame *frame) {
    if (frame->message != &link->plain_result.reply.base)
        reply_free((Uniqd__Reply *)frame->message);
}

/* The pauses leave the core to its SMT sibling, which may be the daemon's loop. */
static bool poll_briefly(struct link *link) {
    for (int polls = 0; polls < POLLS_PER_CLOCK_READ; polls++) {
        if (!link->ops->poll || link->ops->poll(link)) return true;
        spin_pause();
    }
    return false;
}

static uniqd_status receive_spinning(struct link *link, struct spin_state *spin, uint64_t start,
                                     uint64_t until, struct frame *out, uniqd_error *err) {
    for (uint64_t before = start;;) {
        const uniqd_status status =
            poll_briefly(link) ? try_receive(link, out, err) : UNIQD_E_AGAIN;
        if (status != UNIQD_E_AGAIN) return status;
        if (before > start + YIELD_AFTER_US) sched_yield();
        const uint64_t now = now_us();
        if (now - before > PREEMPTED_US) spin->backoff_until = now + BACKOFF_US;
        if (now >= until || now < spin->backoff_until) return status;
        before = now;
    }
}

static void sleep_until_readable(struct link *link, int wake_fd, uint64_t until) {
    if (!link_stop_polling(link)) return;
    struct pollfd fds[] = {{.fd = link->fd, .events = POLLIN}, {.fd = wake_fd, .events = POLLIN}};
    const struct timespec left = timespec_of(us_until(until));
    ppoll(fds, COUNT_OF(fds), until == NO_DEADLINE ? NULL : &left, NULL);
    if (fds[1].revents) eventfd_read(wake_fd, &(eventfd_t){0});
}

uniqd_status link_receive(struct link *link, struct spin_state *spin, int wake_fd, uint64_t until,
                          struct frame *out, uniqd_error *err) {
    const uint64_t start = now_us();
    if (start >= until) return try_receive(link, out, err);
    uniqd_status status = UNIQD_E_AGAIN;
    if (spin->has_spare_cores && spin->long_waits < MAX_LONG_WAITS && start >= spin->backoff_until)
        status = receive_spinning(link, spin, start, MIN(start + MAX_SPIN_US, until), out, err);
    const bool sleeps = status == UNIQD_E_AGAIN;
    if (sleeps) {
        sleep_until_readable(link, wake_fd, until);
        status = try_receive(link, out, err);
    }
    /* A wait spent asleep also shows whether a spin would have paid. */
    if (sleeps && now_us() - start > MAX_SPIN_US)
        spin->long_waits = MIN(spin->long_waits + 1, MAX_LONG_WAITS);
    else if (status == UNIQD_OK) spin->long_waits = 0;
    return status;
}

uniqd_status link_exchange(struct link *link, const struct outgoing *outgoing, Uniqd__Reply **out,
                           uniqd_error *err) {
    const uint64_t until = deadline_after(ANSWER_TIMEOUT_US);
    TRY(link_send(link, outgoing, err));
    struct spin_state no_spin = {0};
    struct frame frame;
    uniqd_status status;
    while ((status = link_receive(link, &no_spin, -1, until, &frame, err)) == UNIQD_E_AGAIN)
        if (now_us() >= until)
            return error_set(err, UNIQD_E_LOST, "no answer within %d s", ANSWER_TIMEOUT_S);
    if (status != UNIQD_OK) return status;
    Uniqd__Reply *reply = (Uniqd__Reply *)frame.message;
    status = reply_status(reply, outgoing->message.kind_case, err);
    if (status == UNIQD_OK) *out = reply;
    else link_free_frame(link, &frame);
    return status;
}

static bool is_reply_to(const Uniqd__Reply *reply, Uniqd__Request__KindCase asked) {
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
    if (status_has_result(status) && !is_reply_to(reply, asked))
        return error_set(err, UNIQD_E_PROTOCOL, "the daemon's reply lacks its answer");
    if (status != UNIQD_OK) error_format(err, "%s", reply->message);
    return status;
}

void reply_free(Uniqd__Reply *reply) { uniqd__reply__free_unpacked(reply, NULL); }
