/* A channel's life, and the opening and closing of its links. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/transport/channel.h"
#include "client/lib/transport/unawaited.h"
#include "proto/net/tls.h"
#include "proto/util/error.h"

enum {
    MIN_PAYLOAD = 1024, /* less would not hold one element of every type */
    /* How long a daemon may take to start behind systemd's socket, after the last one drained. */
    START_TIMEOUT_US = 60000000,
    /* Work that needs no daemon waits so long for a hello, and dials no more often than so. */
    BRIEF_WAIT_US = 100000,
    REDIAL_US = 1000000,
    FULL_BACKLOG_RETRY_US = 10000,
};

static void reset_requests(struct channel *channel) {
    TAILQ_INIT(&channel->requests);
    TAILQ_INIT(&channel->unsent);
    TAILQ_INIT(&channel->waiters);
    channel->in_flight = 0;
    channel->reader = NULL;
    channel->probe = (struct request){.patience.deadline = NO_DEADLINE};
    channel->hello = channel->probe;
    channel->dialled_at = 0;
}

void channel_init(struct channel *channel) {
    *channel = (struct channel){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .turnstile = PTHREAD_MUTEX_INITIALIZER,
                                .wake_fd = -1,
                                .spin = spin_record_new(),
                                .check_at = NO_DEADLINE};
    search_init(&channel->search);
    reset_requests(channel);
}

void channel_forget_link(struct channel *channel) {
    if (channel->link) beacon_unwatch(&channel->beacon, channel->link->fd);
    beacon_set_alarm(&channel->beacon, NO_DEADLINE);
    link_close(channel->link);
    link_close(channel->side_link);
    if (channel->wake_fd >= 0) close(channel->wake_fd);
    channel->link = channel->side_link = NULL;
    channel->wake_fd = -1;
    unawaited_forget(channel);
    channel->is_broken = channel->is_greeted = channel->is_silent = false;
    channel->check_at = NO_DEADLINE;
    channel->asked_at = channel->confirmed_at = 0;
    channel->generation++;
}

void channel_destroy(struct channel *channel) {
    channel_forget_link(channel);
    beacon_close(&channel->beacon);
    reply_free(channel->greeting);
    if (channel->token) explicit_bzero(channel->token, strlen(channel->token));
    free(channel->token);
    tls_context_free(channel->tls);
    free(channel->given_address);
    pthread_mutex_destroy(&channel->lock);
    pthread_mutex_destroy(&channel->turnstile);
}

void channel_after_fork(struct channel *channel) {
    pthread_mutex_init(&channel->turnstile, NULL);
    beacon_after_fork(&channel->beacon); /* first: the parent's epoll must keep its link */
    channel_forget_link(channel);
    reset_requests(channel);
}

/* Errors */

void channel_blame(const struct channel *channel, const char *prefix, const char *why,
                   uniqd_error *err) {
    const char *address = channel->address;
    error_format(err, "%suniqd at %.120s: %s; %s", prefix, address, why,
                 search_remedy(&channel->search, address));
}

void channel_note_failure(struct channel *channel, uniqd_status status, const uniqd_error *why) {
    const bool is_away = status == UNIQD_E_LOST || status == UNIQD_E_UNAVAILABLE;
    channel->connect_status = is_away ? UNIQD_E_UNAVAILABLE : status;
    uniqd_error cause = *why;
    if (status == UNIQD_E_LOST && channel->transport == TRANSPORT_LOCAL)
        error_format(&cause, "%s: it is stopping, failed to start, or takes no more connections",
                     why->message);
    if (is_away || status == UNIQD_E_AGAIN)
        channel_blame(channel, "", cause.message, &channel->why_unconnected);
    else
        error_format(&channel->why_unconnected, "uniqd at %.120s: %s", channel->address,
                     cause.message);
}

/* Dialling */

