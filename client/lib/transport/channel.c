#include "client/lib/transport/channel.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "client/lib/transport/unawaited.h"
#include "proto/util/error.h"

enum {
    /* A full socket empties as the daemon reads, which only a reply or another try can show. */
    FULL_RETRY_US = 500,
    /* How long optional requests wait for a sign of life. A mistake costs only time. */
    SILENCE_US = 1000000,
    /* With no deadline, how often it is asked, and how long it has: as long as systemd gives it. */
    WATCH_EVERY_US = 2000000,
    LONGEST_SILENCE_S = 30,
};

struct waiter {
    bool (*condition)(const void *context);
    const void *context;
    pthread_cond_t wake;
    TAILQ_ENTRY(waiter) entry;
};

/* Waking */

static void interrupt_reader(struct channel *channel) {
    if (channel->reader) eventfd_write(channel->wake_fd, 1);
}

static void wake_the_satisfied(struct channel *channel) {
    struct waiter *waiter;
    TAILQ_FOREACH (waiter, &channel->waiters, entry) {
        if (!waiter->condition(waiter->context)) continue;
        if (waiter == channel->reader) interrupt_reader(channel);
        else pthread_cond_signal(&waiter->wake);
    }
}

static void appoint_reader(struct channel *channel) {
    struct waiter *first = TAILQ_FIRST(&channel->waiters);
    if (first && channel->link && !channel->reader) pthread_cond_signal(&first->wake);
}

void channel_notify(struct channel *channel) {
    wake_the_satisfied(channel);
    appoint_reader(channel);
}

/* Starting and ending requests */

static uniqd_status transmit(struct channel *channel, struct request *request,
                             struct outgoing *outgoing, uniqd_error *err) {
    request->id = outgoing->message.id = ++channel->last_id;
    request->kind = outgoing->message.kind_case;
    outgoing->message.token = channel->token;
    TRY(link_send(channel->link, outgoing, err));
    request->in_flight = true;
    channel->in_flight++;
    return UNIQD_OK;
}

void channel_end_request(struct channel *channel, struct request *request, struct frame *reply) {
    TAILQ_REMOVE(&channel->requests, request, entry);
    request->in_flight = false;
    channel->in_flight--;
    if (request->on_end)
        request->on_end(request, status_has_result(request->status) ? reply : NULL);
}

static void drop_link(struct channel *channel, uniqd_status status, bool has_hung_up,
                      const uniqd_error *why) {
    if (channel->is_greeted || channel->hello.in_flight) channel_note_failure(channel, status, why);
    struct request *next;
    for (struct request *request = TAILQ_FIRST(&channel->requests); request; request = next) {
        next = TAILQ_NEXT(request, entry);
        if (!request->in_flight) continue;
        request->status = UNIQD_E_LOST;
        request->was_abandoned = !has_hung_up;
        channel_blame(channel, "lost ", why->message, &request->error);
        channel_end_request(channel, request, NULL);
    }
    channel_forget_link(channel);
}

/* Each daemon has its own names, and the usual mistake is to ask the wrong one. */
static void name_the_daemon(const struct channel *channel, struct request *request) {
    const uniqd_status status = request->status;
    const bool is_about_names =
        status == UNIQD_E_NOT_FOUND || status == UNIQD_E_CHANGED || status == UNIQD_E_DAMAGED ||
        (request->kind >= UNIQD__REQUEST__KIND_PUT && request->kind <= UNIQD__REQUEST__KIND_REMOVE);
    if (status == UNIQD_OK || !is_about_names) return;
    const uniqd_error cause = request->error;
    const bool lacks_name =
        status == UNIQD_E_NOT_FOUND && request->kind != UNIQD__REQUEST__KIND_CANCEL_JOB;
    const char *other = lacks_name ? search_passed_over(&channel->search, channel->address) : NULL;
    if (other)
        error_format(&request->error,
                     "%s (uniqd at %s); for the system daemon's arrays, set UNIQD_ADDRESS=%s",
                     cause.message, channel->address, other);
    else error_format(&request->error, "%s (uniqd at %s)", cause.message, channel->address);
}

