#include "client/lib/transport/connect.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/transport/link_local.h"
#include "client/lib/transport/link_nng.h"
#include "proto/net/hosts.h"
#include "proto/net/secret.h"
#include "proto/util/error.h"

#define BLANKS " \t\r\n"

enum {
    MIN_PAYLOAD = 1024, /* less would not hold one element of every type */
    MAX_TOKEN_FILE_BYTES = 1024,
    /* How long a daemon may take to start behind systemd's socket, after the last one drained. */
    START_TIMEOUT_US = 60000000,
    /* For work that has a fallback: the wait for a handshake, and the time between dials. */
    BRIEF_WAIT_US = 100000,
    REDIAL_US = 1000000,
    FULL_BACKLOG_RETRY_US = 10000,
};

/* Dialling */

static void on_hello_reply(struct channel_request *request, struct frame *frame) {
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
    reply_free(channel->handshake);
    channel->handshake = reply;
    frame->message = NULL;
    channel->is_connected = true;
    channel->dialled_at = 0;
}

static uniqd_status send_hello(struct channel *channel, uniqd_error *err) {
    channel->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (channel->wake_fd < 0 || !event_fd_watch(&channel->events, channel->link->fd))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot watch the connection");
    struct outgoing hello = outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO);
    if (channel->transport == TRANSPORT_LOCAL)
        hello.descriptor = link_create_mailbox(channel->link);
    channel->hello.on_complete = on_hello_reply;
    const uniqd_status status = channel_try_send(channel, &channel->hello, &hello, err);
    if (hello.descriptor >= 0) close(hello.descriptor);
    return status;
}

bool channel_finds_daemon(struct channel *channel) {
    if (channel->address) return true;
    const char *found = channel->transport ? search_from(&channel->search, SEARCH_USER) : NULL;
    /* Compare-and-swap, so as not to overwrite what open_link() has chosen under the lock. */
    if (found) atomic_compare_exchange_strong(&channel->address, &(const char *){NULL}, found);
    return found != NULL;
}

static uniqd_status open_local(struct channel *channel, const char *address, uniqd_error *err) {
    TRY(link_open_local(address + strlen(LOCAL_SCHEME), &channel->link, err));
    channel->address = address;
    return UNIQD_OK;
}

/* Each daemon has its own named arrays, so a client stays with the first that answers it. */
static uniqd_status open_link(struct channel *channel, uint64_t until, uniqd_error *err) {
    if (channel->transport != TRANSPORT_LOCAL)
        return link_open_nng(channel->address, channel->tls, until, &channel->link, err);
    if (!channel_searches(channel) || channel->handshake)
        return open_local(channel, channel->address, err);
    const char *first = search_from(&channel->search, SEARCH_USER);
    if (first) channel->address = first;
    const uniqd_status status = open_local(channel, channel->address, err);
    if (status != UNIQD_E_UNAVAILABLE) return status;
    const char *next = search_shadowed(&channel->search, channel->address);
    return next && open_local(channel, next, NULL) == UNIQD_OK ? UNIQD_OK : status;
}

/* Opens a link and sends its hello, without waiting for the reply. */
static uniqd_status dial(struct channel *channel, uint64_t until) {
    channel->dialled_at = now_us();
    if (!channel_finds_daemon(channel)) {
        search_explain(&channel->search, &channel->why_unconnected);
        return channel->connect_status = UNIQD_E_UNAVAILABLE;
    }
    uniqd_error why = {"cannot send the hello"};
    uniqd_status status = open_link(channel, until, &why);
    if (status == UNIQD_OK) status = send_hello(channel, &why);
    if (status == UNIQD_OK) {
        channel_notify(channel);
        return status;
    }
    channel_close_link(channel);
    channel_note_failure(channel, status, &why);
    return channel->connect_status;
}

/* Retries while the daemon's listen backlog is full. */
static uniqd_status dial_with_retry(struct channel *channel, struct deadline deadline,
                                    uint64_t start, uniqd_error *err) {
    const uint64_t limit = start + ANSWER_TIMEOUT_US;
    while (!channel->link &&
           dial(channel, MIN(limit, deadline_expiry(deadline))) == UNIQD_E_AGAIN &&
           !deadline.is_optional && now_us() < limit)
        TRY(channel_sleep(channel, deadline, deadline_after(FULL_BACKLOG_RETRY_US), err));
    return UNIQD_OK;
}

/* Waiting for the handshake */

static void drop_broken_link(struct channel *channel) {
    while (channel->is_broken) channel_break(channel, &channel->why_broken);
}

/* When to give up on a hello. Optional requests share one wait, so that only the first is slow. */
static uint64_t handshake_limit(struct channel *channel, struct deadline deadline, uint64_t start) {
    if (deadline.is_optional) return channel->dialled_at + ANSWER_TIMEOUT_US;
    const bool may_be_starting =
        channel->transport == TRANSPORT_LOCAL && link_is_socket_activated(channel->link);
    const uint64_t longest = may_be_starting ? MIN(start + START_TIMEOUT_US, deadline.at) : 0;
    return MAX(MAX(start, channel->dialled_at) + ANSWER_TIMEOUT_US, longest);
}

static uniqd_status time_out_handshake(struct channel *channel, uniqd_error *err) {
    uniqd_error why;
    error_format(&why, "no answer for %.0f s", (double)(now_us() - channel->dialled_at) / 1e6);
    channel_error(channel, "", why.message, err);
    /* A local link stays, since it is answered or closed as soon as the daemon runs again. */
    if (channel->transport != TRANSPORT_LOCAL) channel_break(channel, &why);
    return UNIQD_E_UNAVAILABLE;
}

