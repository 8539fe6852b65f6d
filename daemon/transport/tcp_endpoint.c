#include "daemon/transport/tcp_endpoint.h"

#include <pthread.h>
#include <stdlib.h>

#include "daemon/rpc/dispatch.h"
#include "daemon/transport/preauth.h"
#include "daemon/util/log.h"
#include "proto/net/sp_stream.h"
#include "proto/util/error.h"

enum {
    READ_AHEAD = 2, /* requests, of each peer */
    ACCEPT_RETRY_MS = 100,
};

struct tcp_connection {
    struct connection connection;
    struct tcp_endpoint *endpoint;
    struct sp_stream *sp;
    struct preauth_entry preauth;
    struct charge backlog; /* replies that it has left unread */
    LIST_ENTRY(tcp_connection) link;
    TAILQ_ENTRY(tcp_connection) ready;
    atomic_bool is_readable; /* a request or the end; nng's threads set it for serve_peer() */
    bool is_listed;          /* not while it is being served or throttled */
};

struct tcp_endpoint {
    struct endpoint endpoint;
    struct services *services;
    struct tls_context *const *tls; /* which a reload replaces; NULL for tcp:// */
    nng_stream_listener *listener;
    nng_aio *accepting;
    bool is_pausing;          /* the aio sleeps, after a failure */
    atomic_bool has_accepted; /* on_accepted() releases the aio's result, on_wake() acquires it */
    LIST_HEAD(, tcp_connection) peers;
    struct preauth_list preauth;
    uv_async_t wake;

    pthread_mutex_t mutex; /* guards these two, and each peer's is_listed */
    TAILQ_HEAD(, tcp_connection) ready;
    unsigned ready_count;
};

struct tcp_request {
    struct request request;
    struct sp_message *message;
};

/* The transport */

static struct tcp_connection *peer_of(struct connection *connection) {
    return CONTAINER_OF(connection, struct tcp_connection, connection);
}

static void hang_up(struct connection *connection) {
    if (!connection->ended) sp_stream_abort(peer_of(connection)->sp);
}

static void charge_backlog(struct tcp_connection *peer) {
    const size_t bytes = sp_stream_backlog(peer->sp);
    charge_release(&peer->backlog);
    if (bytes >= CHARGE_UNIT && peer->connection.user)
        charge_force(&peer->backlog, charge_for(peer->connection.user, ACCOUNT_HOST, bytes));
}

static void send_frame(struct request *request, const struct iovec *parts, size_t part_count) {
    struct sp_message *message = CONTAINER_OF(request, struct tcp_request, request)->message;
    const struct iovec backtrace = {message->bytes, message->backtrace_bytes};
    if (sp_stream_send(peer_of(request->connection)->sp, backtrace, parts, part_count, NULL))
        hang_up(request->connection);
    charge_backlog(peer_of(request->connection));
}

static void free_request(struct request *request) {
    struct tcp_request *whole = CONTAINER_OF(request, struct tcp_request, request);
    free(whole->message);
    free(whole);
}

static void free_connection(struct connection *connection) { free(peer_of(connection)); }

static void resume(struct connection *connection);

static const struct transport_ops transport = {.max_payload = NNG_MAX_PAYLOAD,
                                               .max_in_flight = NNG_MAX_IN_FLIGHT,
                                               .needs_token = true,
                                               .send = send_frame,
                                               .free_request = free_request,
                                               .resume = resume,
                                               .hang_up = hang_up,
                                               .free_connection = free_connection};

/* Peers */

static void list_if(struct tcp_connection *peer, bool is_wanted) {
    struct tcp_endpoint *endpoint = peer->endpoint;
    if (is_wanted && !peer->is_listed) {
        TAILQ_INSERT_TAIL(&endpoint->ready, peer, ready);
        endpoint->ready_count++;
        uv_async_send(&endpoint->wake);
    } else if (!is_wanted && peer->is_listed) {
        TAILQ_REMOVE(&endpoint->ready, peer, ready);
        endpoint->ready_count--;
    }
    peer->is_listed = is_wanted;
}

static void set_listed(struct tcp_connection *peer, bool is_listed) {
    pthread_mutex_lock(&peer->endpoint->mutex);
    list_if(peer, is_listed);
    pthread_mutex_unlock(&peer->endpoint->mutex);
}

