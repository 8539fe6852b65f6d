#include "client/lib/transport/wait.h"

#include "proto/util/error.h"

/* Only a reply or another try can show that a full socket has drained. */
enum { FULL_SOCKET_RETRY_US = 500 };

struct channel_waiter {
    bool (*condition)(const void *context);
    const void *context;
    pthread_cond_t wake;
    TAILQ_ENTRY(channel_waiter) entry;
};

/* Leader and followers */

static void wake_satisfied(struct channel *channel) {
    struct channel_waiter *waiter;
    TAILQ_FOREACH (waiter, &channel->waiters, entry) {
        if (!waiter->condition(waiter->context)) continue;
        if (waiter == channel->reader) channel_interrupt_reader(channel);
        else pthread_cond_signal(&waiter->wake);
    }
}

static void promote_reader(struct channel *channel) {
    struct channel_waiter *first = TAILQ_FIRST(&channel->waiters);
    if (first && channel->link && !channel->reader) pthread_cond_signal(&first->wake);
}

void channel_notify(struct channel *channel) {
    wake_satisfied(channel);
    promote_reader(channel);
}

/* Returns whether a reply came. */
static bool lead(struct channel *channel, struct channel_waiter *reader, uint64_t until) {
    const bool was_broken = channel->is_broken;
    until = was_broken ? 0 : MIN(until, channel->check_at);
    struct frame frame;
    uniqd_error why;
    channel->reader = reader;
    const uniqd_status status =
        WITHOUT_LOCK(channel, link_receive(channel->link, &channel->spin, channel->wake_fd, until,
                                           &frame, &why));
    channel->reader = NULL;
    channel_handle_read(channel, status, &frame, was_broken, &why);
    wake_satisfied(channel);
    return status == UNIQD_OK;
}

static void follow(struct channel *channel, struct channel_waiter *waiter, uint64_t until) {
    const struct timespec at = timespec_of(until);
    if (until == NO_DEADLINE) pthread_cond_wait(&waiter->wake, &channel->lock);
    else pthread_cond_clockwait(&waiter->wake, &channel->lock, CLOCK_MONOTONIC, &at);
}

/* uniqd_fd() sees only the socket, so the last reader to leave must drain the ring. */
static bool may_leave_link(struct channel *channel) {
    return !channel->events.is_open || !channel->link || channel->reader ||
           link_stop_polling(channel->link);
}

bool channel_wait(struct channel *channel, bool (*condition)(const void *context),
                  const void *context, uint64_t until) {
    if (condition(context)) return true;
    struct channel_waiter waiter = {condition, context, .wake = PTHREAD_COND_INITIALIZER};
    TAILQ_INSERT_TAIL(&channel->waiters, &waiter, entry);
    bool holds = false;
    bool received;
    do {
        received = false;
        if (channel->link && !channel->reader) received = lead(channel, &waiter, holds ? 0 : until);
        else if (now_us() < until) follow(channel, &waiter, until);
        holds = condition(context);
    } while ((!holds && (received || now_us() < until)) || !may_leave_link(channel));
    TAILQ_REMOVE(&channel->waiters, &waiter, entry);
    pthread_cond_destroy(&waiter.wake);
    promote_reader(channel);
    return holds;
}

static bool never(const void *context) { return false; }

void channel_poll(struct channel *channel) { channel_wait(channel, never, NULL, 0); }

int channel_fd(struct channel *channel) {
    struct event_fd *events = &channel->events;
    if (events->is_open) return events->fd;
    if (!event_fd_open(events)) return -1;
    event_fd_set_timer(events, channel->check_at);
    if (channel->link && !event_fd_watch(events, channel->link->fd)) {
        event_fd_close(events);
        return -1;
    }
    channel_poll(channel); /* drains the ring, which epoll cannot see */
    return events->fd;
}

/* Waits that a deadline ends */

uniqd_status channel_check_stop(struct channel *channel, struct deadline deadline,
                                uniqd_error *err) {
    if (!deadline.stoppable) return UNIQD_OK;
    return WITHOUT_LOCK(channel, job_check_stop(deadline.stoppable, err));
}