static void take_greeting(struct request *request, struct frame *frame) {
    struct channel *channel = CONTAINER_OF(request, struct channel, hello);
    if (request->status == UNIQD_E_LOST) return; /* with the link, and the cause is noted */
    Uniqd__Reply *reply = request->status == UNIQD_OK ? (Uniqd__Reply *)frame->message : NULL;
    if (reply && (!reply->hello->max_in_flight || reply->hello->max_payload < MIN_PAYLOAD))
        request->status =
            error_set(&request->error, UNIQD_E_PROTOCOL, "its hello leaves no room for a job");
    if (!reply || request->status != UNIQD_OK) {
        channel_note_failure(channel, request->status, &request->error);
        channel_mark_broken(channel, &request->error);
        return;
    }
    /* A newer daemon may take more than this build can receive. */
    const uint64_t most =
        channel->transport == TRANSPORT_LOCAL ? LOCAL_MAX_PAYLOAD : NNG_MAX_PAYLOAD;
    reply->hello->max_payload = MIN(reply->hello->max_payload, most);
    channel->link->takes_plain_jobs = reply->hello->takes_plain_jobs;
    reply_free(channel->greeting);
    channel->greeting = reply;
    frame->message = NULL;
    channel->is_greeted = true;
    channel->dialled_at = 0;
}

static uniqd_status send_hello(struct channel *channel, uniqd_error *err) {
    channel->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (channel->wake_fd < 0 || !beacon_watch(&channel->beacon, channel->link->fd))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot watch the connection");
    struct outgoing hello = outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO);
    if (channel->transport == TRANSPORT_LOCAL) hello.descriptor = link_offer_mailbox(channel->link);
    channel->hello.on_end = take_greeting;
    const uniqd_status status = channel_try_send(channel, &channel->hello, &hello, err);
    if (hello.descriptor >= 0) close(hello.descriptor);
    return status;
}

bool channel_finds_daemon(struct channel *channel) {
    if (channel->address) return true;
    const char *found = channel->transport ? search_from(&channel->search, SEARCH_USER) : NULL;
    if (found) atomic_compare_exchange_strong(&channel->address, &(const char *){NULL}, found);
    return found != NULL;
}

static uniqd_status open_local(struct channel *channel, const char *address, uniqd_error *err) {
    const uniqd_status status =
        link_open_local(address + strlen(LOCAL_SCHEME), &channel->link, err);
    if (status == UNIQD_OK) channel->address = address;
    return status;
}

/* Each daemon has its own named arrays, so a client stays with the first that answers it. */
static uniqd_status open_link(struct channel *channel, uint64_t deadline, uniqd_error *err) {
    if (channel->transport != TRANSPORT_LOCAL)
        return link_open_nng(channel->address, channel->tls, deadline, &channel->link, err);
    if (!channel_searches(channel) || channel->greeting)
        return open_local(channel, channel->address, err);
    const char *first = search_from(&channel->search, SEARCH_USER);
    if (first) channel->address = first;
    const uniqd_status status = open_local(channel, channel->address, err);
    if (status != UNIQD_E_UNAVAILABLE) return status;
    const char *next = search_passed_over(&channel->search, channel->address);
    return next && open_local(channel, next, NULL) == UNIQD_OK ? UNIQD_OK : status;
}

uniqd_status channel_dial(struct channel *channel, uint64_t deadline) {
    channel->dialled_at = now_us();
    if (!channel_finds_daemon(channel)) {
        search_explain(&channel->search, &channel->why_unconnected);
        return channel->connect_status = UNIQD_E_UNAVAILABLE;
    }
    uniqd_error why = {"cannot send the hello"};
    uniqd_status status = open_link(channel, deadline, &why);
    if (status == UNIQD_OK) status = send_hello(channel, &why);
    if (status == UNIQD_OK) {
        channel_notify(channel);
        return status;
    }
    channel_forget_link(channel);
    channel_note_failure(channel, status, &why);
    return channel->connect_status;
}

/* Waiting for the greeting */

static bool hello_has_ended(const void *channel) {
    return !((const struct channel *)channel)->hello.in_flight;
}

static void drop_broken_link(struct channel *channel) {
    while (channel->is_broken) channel_break(channel, &channel->why_broken);
}