static uniqd_status deliver(struct channel *channel, struct frame *frame, uniqd_error *err) {
    const Uniqd__Reply *reply = (Uniqd__Reply *)frame->message;
    channel->asked_at = 0;
    channel->is_silent = false;
    struct request *request;
    TAILQ_FOREACH (request, &channel->requests, entry) {
        /* A daemon may refuse a connection without reading its hello. */
        if (!request->in_flight || (request->id != reply->id && request != &channel->hello))
            continue;
        request->status = reply_status(reply, request->kind, &request->error);
        name_the_daemon(channel, request);
        channel_end_request(channel, request, frame);
        if (!TAILQ_EMPTY(&channel->unsent)) unawaited_send(channel);
        return UNIQD_OK;
    }
    /* Some request will now never be answered, and there is no telling which. */
    return error_set(err, UNIQD_E_PROTOCOL, "its reply %" PRIu64 " fits no request (%s)", reply->id,
                     reply->message);
}

/* Telling a slow job from a stopped daemon */

static void schedule_check(struct channel *channel, uint64_t at) {
    channel->check_at = at;
    beacon_set_alarm(&channel->beacon, at);
}

static void send_probe(struct channel *channel) {
    struct outgoing hello = outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO);
    channel_try_send(channel, &channel->probe, &hello, NULL);
}

static uniqd_status silence_error(const struct channel *channel, uniqd_error *err) {
    channel_blame(channel, "", "it has stopped answering", err);
    return UNIQD_E_LOST;
}

/* The link stays, and with it the resident arrays and the jobs of those who do need the daemon. */
static void abandon_the_optional(struct channel *channel) {
    channel->is_silent = true;
    struct request *next;
    for (struct request *request = TAILQ_FIRST(&channel->requests); request; request = next) {
        next = TAILQ_NEXT(request, entry);
        if (request->in_flight && request->patience.is_optional)
            unawaited_abandon(channel, request, silence_error(channel, &request->error));
    }
}

static uniqd_status check_daemon(struct channel *channel, uniqd_error *err) {
    const uint64_t now = now_us();
    if (now < channel->check_at) return UNIQD_OK;
    uint64_t earliest = NO_DEADLINE;
    unsigned limit_s = UINT_MAX;
    const struct request *request;
    TAILQ_FOREACH (request, &channel->requests, entry) {
        if (!request->doubt_at) continue;
        earliest = MIN(earliest, request->doubt_at);
        const bool is_overdue = !request->patience.is_optional && request->doubt_at <= now;
        limit_s = MIN(limit_s, is_overdue ? ANSWER_TIMEOUT_S : LONGEST_SILENCE_S);
    }
    if (limit_s == UINT_MAX) {
        channel->asked_at = 0;
        schedule_check(channel, NO_DEADLINE);
        return UNIQD_OK;
    }
    if (!channel->asked_at) channel->asked_at = now;
    const uint64_t silence_us = now - channel->asked_at;
    if (silence_us / 1000000 >= limit_s)
        return error_set(err, UNIQD_E_LOST, "no sign of life for %u s", limit_s);
    if (silence_us >= SILENCE_US) abandon_the_optional(channel);
    if (!channel->probe.in_flight) send_probe(channel);
    schedule_check(channel, earliest <= now ? now + GRACE_US : MIN(earliest, now + WATCH_EVERY_US));
    return UNIQD_OK;
}

/* Waiting */

/* Gives whether a reply came. Only here is a link dropped, so none goes while it is being read. */
static bool read_reply(struct channel *channel, struct waiter *reader, uint64_t deadline) {
    const bool was_broken = channel->is_broken;
    const uint64_t until = was_broken ? 0 : MIN(deadline, channel->check_at);
    struct frame frame;
    uniqd_error why;
    channel->reader = reader;
    channel_unlock(channel);
    uniqd_status status =
        listen_for_reply(channel->link, &channel->spin, channel->wake_fd, until, &frame, &why);
    channel_lock(channel);
    channel->reader = NULL;

    const bool received = status == UNIQD_OK, has_hung_up = status == UNIQD_E_LOST;
    if (received) {
        status = deliver(channel, &frame, &why);
        link_let_go(channel->link, &frame);
    } else if (status == UNIQD_E_AGAIN && was_broken) {
        why = channel->why_broken;
    } else if (status == UNIQD_E_AGAIN) {
        status = check_daemon(channel, &why);
    }
    if (status != UNIQD_OK) drop_link(channel, status, has_hung_up, &why);
    wake_the_satisfied(channel);
    return received;
}

