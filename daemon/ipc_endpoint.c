/* The ipc:// endpoint: a raw nng reply socket, one frame to a message.
 *
 * nng's threads report pipes coming and going; they touch only what the mutex guards. The loop
 * starts a pipe's connection when it hears of it, or at its first message if that comes sooner.
 */
#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/endpoint.h"
#include "daemon/log.h"
#include "daemon/paths.h"
#include "daemon/request.h"
#include "daemon/server.h"
#include "proto/error.h"
#include "proto/frame.h"

enum {
    MESSAGES_PER_TURN = 64,
    SOCKET_QUEUE_DEPTH = 64,
};

struct ipc_connection {
    struct connection connection; /* its server is NULL until it starts */
    struct ipc_endpoint *endpoint;
    nng_pipe pipe;
    uint64_t uid, pid;
    SLIST_ENTRY(ipc_connection) of_arrived, of_gone;
};

struct ipc_endpoint {
    struct endpoint endpoint;
    struct server *server;
    struct socket_path path;
    nng_socket socket;
    uv_poll_t readable;
    uv_async_t pipes_changed;
    uint64_t last_send_us;

    pthread_mutex_t mutex;
    void *by_pipe; /* a tsearch() tree of the live connections */
    unsigned pipe_count;
    SLIST_HEAD(, ipc_connection) arrived, gone;
};

struct ipc_envelope {
    struct envelope envelope;
    nng_msg *message; /* its header routes the reply */
};

static struct ipc_connection *ipc_of(struct connection *connection) {
    return CONTAINER_OF(connection, struct ipc_connection, connection);
}

static int compare_pipes(const void *a, const void *b) {
    const struct ipc_connection *left = a, *right = b;
    return nng_pipe_id(left->pipe) - nng_pipe_id(right->pipe);
}

static struct ipc_connection *find_locked(struct ipc_endpoint *endpoint, nng_pipe pipe) {
    struct ipc_connection *const *node =
        tfind(&(struct ipc_connection){.pipe = pipe}, &endpoint->by_pipe, compare_pipes);
    return node ? *node : NULL;
}

static bool register_pipe(struct ipc_connection *peer) {
    struct ipc_endpoint *endpoint = peer->endpoint;
    if (nng_pipe_get_uint64(peer->pipe, NNG_OPT_IPC_PEER_UID, &peer->uid) != 0 ||
        nng_pipe_get_uint64(peer->pipe, NNG_OPT_IPC_PEER_PID, &peer->pid) != 0)
        return false;
    pthread_mutex_lock(&endpoint->mutex);
    const bool added = endpoint->pipe_count < MAX_CONNECTIONS_PER_ENDPOINT &&
                       tsearch(peer, &endpoint->by_pipe, compare_pipes);
    endpoint->pipe_count += added;
    pthread_mutex_unlock(&endpoint->mutex);
    return added;
}

static void on_pipe_added(nng_pipe pipe, nng_pipe_ev event, void *endpoint) {
    struct ipc_connection *peer = malloc(sizeof *peer);
    if (peer) *peer = (struct ipc_connection){.endpoint = endpoint, .pipe = pipe};
    if (peer && register_pipe(peer)) return;
    free(peer);
    nng_pipe_close(pipe);
}

/* A peer that never speaks must count against its user too. */
static void on_pipe_ready(nng_pipe pipe, nng_pipe_ev event, void *context) {
    struct ipc_endpoint *endpoint = context;
    pthread_mutex_lock(&endpoint->mutex);
    struct ipc_connection *peer = find_locked(endpoint, pipe);
    if (peer) {
        SLIST_INSERT_HEAD(&endpoint->arrived, peer, of_arrived);
        uv_async_send(&endpoint->pipes_changed);
    }
    pthread_mutex_unlock(&endpoint->mutex);
}

static void on_pipe_removed(nng_pipe pipe, nng_pipe_ev event, void *context) {
    struct ipc_endpoint *endpoint = context;
    pthread_mutex_lock(&endpoint->mutex);
    struct ipc_connection *peer = find_locked(endpoint, pipe);
    if (peer) {
        tdelete(peer, &endpoint->by_pipe, compare_pipes);
        endpoint->pipe_count--;
        SLIST_INSERT_HEAD(&endpoint->gone, peer, of_gone);
        uv_async_send(&endpoint->pipes_changed);
    }
    pthread_mutex_unlock(&endpoint->mutex);
}