static void set_readable(void *context, bool is_readable) {
    struct tcp_connection *peer = context;
    peer->is_readable = is_readable;
    if (is_readable) set_listed(peer, true);
}

static void on_drained(void *peer) { set_listed(peer, true); }

static void end_peer(struct tcp_connection *peer) {
    sp_stream_close(peer->sp);
    set_listed(peer, false);
    charge_release(&peer->backlog);
    preauth_remove(&peer->preauth);
    LIST_REMOVE(peer, link);
    connection_end(&peer->connection);
}

static void reject(struct preauth_entry *preauth) {
    struct tcp_connection *peer = CONTAINER_OF(preauth, struct tcp_connection, preauth);
    peer->endpoint->services->metrics.preauth_dropped++;
    end_peer(peer);
}

/* Takes one request, or the end. */
static void serve_peer(struct tcp_connection *peer) {
    struct tcp_endpoint *endpoint = peer->endpoint;
    charge_backlog(peer);
    if (!peer->is_readable || !connection_may_read(&peer->connection)) return;
    tick_read_clock(&endpoint->services->tick);
    struct tcp_request *whole = malloc(sizeof *whole);
    if (!whole || sp_stream_receive(peer->sp, &whole->message, NULL) != UNIQD_OK) {
        free(whole);
        end_peer(peer);
        return;
    }
    const struct iovec frame = sp_message_frame(whole->message);
    request_open(&whole->request, &peer->connection, frame.iov_base, frame.iov_len, -1);
    request_dispatch(&whole->request, frame.iov_len);
    connection_charge_time(&peer->connection);
    /* Only a connection that its user pays for may stay. */
    if (peer->connection.charge.user) preauth_remove(&peer->preauth);
    if (peer->is_readable) set_listed(peer, true);
}

static void resume(struct connection *connection) { serve_peer(peer_of(connection)); }

static void serve_peers(struct tcp_endpoint *endpoint) {
    pthread_mutex_lock(&endpoint->mutex);
    for (unsigned left = endpoint->ready_count; left && endpoint->ready_count; left--) {
        struct tcp_connection *first = TAILQ_FIRST(&endpoint->ready);
        list_if(first, false);
        pthread_mutex_unlock(&endpoint->mutex);
        serve_peer(first);
        pthread_mutex_lock(&endpoint->mutex);
    }
    if (endpoint->ready_count) uv_async_send(&endpoint->wake);
    pthread_mutex_unlock(&endpoint->mutex);
}

static void start_peer(struct tcp_endpoint *endpoint, nng_stream *stream) {
    const struct host host = host_of_peer(stream);
    struct tcp_connection *peer = calloc(1, sizeof *peer);
    struct tls *tls = NULL;
    if (!peer || (endpoint->tls ? tls_accept(*endpoint->tls, &tls, NULL) != UNIQD_OK
                                : !host_is_loopback(host))) {
        nng_stream_free(stream);
        free(peer);
        return;
    }
    peer->endpoint = endpoint;
    const struct sp_stream_options options = {.is_server = true,
                                              .max_frame = NNG_MAX_MESSAGE - SP_ID_BYTES,
                                              .max_untaken = READ_AHEAD,
                                              .max_unsent = NNG_MAX_IN_FLIGHT,
                                              .notify = set_readable,
                                              .notify_drained = on_drained,
                                              .context = peer};
    if (sp_stream_open(&options, stream, tls, &peer->sp, NULL) != UNIQD_OK) {
        set_listed(peer, false);
        free(peer);
        return;
    }
    connection_start(&peer->connection, &transport, &endpoint->services->connections);
    LIST_INSERT_HEAD(&endpoint->peers, peer, link);
    preauth_add(&endpoint->preauth, &peer->preauth, host);
}

/* The listener */

static void on_accepted(void *context) {
    struct tcp_endpoint *endpoint = context;
    endpoint->has_accepted = true;
    uv_async_send(&endpoint->wake);
}

/* NULL unless the aio has just accepted one. */
static nng_stream *accepted_stream(const struct tcp_endpoint *endpoint) {
    if (endpoint->is_pausing || nng_aio_result(endpoint->accepting)) return NULL;
    return nng_aio_get_output(endpoint->accepting, 0);
}