static void follow(struct channel *channel, struct waiter *waiter, uint64_t deadline) {
    const struct timespec at = timespec_of(deadline);
    if (deadline == NO_DEADLINE) pthread_cond_wait(&waiter->wake, &channel->lock);
    else pthread_cond_clockwait(&waiter->wake, &channel->lock, CLOCK_MONOTONIC, &at);
}

/* The beacon sees only the socket, so the last reader to leave must empty the mailbox. */
static bool may_leave_link(struct channel *channel) {
    return !channel->beacon.is_open || !channel->link || channel->reader ||
           link_rest(channel->link);
}

bool channel_wait(struct channel *channel, bool (*condition)(const void *context),
                  const void *context, uint64_t deadline) {
    if (condition(context)) return true;
    struct waiter waiter = {condition, context, .wake = PTHREAD_COND_INITIALIZER};
    TAILQ_INSERT_TAIL(&channel->waiters, &waiter, entry);
    bool holds = false;
    bool more_may_be_there;
    do {
        more_may_be_there = false;
        if (channel->link && !channel->reader)
            more_may_be_there = read_reply(channel, &waiter, holds ? 0 : deadline);
        else if (now_us() < deadline) follow(channel, &waiter, deadline);
        holds = condition(context);
    } while ((!holds && (more_may_be_there || now_us() < deadline)) || !may_leave_link(channel));
    TAILQ_REMOVE(&channel->waiters, &waiter, entry);
    pthread_cond_destroy(&waiter.wake);
    appoint_reader(channel);
    return holds;
}

uniqd_status channel_check_stop(struct channel *channel, struct patience patience,
                                uniqd_error *err) {
    if (!patience.stoppable) return UNIQD_OK;
    channel_unlock(channel);
    const uniqd_status status = job_check_stop(patience.stoppable, err);
    channel_lock(channel);
    return status;
}

uniqd_status channel_wait_within(struct channel *channel, bool (*condition)(const void *context),
                                 const void *context, struct patience patience, uint64_t limit,
                                 uniqd_error *err) {
    if (condition(context)) return UNIQD_OK;
    const uint64_t end = MIN(limit, expiry_of(patience));
    for (;;) {
        const uint64_t until = patience.stoppable ? MIN(end, now_us() + ASK_TO_STOP_US) : end;
        if (channel_wait(channel, condition, context, until)) return UNIQD_OK;
        TRY(channel_check_stop(channel, patience, err));
        if (has_expired(patience)) return error_set(err, UNIQD_E_DEADLINE, "time ran out");
        if (until == end) return UNIQD_E_AGAIN;
    }
}

static bool has_ended(const void *request) { return !((const struct request *)request)->in_flight; }

uniqd_status channel_await_within(struct channel *channel, const struct request *request,
                                  struct patience patience, uniqd_error *err) {
    return channel_wait_within(channel, has_ended, request, patience, NO_DEADLINE, err);
}

void channel_await_end(struct channel *channel, const struct request *request) {
    channel_wait(channel, has_ended, request, NO_DEADLINE);
}

static bool never(const void *context) { return false; }

void channel_catch_up(struct channel *channel) { channel_wait(channel, never, NULL, 0); }

uniqd_status channel_pause(struct channel *channel, struct patience patience, uint64_t until,
                           uniqd_error *err) {
    const uniqd_status status = channel_wait_within(channel, never, NULL, patience, until, err);
    return status == UNIQD_E_AGAIN ? UNIQD_OK : status;
}

/* Holds once the link of this generation has ended, or has fewer than limit requests in flight. */
struct room {
    const struct channel *channel;
    uint64_t generation;
    unsigned limit;
    bool is_optional; /* then also once the daemon is silent */
};

static bool has_room(const void *context) {
    const struct room *room = context;
    const struct channel *channel = room->channel;
    return channel->generation != room->generation || channel->in_flight < room->limit ||
           (room->is_optional && channel->is_silent);
}