static uniqd_status wait_within(struct channel *channel, bool (*condition)(const void *context),
                                const void *context, struct deadline deadline, uint64_t limit,
                                uniqd_error *err) {
    if (condition(context)) return UNIQD_OK;
    const uint64_t end = MIN(limit, deadline_expiry(deadline));
    for (;;) {
        const uint64_t until = deadline.stoppable ? MIN(end, now_us() + STOP_POLL_US) : end;
        if (channel_wait(channel, condition, context, until)) return UNIQD_OK;
        TRY(channel_check_stop(channel, deadline, err));
        if (deadline_has_expired(deadline)) return error_set(err, UNIQD_E_DEADLINE, "time ran out");
        if (until == end) return UNIQD_E_AGAIN;
    }
}

static bool is_complete(const void *request) {
    return !((const struct channel_request *)request)->in_flight;
}

uniqd_status channel_await(struct channel *channel, const struct channel_request *request,
                           struct deadline deadline, uint64_t until, uniqd_error *err) {
    return wait_within(channel, is_complete, request, deadline, until, err);
}

void channel_join(struct channel *channel, const struct channel_request *request) {
    channel_wait(channel, is_complete, request, NO_DEADLINE);
}

uniqd_status channel_sleep(struct channel *channel, struct deadline deadline, uint64_t until,
                           uniqd_error *err) {
    const uniqd_status status = wait_within(channel, never, NULL, deadline, until, err);
    return status == UNIQD_E_AGAIN ? UNIQD_OK : status;
}

/* The send window */

/* Open once the link of this generation has closed, or has fewer than limit requests in flight. */
struct send_window {
    const struct channel *channel;
    uint64_t generation;
    unsigned limit;
    bool is_optional; /* then also once the daemon is unresponsive */
};

static bool window_is_open(const void *context) {
    const struct send_window *window = context;
    const struct channel *channel = window->channel;
    return channel->generation != window->generation || channel->in_flight < window->limit ||
           (window->is_optional && channel->is_unresponsive);
}

void channel_break(struct channel *channel, const uniqd_error *why) {
    channel_mark_broken(channel, why);
    const struct send_window closed = {channel, channel->generation, .limit = 0};
    channel_wait(channel, window_is_open, &closed, NO_DEADLINE);
}

static uniqd_status send_in_window(struct channel *channel, struct channel_request *request,
                                   struct outgoing *outgoing, uniqd_error *err) {
    const uint64_t generation = channel->generation;
    const struct deadline deadline = request->deadline;
    const struct send_window window = {channel, generation,
                                       channel_window(channel, outgoing->message.kind_case),
                                       deadline.is_optional};
    for (;;) {
        TRY(wait_within(channel, window_is_open, &window, deadline, NO_DEADLINE, err));
        if (channel->generation != generation) return UNIQD_E_AGAIN;
        if (deadline.is_optional && channel->is_unresponsive)
            return channel_unresponsive_error(channel, err);
        uint64_t left_us;
        if (!deadline_time_left(deadline, &left_us))
            return error_set(err, UNIQD_E_DEADLINE, "time ran out before sending");
        if (outgoing->job) outgoing->job->timeout_us = left_us; /* the daemon counts from arrival */
        uniqd_error why;
        const uniqd_status status =
            channel->is_broken ? UNIQD_E_LOST : channel_transmit(channel, request, outgoing, &why);
        if (status == UNIQD_OK) return status;
        if (status == UNIQD_E_LOST) channel_break(channel, &why);
        else if (status != UNIQD_E_AGAIN) return error_set(err, status, "%s", why.message);
        const struct send_window one_reply = {channel, generation, .limit = channel->in_flight};
        channel_wait(channel, window_is_open, &one_reply, deadline_after(FULL_SOCKET_RETRY_US));
        TRY(channel_check_stop(channel, deadline, err));
    }
}

uniqd_status channel_send(struct channel *channel, struct channel_request *request,
                          struct outgoing *outgoing, uniqd_error *err) {
    if (!channel->is_connected) return UNIQD_E_AGAIN;
    /* First, so that a hung daemon ends the wait for the window. */
    channel_enlist(channel, request);
    const uniqd_status status = send_in_window(channel, request, outgoing, err);
    if (status != UNIQD_OK) TAILQ_REMOVE(&channel->requests, request, entry);
    return status;
}
