#include "client/lib/transport/channel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "proto/net/tls.h"
#include "proto/util/error.h"
#include "proto/wire/ring.h"

enum {
    /* How long optional requests wait for a probe's reply. A false alarm costs only time. */
    UNRESPONSIVE_US = 1000000,
    /* With no deadline: the time between probes, and their limit (as systemd's watchdog). */
    PROBE_INTERVAL_US = 2000000,
    MAX_UNRESPONSIVE_S = 30,
};

/* Errors */

void channel_error(const struct channel *channel, const char *prefix, const char *why,
                   uniqd_error *err) {
    const char *address = channel->address;
    error_format(err, "%suniqd at %.120s: %s; %s", prefix, address, why,
                 search_remedy(&channel->search, address));
}

uniqd_status channel_unresponsive_error(const struct channel *channel, uniqd_error *err) {
    channel_error(channel, "", "it has stopped answering", err);
    return UNIQD_E_LOST;
}

void channel_note_failure(struct channel *channel, uniqd_status status, const uniqd_error *why) {
    const bool is_down = status == UNIQD_E_LOST || status == UNIQD_E_UNAVAILABLE;
    channel->connect_status = is_down ? UNIQD_E_UNAVAILABLE : status;
    uniqd_error cause = *why;
    if (status == UNIQD_E_LOST && channel->transport == TRANSPORT_LOCAL)
        error_format(&cause, "%s: it is stopping, failed to start, or takes no more connections",
                     why->message);
    if (is_down || status == UNIQD_E_AGAIN)
        channel_error(channel, "", cause.message, &channel->why_unconnected);
    else
        error_format(&channel->why_unconnected, "uniqd at %.120s: %s", channel->address,
                     cause.message);
}

/* Each daemon has its own named arrays, and the usual mistake is to ask the wrong one. */
static void add_address_to_error(const struct channel *channel, struct channel_request *request) {
    const uniqd_status status = request->status;
    const bool is_about_names =
        status == UNIQD_E_NOT_FOUND || status == UNIQD_E_CHANGED || status == UNIQD_E_DAMAGED ||
        (request->kind >= UNIQD__REQUEST__KIND_PUT && request->kind <= UNIQD__REQUEST__KIND_REMOVE);
    if (status == UNIQD_OK || !is_about_names) return;
    const uniqd_error cause = request->error;
    const bool lacks_name =
        status == UNIQD_E_NOT_FOUND && request->kind != UNIQD__REQUEST__KIND_CANCEL_JOB;
    const char *other = lacks_name ? search_shadowed(&channel->search, channel->address) : NULL;
    if (other)
        error_format(&request->error,
                     "%s (uniqd at %s); for the system daemon's arrays, set UNIQD_ADDRESS=%s",
                     cause.message, channel->address, other);
    else error_format(&request->error, "%s (uniqd at %s)", cause.message, channel->address);
}

/* Sending and completing */

unsigned channel_window(const struct channel *channel, Uniqd__Request__KindCase kind) {
    const bool exempt = kind == UNIQD__REQUEST__KIND_HELLO || kind == UNIQD__REQUEST__KIND_REPORT ||
                        kind == UNIQD__REQUEST__KIND_CANCEL;
    return exempt ? UINT_MAX : channel->handshake->hello->max_in_flight;
}

uniqd_status channel_transmit(struct channel *channel, struct channel_request *request,
                              struct outgoing *outgoing, uniqd_error *err) {
    request->id = outgoing->message.id = ++channel->last_id;
    request->kind = outgoing->message.kind_case;
    outgoing->message.token = channel->token;
    TRY(link_send(channel->link, outgoing, err));
    request->in_flight = true;
    channel->in_flight++;
    return UNIQD_OK;
}

uniqd_status channel_try_send(struct channel *channel, struct channel_request *request,
                              struct outgoing *outgoing, uniqd_error *err) {
    if (channel->in_flight >= channel_window(channel, outgoing->message.kind_case))
        return UNIQD_E_AGAIN;
    TRY(channel_transmit(channel, request, outgoing, err));
    TAILQ_INSERT_TAIL(&channel->requests, request, entry);
    return UNIQD_OK;
}

static void complete(struct channel *channel, struct channel_request *request,
                     struct frame *reply) {
    TAILQ_REMOVE(&channel->requests, request, entry);
    request->in_flight = false;
    channel->in_flight--;
    if (request->on_complete)
        request->on_complete(request, status_has_result(request->status) ? reply : NULL);
}

void channel_interrupt_reader(struct channel *channel) {
    if (channel->reader) eventfd_write(channel->wake_fd, 1);
}

void channel_mark_broken(struct channel *channel, const uniqd_error *why) {
    if (!channel->is_broken) channel->why_broken = *why;
    channel->is_broken = true;
    channel_interrupt_reader(channel);
}

/* Detached requests, which no thread waits for: abandoned ones, and their cancels and releases */

struct detached_request {
    struct channel_request request;
    struct channel *channel;
    uint64_t target; /* the handle to release, or the id of the job to cancel */
};

static void enqueue(struct channel *channel, Uniqd__Request__KindCase kind, uint64_t target);