void channel_mark_broken(struct channel *channel, const uniqd_error *why) {
    if (!channel->is_broken) channel->why_broken = *why;
    channel->is_broken = true;
    interrupt_reader(channel);
}

void channel_break(struct channel *channel, const uniqd_error *why) {
    channel_mark_broken(channel, why);
    channel_wait(channel, has_room, &(struct room){channel, .generation = channel->generation},
                 NO_DEADLINE);
}

/* Sending */

static unsigned window_for(const struct channel *channel, Uniqd__Request__KindCase kind) {
    const bool exempt = kind == UNIQD__REQUEST__KIND_HELLO || kind == UNIQD__REQUEST__KIND_REPORT ||
                        kind == UNIQD__REQUEST__KIND_CANCEL;
    return exempt ? UINT_MAX : channel->greeting->hello->max_in_flight;
}

uniqd_status channel_try_send(struct channel *channel, struct request *request,
                              struct outgoing *outgoing, uniqd_error *err) {
    if (channel->in_flight >= window_for(channel, outgoing->message.kind_case))
        return UNIQD_E_AGAIN;
    TRY(transmit(channel, request, outgoing, err));
    TAILQ_INSERT_TAIL(&channel->requests, request, entry);
    return UNIQD_OK;
}

/* The daemon counts a job's time from its arrival, so it is told what is left. */
static uniqd_status charge_time(struct outgoing *outgoing, uint64_t expiry, uniqd_error *err) {
    if (expiry == NO_DEADLINE) return UNIQD_OK;
    const uint64_t now = now_us();
    if (now >= expiry) return error_set(err, UNIQD_E_DEADLINE, "time ran out before sending");
    if (outgoing->job) outgoing->job->timeout_us = expiry - now;
    return UNIQD_OK;
}

static uniqd_status send_when_there_is_room(struct channel *channel, struct request *request,
                                            struct outgoing *outgoing, uniqd_error *err) {
    const uint64_t generation = channel->generation;
    const struct patience patience = request->patience;
    const struct room window = {channel, generation,
                                window_for(channel, outgoing->message.kind_case),
                                patience.is_optional};
    for (;;) {
        TRY(channel_wait_within(channel, has_room, &window, patience, NO_DEADLINE, err));
        if (channel->generation != generation) return UNIQD_E_AGAIN;
        if (patience.is_optional && channel->is_silent) return silence_error(channel, err);
        TRY(charge_time(outgoing, expiry_of(patience), err));
        uniqd_error why;
        const uniqd_status status =
            channel->is_broken ? UNIQD_E_LOST : transmit(channel, request, outgoing, &why);
        if (status == UNIQD_OK) return status;
        if (status == UNIQD_E_LOST) channel_break(channel, &why);
        else if (status != UNIQD_E_AGAIN) return error_set(err, status, "%s", why.message);
        const struct room one_reply = {channel, generation, .limit = channel->in_flight};
        channel_wait(channel, has_room, &one_reply, deadline_after(FULL_RETRY_US));
        TRY(channel_check_stop(channel, patience, err));
    }
}

uniqd_status channel_send(struct channel *channel, struct request *request,
                          struct outgoing *outgoing, uniqd_error *err) {
    if (!channel->is_greeted) return UNIQD_E_AGAIN;
    /* Listed before it is sent, so that its deadline counts while it waits for room. */
    TAILQ_INSERT_TAIL(&channel->requests, request, entry);
    const struct patience patience = request->patience;
    request->doubt_at = after_grace(patience.is_optional ? now_us() : patience.deadline);
    const uint64_t watch_at =
        channel->check_at == NO_DEADLINE ? deadline_after(WATCH_EVERY_US) : NO_DEADLINE;
    if (MIN(request->doubt_at, watch_at) < channel->check_at) {
        schedule_check(channel, MIN(request->doubt_at, watch_at));
        interrupt_reader(channel);
    }
    const uniqd_status status = send_when_there_is_room(channel, request, outgoing, err);
    if (status != UNIQD_OK) TAILQ_REMOVE(&channel->requests, request, entry);
    return status;
}