static struct connection *connection_of(struct ipc_endpoint *endpoint, nng_pipe pipe);

static void update_connections(uv_async_t *pipes_changed) {
    struct ipc_endpoint *endpoint = pipes_changed->data;
    pthread_mutex_lock(&endpoint->mutex);
    struct ipc_connection *peer = SLIST_FIRST(&endpoint->gone);
    struct ipc_connection *arrived = SLIST_FIRST(&endpoint->arrived);
    SLIST_INIT(&endpoint->gone);
    SLIST_INIT(&endpoint->arrived);
    pthread_mutex_unlock(&endpoint->mutex);
    for (; arrived; arrived = SLIST_NEXT(arrived, of_arrived))
        if (!connection_of(endpoint, arrived->pipe)) nng_pipe_close(arrived->pipe);
    for (struct ipc_connection *next; peer; peer = next) {
        next = SLIST_NEXT(peer, of_gone);
        if (peer->connection.server) connection_end(&peer->connection);
        else free(peer);
    }
}

static void hang_up(struct connection *connection) { nng_pipe_close(ipc_of(connection)->pipe); }

static void send_frame(struct envelope *envelope, const struct iovec *parts, size_t part_count) {
    struct ipc_endpoint *endpoint = ipc_of(envelope->connection)->endpoint;
    nng_msg *request = CONTAINER_OF(envelope, struct ipc_envelope, envelope)->message;
    nng_msg *reply = NULL;
    int failure = nng_msg_alloc(&reply, parts_size(parts, part_count));
    if (!failure)
        failure =
            nng_msg_header_append(reply, nng_msg_header(request), nng_msg_header_len(request));
    if (!failure) {
        parts_join(parts, part_count, nng_msg_body(reply));
        /* This waits for nng's own thread at most, never for a peer. */
        failure = nng_sendmsg(endpoint->socket, reply, 0);
    }
    endpoint->last_send_us = now_us();
    if (!failure) return;
    if (reply) nng_msg_free(reply);
    hang_up(envelope->connection);
}

static void free_envelope(struct envelope *envelope) {
    struct ipc_envelope *whole = CONTAINER_OF(envelope, struct ipc_envelope, envelope);
    nng_msg_free(whole->message);
    free(whole);
}

static void free_connection(struct connection *connection) { free(ipc_of(connection)); }

static const struct transport transport = {.max_payload = NNG_MAX_PAYLOAD,
                                           .max_in_flight = NNG_MAX_IN_FLIGHT,
                                           .send = send_frame,
                                           .free_envelope = free_envelope,
                                           .hang_up = hang_up,
                                           .free_connection = free_connection};

/* NULL if the pipe has gone, or cannot be served. */
static struct connection *connection_of(struct ipc_endpoint *endpoint, nng_pipe pipe) {
    pthread_mutex_lock(&endpoint->mutex);
    struct ipc_connection *peer = find_locked(endpoint, pipe);
    pthread_mutex_unlock(&endpoint->mutex);
    if (!peer) return NULL;
    struct connection *connection = &peer->connection;
    if (!connection->server) connection_start(connection, &transport, endpoint->server);
    if (connection->user ||
        connection_set_user(connection, (uid_t)peer->uid, (pid_t)peer->pid, NULL) == UNIQD_OK)
        return connection;
    return NULL;
}

static void on_readable(uv_poll_t *readable, int status, int events) {
    struct ipc_endpoint *endpoint = readable->data;
    nng_msg *message;
    for (int i = 0;
         i < MESSAGES_PER_TURN && nng_recvmsg(endpoint->socket, &message, NNG_FLAG_NONBLOCK) == 0;
         i++) {
        struct connection *connection = connection_of(endpoint, nng_msg_get_pipe(message));
        struct ipc_envelope *whole = connection ? malloc(sizeof *whole) : NULL;
        if (!whole) {
            nng_pipe_close(nng_msg_get_pipe(message));
            nng_msg_free(message);
            continue;
        }
        whole->message = message;
        envelope_open(&whole->envelope, connection, nng_msg_body(message), nng_msg_len(message),
                      -1);
        request_handle(&whole->envelope, nng_msg_len(message));
    }
}

