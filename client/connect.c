/* A channel's life, and the opening and closing of its links. */
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/channel.h"
#include "proto/error.h"
#include "proto/net/tls.h"

/* Less would not hold one element of every type. */
enum { MIN_PAYLOAD = 1024 };

static void reset_requests(struct channel *channel) {
    TAILQ_INIT(&channel->requests);
    TAILQ_INIT(&channel->waiters);
    channel->in_flight = 0;
    channel->reader = NULL;
    channel->probe = (struct request){.patience.deadline = NO_DEADLINE};
}

void channel_init(struct channel *channel) {
    *channel = (struct channel){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .turnstile = PTHREAD_MUTEX_INITIALIZER,
                                .wake_fd = -1,
                                .spin = spin_record_new(),
                                .check_at = NO_DEADLINE};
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
    channel->is_broken = false;
    channel->check_at = NO_DEADLINE;
    channel->asked_at = 0;
    channel->generation++;
}

void channel_destroy(struct channel *channel) {
    channel_forget_link(channel);
    beacon_close(&channel->beacon);
    reply_free(channel->greeting);
    if (channel->token) explicit_bzero(channel->token, strlen(channel->token));
    free(channel->token);
    tls_context_free(channel->tls);
    free(channel->address);
    pthread_mutex_destroy(&channel->lock);
    pthread_mutex_destroy(&channel->turnstile);
}

void channel_after_fork(struct channel *channel) {
    pthread_mutex_init(&channel->turnstile, NULL);
    beacon_after_fork(&channel->beacon); /* first: the parent's epoll must keep its link */
    channel_forget_link(channel);
    reset_requests(channel);
}

static uniqd_status greet(struct channel *channel, uniqd_error *err) {
    struct outgoing hello = outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO);
    hello.message.id = ++channel->last_id;
    hello.message.token = channel->token;
    Uniqd__Reply *reply;
    if (channel->transport == TRANSPORT_LOCAL) hello.descriptor = link_offer_mailbox(channel->link);
    const uniqd_status status = link_exchange(channel->link, &hello, &reply, err);
    if (hello.descriptor >= 0) close(hello.descriptor);
    TRY(status);
    link_rest(channel->link); /* for the beacon */
    reply_free(channel->greeting);
    channel->greeting = reply;
    if (!reply->hello->max_in_flight || reply->hello->max_payload < MIN_PAYLOAD)
        return error_set(err, UNIQD_E_PROTOCOL, "its hello leaves no room for a job");
    /* A newer daemon may take more than this build can receive. */
    const uint64_t most =
        channel->transport == TRANSPORT_LOCAL ? LOCAL_MAX_PAYLOAD : NNG_MAX_PAYLOAD;
    reply->hello->max_payload = MIN(reply->hello->max_payload, most);
    return UNIQD_OK;
}

static uniqd_status open_link(struct channel *channel, uniqd_error *err) {
    if (channel->transport == TRANSPORT_LOCAL)
        TRY(link_open_local(channel->address + strlen(LOCAL_SCHEME), &channel->link, err));
    else TRY(link_open_nng(channel->address, channel->tls, &channel->link, err));
    channel->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (channel->wake_fd < 0 || !beacon_watch(&channel->beacon, channel->link->fd))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot watch the connection");
    return greet(channel, err);
}

uniqd_status channel_connect(struct channel *channel, uniqd_error *err) {
    while (channel->is_broken) channel_break(channel, &channel->why_broken);
    if (channel->link) return UNIQD_OK;
    uniqd_error why;
    const uniqd_status status = open_link(channel, &why);
    if (status == UNIQD_OK) {
        channel_notify(channel);
        return status;
    }
    channel_forget_link(channel);
    return error_set(err, status == UNIQD_E_LOST ? UNIQD_E_UNAVAILABLE : status,
                     "uniqd at %.120s: %s", channel->address, why.message);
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