static void on_detached_reply(struct channel_request *request, struct frame *frame) {
    struct detached_request *detached = CONTAINER_OF(request, struct detached_request, request);
    const Uniqd__Reply *reply = frame ? (const Uniqd__Reply *)frame->message : NULL;
    if (reply && reply->kind_case == UNIQD__REPLY__KIND_HANDLE)
        enqueue(detached->channel, UNIQD__REQUEST__KIND_RELEASE, reply->handle);
    free(detached);
}

/* Out of memory, it has the link dropped, which also cancels and releases. */
static struct channel_request *new_detached(struct channel *channel, Uniqd__Request__KindCase kind,
                                            uint64_t target) {
    struct detached_request *detached = malloc(sizeof *detached);
    if (!detached) {
        channel_mark_broken(channel, &(uniqd_error){"no memory for a request"});
        return NULL;
    }
    *detached = (struct detached_request){
        {.deadline.at = NO_DEADLINE, .on_complete = on_detached_reply, .kind = kind},
        channel,
        target};
    return &detached->request;
}

static void enqueue(struct channel *channel, Uniqd__Request__KindCase kind, uint64_t target) {
    struct channel_request *request = new_detached(channel, kind, target);
    if (request) TAILQ_INSERT_TAIL(&channel->backlog, request, entry);
}

static void flush_backlog(struct channel *channel) {
    for (struct channel_request *request; (request = TAILQ_FIRST(&channel->backlog));) {
        struct outgoing outgoing = outgoing_with_id(
            request->kind, CONTAINER_OF(request, struct detached_request, request)->target);
        TAILQ_REMOVE(&channel->backlog, request, entry);
        if (channel_try_send(channel, request, &outgoing, NULL) == UNIQD_OK) continue;
        TAILQ_INSERT_HEAD(&channel->backlog, request, entry);
        return;
    }
}

void channel_release_detached(struct channel *channel, uint64_t handle) {
    enqueue(channel, UNIQD__REQUEST__KIND_RELEASE, handle);
    flush_backlog(channel);
}

void channel_abandon(struct channel *channel, struct channel_request *request,
                     uniqd_status status) {
    struct channel_request *placeholder = new_detached(channel, request->kind, 0);
    if (placeholder) {
        placeholder->id = request->id;
        placeholder->in_flight = true;
        channel->in_flight++;
        TAILQ_INSERT_BEFORE(request, placeholder, entry);
    }
    if (request->kind == UNIQD__REQUEST__KIND_JOB)
        enqueue(channel, UNIQD__REQUEST__KIND_CANCEL, request->id);
    request->status = status;
    request->was_abandoned = true;
    complete(channel, request, NULL);
    flush_backlog(channel);
}

static void free_detached(struct channel *channel) {
    TAILQ_CONCAT(&channel->requests, &channel->backlog, entry);
    for (struct channel_request *next, *each = TAILQ_FIRST(&channel->requests); each; each = next) {
        next = TAILQ_NEXT(each, entry);
        if (each->on_complete != on_detached_reply) continue;
        TAILQ_REMOVE(&channel->requests, each, entry);
        channel->in_flight -= each->in_flight;
        free(CONTAINER_OF(each, struct detached_request, request));
    }
}

/* Liveness probes, which tell a slow job from a hung daemon */

static void schedule_check(struct channel *channel, uint64_t at) {
    channel->check_at = at;
    event_fd_set_timer(&channel->events, at);
}

void channel_enlist(struct channel *channel, struct channel_request *request) {
    TAILQ_INSERT_TAIL(&channel->requests, request, entry);
    request->overdue_at =
        after_grace(request->deadline.is_optional ? now_us() : request->deadline.at);
    const uint64_t probe_at =
        channel->check_at == NO_DEADLINE ? deadline_after(PROBE_INTERVAL_US) : NO_DEADLINE;
    if (MIN(request->overdue_at, probe_at) >= channel->check_at) return;
    schedule_check(channel, MIN(request->overdue_at, probe_at));
    channel_interrupt_reader(channel);
}

/* The link stays, and with it the resident arrays and the jobs that have no fallback. */
static void abandon_optional_requests(struct channel *channel) {
    channel->is_unresponsive = true;
    for (struct channel_request *next, *each = TAILQ_FIRST(&channel->requests); each; each = next) {
        next = TAILQ_NEXT(each, entry);
        if (each->in_flight && each->deadline.is_optional)
            channel_abandon(channel, each, channel_unresponsive_error(channel, &each->error));
    }
}