uniqd_status channel_connect(struct channel *channel, struct deadline deadline, uniqd_error *err) {
    if (channel->is_unresponsive) channel_poll(channel);
    drop_broken_link(channel);
    if (channel->is_connected) return UNIQD_OK;
    const uint64_t start = now_us();
    /* It dials once even if an earlier call's hello fails, since that failure may be stale. */
    for (bool has_dialled = false; !channel->is_connected; drop_broken_link(channel)) {
        if (!channel->link && has_dialled) {
            if (deadline_has_expired(deadline))
                return error_set(err, UNIQD_E_DEADLINE, "time ran out");
            const uniqd_status status = channel->connect_status;
            return error_set(err, status == UNIQD_E_AGAIN ? UNIQD_E_UNAVAILABLE : status, "%s",
                             channel->why_unconnected.message);
        }
        if (!channel->link) {
            has_dialled = true;
            TRY(dial_with_retry(channel, deadline, start, err));
            continue;
        }
        const uniqd_status status = channel_await(channel, &channel->hello, deadline,
                                                  handshake_limit(channel, deadline, start), err);
        if (status != UNIQD_OK && status != UNIQD_E_AGAIN) return status;
        if (status == UNIQD_E_AGAIN && channel->hello.in_flight)
            return time_out_handshake(channel, err);
    }
    return UNIQD_OK;
}

bool channel_is_usable(struct channel *channel) {
    if (channel->is_unresponsive) channel_poll(channel);
    if (channel->is_connected) return !channel->is_unresponsive;
    if (channel->link) channel_poll(channel);
    const uint64_t now = now_us();
    const bool is_due = !channel->dialled_at || now - channel->dialled_at >= REDIAL_US;
    if (channel->transport && !channel->link && is_due) dial(channel, now + BRIEF_WAIT_US);
    channel_await(channel, &channel->hello, (struct deadline){0},
                  channel->dialled_at + BRIEF_WAIT_US, NULL);
    return channel->is_connected;
}

/* The address and credentials */

const char *option_or_env(const char *option, const char *variable) {
    const char *value = option ? option : secure_getenv(variable);
    return value && *value ? value : NULL;
}

static uniqd_status copy_text(const char *text, char **out, uniqd_error *err) {
    *out = strdup(text);
    return *out ? UNIQD_OK : error_set(err, UNIQD_E_NOMEM, "no memory for a client");
}

static uniqd_status read_token(struct channel *channel, const char *path, uniqd_error *err) {
    FILE *file;
    TRY(secret_open(path, S_IRWXG | S_IRWXO, &file, err));
    char text[MAX_TOKEN_FILE_BYTES + 1] = "", *rest;
    const bool is_whole = fread(text, 1, sizeof text - 1, file) < sizeof text - 1;
    fclose(file);
    const char *token = strtok_r(text, BLANKS, &rest);
    const uniqd_status status =
        is_whole && token && !strtok_r(NULL, BLANKS, &rest)
            ? copy_text(token, &channel->token, err)
            : error_set(err, UNIQD_E_INVALID, "%s must hold one token and nothing else", path);
    explicit_bzero(text, sizeof text);
    return status;
}

/* For TCP. Each file is read once, for all the channel's links. */
static uniqd_status load_credentials(struct channel *channel, const uniqd_options *options,
                                     uniqd_error *err) {
    struct tcp_address address;
    TRY(tcp_address_parse(channel->address, &address, err));
    if (address.uses_tls)
        TRY(tls_client_context(option_or_env(options->ca_file, "UNIQD_CA_FILE"), &channel->tls,
                               err));
    const char *token = option_or_env(options->token, "UNIQD_TOKEN");
    if (token) return copy_text(token, &channel->token, err);
    const char *path = option_or_env(NULL, "UNIQD_TOKEN_FILE");
    return path ? read_token(channel, path, err) : UNIQD_OK;
}

uniqd_status channel_open(struct channel *channel, const uniqd_options *options, uniqd_error *err) {
    const char *address = option_or_env(options->address, "UNIQD_ADDRESS");
    if (!address) {
        /* Dial now, so that systemd starts the daemon. Only a call that needs it sees a failure. */
        channel->transport = TRANSPORT_LOCAL;
        dial(channel, NO_DEADLINE);
        return UNIQD_OK;
    }
    if (strcmp(address, EMBEDDED_ADDRESS) == 0) return UNIQD_OK;
    channel->transport = transport_of(address);
    const bool is_tcp = channel->transport == TRANSPORT_TCP;
    /* Not quoted, since what comes before the @ would be a secret. */
    if ((is_tcp || !channel->transport) && strchr(address, '@'))
        return error_set(err, UNIQD_E_INVALID, "an address takes no @; set UNIQD_TOKEN instead");
    if (!channel->transport)
        return error_set(err, UNIQD_E_INVALID,
                         "the address '%.120s' is none of unix://PATH, ipc://PATH, "
                         "[tls+]tcp://HOST:PORT and " EMBEDDED_ADDRESS,
                         address);
    TRY(copy_text(address, &channel->given_address, err));
    channel->address = channel->given_address;
    if (is_tcp) TRY(load_credentials(channel, options, err));
    const struct deadline deadline = {.at = deadline_after(options->timeout_us)};
    return channel_connect(channel, deadline, err);
}