static void free_endpoint(uv_handle_t *pipes_changed) {
    struct ipc_endpoint *endpoint = pipes_changed->data;
    pthread_mutex_destroy(&endpoint->mutex);
    free(endpoint);
}

static bool has_peers(struct ipc_endpoint *endpoint) {
    pthread_mutex_lock(&endpoint->mutex);
    const bool any = endpoint->pipe_count > 0;
    pthread_mutex_unlock(&endpoint->mutex);
    return any;
}

static void close_socket(struct ipc_endpoint *endpoint) {
    while (now_us() < endpoint->last_send_us + NNG_FLUSH_US && has_peers(endpoint)) uv_sleep(1);
    nng_close(endpoint->socket); /* returns once every pipe has been reported gone */
    update_connections(&endpoint->pipes_changed);
    socket_path_release(&endpoint->path);
    uv_close((uv_handle_t *)&endpoint->pipes_changed, free_endpoint);
}

static void on_readable_closed(uv_handle_t *readable) { close_socket(readable->data); }

static void close_endpoint(struct endpoint *base) {
    struct ipc_endpoint *endpoint = CONTAINER_OF(base, struct ipc_endpoint, endpoint);
    if (endpoint->readable.data) uv_close((uv_handle_t *)&endpoint->readable, on_readable_closed);
    else close_socket(endpoint);
}

static int open_socket(struct ipc_endpoint *endpoint) {
    int descriptor = -1;
    int failure = nng_rep0_open_raw(&endpoint->socket);
    const nng_socket socket = endpoint->socket;
    if (!failure) failure = nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, NNG_MAX_MESSAGE);
    if (!failure) failure = nng_socket_set_int(socket, NNG_OPT_SENDBUF, SOCKET_QUEUE_DEPTH);
    if (!failure) failure = nng_socket_set_int(socket, NNG_OPT_RECVBUF, SOCKET_QUEUE_DEPTH);
    if (!failure) failure = nng_pipe_notify(socket, NNG_PIPE_EV_ADD_PRE, on_pipe_added, endpoint);
    if (!failure) failure = nng_pipe_notify(socket, NNG_PIPE_EV_ADD_POST, on_pipe_ready, endpoint);
    if (!failure)
        failure = nng_pipe_notify(socket, NNG_PIPE_EV_REM_POST, on_pipe_removed, endpoint);
    if (!failure) failure = nng_socket_get_int(socket, NNG_OPT_RECVFD, &descriptor);
    if (failure) return failure;
    if (uv_poll_init(&endpoint->server->loop, &endpoint->readable, descriptor) != 0)
        return NNG_ENOMEM;
    endpoint->readable.data = endpoint;
    uv_poll_start(&endpoint->readable, UV_READABLE, on_readable);
    return 0;
}

static int listen_on(struct ipc_endpoint *endpoint, const char *url) {
    nng_listener listener;
    int failure = nng_listener_create(&listener, endpoint->socket, url);
    if (!failure) failure = nng_listener_set_int(listener, NNG_OPT_IPC_PERMISSIONS, SOCKET_MODE);
    if (!failure) failure = nng_listener_start(listener, 0);
    if (!failure) log_line("listening on %s", url);
    return failure;
}

uniqd_status ipc_endpoint_open(struct server *server, const char *url, struct endpoint **out,
                               uniqd_error *err) {
    struct ipc_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint || uv_async_init(&server->loop, &endpoint->pipes_changed, update_connections)) {
        free(endpoint);
        return error_set(err, UNIQD_E_NOMEM, "no memory to listen on %s", url);
    }
    endpoint->endpoint.close = close_endpoint;
    endpoint->server = server;
    endpoint->pipes_changed.data = endpoint;
    pthread_mutex_init(&endpoint->mutex, NULL);
    *out = &endpoint->endpoint;

    TRY(socket_path_claim(after_prefix(url, "ipc://"), &endpoint->path, err));
    int failure = open_socket(endpoint);
    if (!failure) failure = listen_on(endpoint, url);
    if (!failure) return UNIQD_OK;
    return error_set(err, UNIQD_E_SYSTEM, "cannot listen on %s: %s", url, nng_strerror(failure));
}