static void accept_next(struct tcp_endpoint *endpoint) {
    nng_stream *stream = accepted_stream(endpoint);
    if (stream) start_peer(endpoint, stream);
    endpoint->is_pausing = !stream && !endpoint->is_pausing;
    if (endpoint->is_pausing) {
        log_warning("cannot accept a TCP connection: %s",
                    nng_strerror(nng_aio_result(endpoint->accepting)));
        nng_sleep_aio(ACCEPT_RETRY_MS, endpoint->accepting);
    } else {
        nng_stream_listener_accept(endpoint->listener, endpoint->accepting);
    }
}

static void on_wake(uv_async_t *wake) {
    struct tcp_endpoint *endpoint = wake->data;
    serve_peers(endpoint);
    if (atomic_exchange(&endpoint->has_accepted, false)) accept_next(endpoint);
}

static void stop_listening(struct tcp_endpoint *endpoint) {
    if (endpoint->listener) nng_stream_listener_close(endpoint->listener);
    if (endpoint->accepting) {
        nng_aio_stop(endpoint->accepting);
        nng_stream *unserved = endpoint->has_accepted ? accepted_stream(endpoint) : NULL;
        if (unserved) nng_stream_free(unserved);
        nng_aio_free(endpoint->accepting);
    }
    if (endpoint->listener) nng_stream_listener_free(endpoint->listener);
}

static void free_endpoint(uv_handle_t *wake) {
    struct tcp_endpoint *endpoint = wake->data;
    pthread_mutex_destroy(&endpoint->mutex);
    free(endpoint);
}

static void on_timer_closed(uv_handle_t *timer) {
    struct tcp_endpoint *endpoint = CONTAINER_OF(timer, struct tcp_endpoint, preauth.timer);
    uv_close((uv_handle_t *)&endpoint->wake, free_endpoint);
}

static void close_endpoint(struct endpoint *base) {
    struct tcp_endpoint *endpoint = CONTAINER_OF(base, struct tcp_endpoint, endpoint);
    stop_listening(endpoint);
    endpoint->has_accepted = false;
    const uint64_t deadline = deadline_after(NNG_FLUSH_US);
    for (struct tcp_connection *peer = LIST_FIRST(&endpoint->peers), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        while (sp_stream_is_sending(peer->sp) && now_us() < deadline) uv_sleep(1);
        end_peer(peer);
    }
    uv_close((uv_handle_t *)&endpoint->preauth.timer, on_timer_closed);
}

static int listen_on(struct tcp_endpoint *endpoint, const char *url, int *port) {
    int failure = nng_aio_alloc(&endpoint->accepting, on_accepted, endpoint);
    if (!failure) failure = nng_stream_listener_alloc(&endpoint->listener, url);
    nng_stream_listener *listener = endpoint->listener;
    if (!failure) failure = nng_stream_listener_set_bool(listener, NNG_OPT_TCP_NODELAY, true);
    /* Or a machine that is switched off would keep its arrays for ever. */
    if (!failure) failure = nng_stream_listener_set_bool(listener, NNG_OPT_TCP_KEEPALIVE, true);
    if (!failure) failure = nng_stream_listener_listen(listener);
    if (!failure) failure = nng_stream_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, port);
    if (!failure) nng_stream_listener_accept(listener, endpoint->accepting);
    return failure;
}

uniqd_status tcp_endpoint_open(struct endpoint_context *shared, const char *url,
                               struct endpoint **out, uniqd_error *err) {
    struct tcp_address address;
    TRY(tcp_address_parse(url, &address, err));
    struct tcp_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint || uv_async_init(&shared->services->loop, &endpoint->wake, on_wake)) {
        free(endpoint);
        return error_set(err, UNIQD_E_NOMEM, "no memory to listen on %s", url);
    }
    endpoint->endpoint.close = close_endpoint;
    endpoint->services = shared->services;
    endpoint->tls = address.uses_tls ? &shared->tls : NULL;
    endpoint->wake.data = endpoint;
    pthread_mutex_init(&endpoint->mutex, NULL);
    TAILQ_INIT(&endpoint->ready);
    preauth_init(&endpoint->preauth, &shared->services->loop,
                 shared->services->options->token_seconds, reject);
    *out = &endpoint->endpoint;

    int port;
    const int failure = listen_on(endpoint, address.plain_url, &port);
    if (failure)
        return error_set(err, UNIQD_E_SYSTEM, "cannot listen on %s: %s", url,
                         nng_strerror(failure));
    log_line("listening on %.*s:%d", (int)(strrchr(url, ':') - url), url, port);
    return UNIQD_OK;
}