static uniqd_status check_liveness(struct channel *channel, uniqd_error *err) {
    const uint64_t now = now_us();
    if (now < channel->check_at) return UNIQD_OK;
    uint64_t earliest = NO_DEADLINE;
    unsigned limit_s = UINT_MAX;
    const struct channel_request *request;
    TAILQ_FOREACH (request, &channel->requests, entry) {
        if (!request->overdue_at) continue;
        earliest = MIN(earliest, request->overdue_at);
        const bool is_overdue = !request->deadline.is_optional && request->overdue_at <= now;
        limit_s = MIN(limit_s, is_overdue ? ANSWER_TIMEOUT_S : MAX_UNRESPONSIVE_S);
    }
    if (limit_s == UINT_MAX) {
        channel->probed_at = 0;
        schedule_check(channel, NO_DEADLINE);
        return UNIQD_OK;
    }
    if (!channel->probed_at) channel->probed_at = now;
    const uint64_t waited_us = now - channel->probed_at;
    if (waited_us / 1000000 >= limit_s)
        return error_set(err, UNIQD_E_LOST, "no sign of life for %u s", limit_s);
    if (waited_us >= UNRESPONSIVE_US) abandon_optional_requests(channel);
    struct outgoing hello = outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO);
    if (!channel->probe.in_flight) channel_try_send(channel, &channel->probe, &hello, NULL);
    schedule_check(channel,
                   earliest <= now ? now + GRACE_US : MIN(earliest, now + PROBE_INTERVAL_US));
    return UNIQD_OK;
}

/* Receiving */

static uniqd_status deliver(struct channel *channel, struct frame *frame, uniqd_error *err) {
    const Uniqd__Reply *reply = (Uniqd__Reply *)frame->message;
    channel->probed_at = 0;
    channel->is_unresponsive = false;
    struct channel_request *request;
    TAILQ_FOREACH (request, &channel->requests, entry) {
        /* A daemon may refuse a connection without reading its hello. */
        if (!request->in_flight || (request->id != reply->id && request != &channel->hello))
            continue;
        request->status = reply_status(reply, request->kind, &request->error);
        add_address_to_error(channel, request);
        complete(channel, request, frame);
        flush_backlog(channel);
        return UNIQD_OK;
    }
    /* Some request will never be answered, and there is no telling which. */
    return error_set(err, UNIQD_E_PROTOCOL, "its reply %" PRIu64 " fits no request (%s)", reply->id,
                     reply->message);
}

static void drop_link(struct channel *channel, uniqd_status status, bool has_hung_up,
                      const uniqd_error *why) {
    if (channel->is_connected || channel->hello.in_flight)
        channel_note_failure(channel, status, why);
    for (struct channel_request *next, *each = TAILQ_FIRST(&channel->requests); each; each = next) {
        next = TAILQ_NEXT(each, entry);
        if (!each->in_flight) continue;
        each->status = UNIQD_E_LOST;
        each->was_abandoned = !has_hung_up;
        channel_error(channel, "lost ", why->message, &each->error);
        complete(channel, each, NULL);
    }
    channel_close_link(channel);
}

void channel_handle_read(struct channel *channel, uniqd_status status, struct frame *frame,
                         bool was_broken, uniqd_error *why) {
    const bool has_hung_up = status == UNIQD_E_LOST;
    if (status == UNIQD_OK) {
        status = deliver(channel, frame, why);
        link_free_frame(channel->link, frame);
    } else if (status == UNIQD_E_AGAIN && was_broken) {
        *why = channel->why_broken;
    } else if (status == UNIQD_E_AGAIN) {
        status = check_liveness(channel, why);
    }
    if (status != UNIQD_OK) drop_link(channel, status, has_hung_up, why);
}

/* Lifetime */

static void reset_requests(struct channel *channel) {
    TAILQ_INIT(&channel->requests);
    TAILQ_INIT(&channel->backlog);
    TAILQ_INIT(&channel->waiters);
    channel->in_flight = 0;
    channel->reader = NULL;
    channel->hello = channel->probe = (struct channel_request){.deadline.at = NO_DEADLINE};
    channel->dialled_at = 0;
}

void channel_init(struct channel *channel) {
    *channel = (struct channel){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .turnstile = PTHREAD_MUTEX_INITIALIZER,
                                .wake_fd = -1,
                                .spin.has_spare_cores = spinning_pays(),
                                .check_at = NO_DEADLINE};
    search_init(&channel->search);
    reset_requests(channel);
}

void channel_close_link(struct channel *channel) {
    if (channel->link) event_fd_unwatch(&channel->events, channel->link->fd);
    schedule_check(channel, NO_DEADLINE);
    link_close(channel->link);
    link_close(channel->side_link);
    if (channel->wake_fd >= 0) close(channel->wake_fd);
    channel->link = channel->side_link = NULL;
    channel->wake_fd = -1;
    free_detached(channel);
    channel->is_broken = channel->is_connected = channel->is_unresponsive = false;
    channel->probed_at = channel->confirmed_at = 0;
    channel->generation++;
}

void channel_destroy(struct channel *channel) {
    channel_close_link(channel);
    event_fd_close(&channel->events);
    reply_free(channel->handshake);
    if (channel->token) explicit_bzero(channel->token, strlen(channel->token));
    free(channel->token);
    tls_context_free(channel->tls);
    free(channel->given_address);
    pthread_mutex_destroy(&channel->lock);
    pthread_mutex_destroy(&channel->turnstile);
}

void channel_after_fork(struct channel *channel) {
    pthread_mutex_init(&channel->turnstile, NULL);
    event_fd_after_fork(&channel->events); /* first: the parent's epoll set must keep its link */
    channel_close_link(channel);
    reset_requests(channel);
}