/* When to give up on a hello. Optional requests share one wait, so that only the first is slow. */
static uint64_t greeting_limit(struct channel *channel, struct patience patience, uint64_t start) {
    if (patience.is_optional) return channel->dialled_at + ANSWER_TIMEOUT_US;
    const bool may_be_starting =
        channel->transport == TRANSPORT_LOCAL && link_has_other_listener(channel->link);
    const uint64_t longest = may_be_starting ? MIN(start + START_TIMEOUT_US, patience.deadline) : 0;
    return MAX(MAX(start, channel->dialled_at) + ANSWER_TIMEOUT_US, longest);
}

static uniqd_status give_up_on_hello(struct channel *channel, uniqd_error *err) {
    uniqd_error why;
    error_format(&why, "no answer for %.0f s", (double)(now_us() - channel->dialled_at) / 1e6);
    channel_blame(channel, "", why.message, err);
    /* A local link stays, since it is answered or closed as soon as the daemon moves again. */
    if (channel->transport != TRANSPORT_LOCAL) channel_break(channel, &why);
    return UNIQD_E_UNAVAILABLE;
}

static uniqd_status dial_when_there_is_room(struct channel *channel, struct patience patience,
                                            uint64_t start, uniqd_error *err) {
    const uint64_t limit = start + ANSWER_TIMEOUT_US;
    while (!channel->link &&
           channel_dial(channel, MIN(limit, expiry_of(patience))) == UNIQD_E_AGAIN &&
           !patience.is_optional && now_us() < limit)
        TRY(channel_pause(channel, patience, deadline_after(FULL_BACKLOG_RETRY_US), err));
    return UNIQD_OK;
}

uniqd_status channel_connect(struct channel *channel, struct patience patience, uniqd_error *err) {
    if (channel->is_silent) channel_catch_up(channel);
    drop_broken_link(channel);
    if (channel->is_greeted) return UNIQD_OK;
    const uint64_t start = now_us();
    /* The failure of a hello from before this call may be out of date. */
    for (bool has_dialled = false; !channel->is_greeted; drop_broken_link(channel)) {
        if (!channel->link && has_dialled) {
            if (has_expired(patience)) return error_set(err, UNIQD_E_DEADLINE, "time ran out");
            const uniqd_status status = channel->connect_status;
            return error_set(err, status == UNIQD_E_AGAIN ? UNIQD_E_UNAVAILABLE : status, "%s",
                             channel->why_unconnected.message);
        }
        if (!channel->link) {
            has_dialled = true;
            TRY(dial_when_there_is_room(channel, patience, start, err));
            continue;
        }
        const uniqd_status status =
            channel_wait_within(channel, hello_has_ended, channel, patience,
                                greeting_limit(channel, patience, start), err);
        if (status != UNIQD_OK && status != UNIQD_E_AGAIN) return status;
        if (status == UNIQD_E_AGAIN && channel->hello.in_flight)
            return give_up_on_hello(channel, err);
    }
    return UNIQD_OK;
}

bool channel_is_usable(struct channel *channel) {
    if (channel->is_silent) channel_catch_up(channel);
    if (channel->is_greeted) return !channel->is_silent;
    if (channel->link) channel_catch_up(channel);
    const uint64_t now = now_us();
    const bool is_due = !channel->dialled_at || now - channel->dialled_at >= REDIAL_US;
    if (channel->transport && !channel->link && is_due) channel_dial(channel, now + BRIEF_WAIT_US);
    channel_wait(channel, hello_has_ended, channel, channel->dialled_at + BRIEF_WAIT_US);
    return channel->is_greeted;
}

int channel_fd(struct channel *channel) {
    struct beacon *beacon = &channel->beacon;
    if (beacon->is_open) return beacon->fd;
    if (!beacon_open(beacon)) return -1;
    beacon_set_alarm(beacon, channel->check_at);
    if (channel->link && !beacon_watch(beacon, channel->link->fd)) {
        beacon_close(beacon);
        return -1;
    }
    channel_catch_up(channel); /* with what is in the mailbox, which the beacon cannot see */
    return beacon->fd;
}
