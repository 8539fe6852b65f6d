#include "daemon/transport/ipc_endpoint.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/rpc/dispatch.h"
#include "daemon/transport/ipc_context.h"
#include "daemon/util/log.h"
#include "daemon/util/paths.h"
#include "proto/util/error.h"

/* A peer that keeps to its limit, cancels included, leaves at most half as many replies unread. */
enum { MAX_UNSENT = 4 * NNG_MAX_IN_FLIGHT };

struct ipc_connection {
    struct connection connection; /* its transport is NULL until it starts */
    struct ipc_endpoint *endpoint;
    nng_pipe pipe;
    uint64_t uid, pid;
    unsigned unsent_count;
    SLIST_ENTRY(ipc_connection) of_arrived, of_gone;
};

struct ipc_endpoint {
    struct endpoint endpoint;
    struct services *services;
    struct socket_path path;
    nng_socket socket;
    struct ipc_contexts contexts;
    uv_async_t wake;
    uint64_t last_send_us;

    pthread_mutex_t mutex;
    void *by_pipe; /* a tsearch() tree of the live connections */
    SLIST_HEAD(, ipc_connection) arrived, gone;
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

static struct ipc_connection *find(struct ipc_endpoint *endpoint, nng_pipe pipe) {
    pthread_mutex_lock(&endpoint->mutex);
    struct ipc_connection *peer = find_locked(endpoint, pipe);
    pthread_mutex_unlock(&endpoint->mutex);
    return peer;
}

static bool register_pipe(struct ipc_connection *peer) {
    struct ipc_endpoint *endpoint = peer->endpoint;
    if (nng_pipe_get_uint64(peer->pipe, NNG_OPT_IPC_PEER_UID, &peer->uid) != 0 ||
        nng_pipe_get_uint64(peer->pipe, NNG_OPT_IPC_PEER_PID, &peer->pid) != 0)
        return false;
    pthread_mutex_lock(&endpoint->mutex);
    const bool added = tsearch(peer, &endpoint->by_pipe, compare_pipes);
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
        uv_async_send(&endpoint->wake);
    }
    pthread_mutex_unlock(&endpoint->mutex);
}

static void on_pipe_removed(nng_pipe pipe, nng_pipe_ev event, void *context) {
    struct ipc_endpoint *endpoint = context;
    pthread_mutex_lock(&endpoint->mutex);
    struct ipc_connection *peer = find_locked(endpoint, pipe);
    if (peer) {
        tdelete(peer, &endpoint->by_pipe, compare_pipes);
        SLIST_INSERT_HEAD(&endpoint->gone, peer, of_gone);
        uv_async_send(&endpoint->wake);
    }
    pthread_mutex_unlock(&endpoint->mutex);
}

static struct connection *connection_of(struct ipc_endpoint *endpoint, nng_pipe pipe);

static void update_connections(struct ipc_endpoint *endpoint) {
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
        if (peer->connection.transport) connection_end(&peer->connection);
        else free(peer);
    }
}

static void hang_up(struct connection *connection) { nng_pipe_close(ipc_of(connection)->pipe); }

static struct ipc_context *context_of(struct request *request) {
    return CONTAINER_OF(request, struct ipc_context, request);
}

static void send_frame(struct request *request, const struct iovec *parts, size_t part_count) {
    struct ipc_connection *peer = ipc_of(request->connection);
    struct ipc_context *context = context_of(request);
    const size_t size = parts_size(parts, part_count);
    if (size >= CHARGE_UNIT)
        charge_force(&context->reply, charge_for(peer->connection.user, ACCOUNT_HOST, size));
    peer->endpoint->last_send_us = now_us();
    if (++peer->unsent_count > MAX_UNSENT || ipc_context_send(context, parts, part_count) != 0)
        hang_up(&peer->connection);
}

static void free_request(struct request *request) { ipc_context_end(context_of(request)); }

static void free_connection(struct connection *connection) { free(ipc_of(connection)); }

static const struct transport_ops transport = {.max_payload = NNG_MAX_PAYLOAD,
                                               .max_in_flight = NNG_MAX_IN_FLIGHT,
                                               .send = send_frame,
                                               .free_request = free_request,
                                               .hang_up = hang_up,
                                               .free_connection = free_connection};

/* NULL if the pipe has gone, or cannot be served. */
static struct connection *connection_of(struct ipc_endpoint *endpoint, nng_pipe pipe) {
    struct ipc_connection *peer = find(endpoint, pipe);
    if (!peer) return NULL;
    struct connection *connection = &peer->connection;
    if (!connection->transport)
        connection_start(connection, &transport, &endpoint->services->connections);
    if (connection->user ||
        connection_set_user(connection, (uid_t)peer->uid, (pid_t)peer->pid, NULL) == UNIQD_OK)
        return connection;
    return NULL;
}

/* Gives whether its user may send more in this tick. */
static bool serve(struct ipc_endpoint *endpoint, struct ipc_context *context) {
    struct connection *connection = connection_of(endpoint, context->pipe);
    if (!connection) {
        nng_pipe_close(context->pipe);
        ipc_context_end(context);
        return false;
    }
    const size_t size = nng_msg_len(context->message);
    request_open(&context->request, connection, nng_msg_body(context->message), size, -1);
    request_dispatch(&context->request, size);
    connection_charge_time(connection);
    return connection_has_budget(connection);
}

static void on_wake(uv_async_t *wake) {
    struct ipc_endpoint *endpoint = wake->data;
    update_connections(endpoint);
    for (nng_pipe pipe; ipc_contexts_reap(&endpoint->contexts, &pipe);) {
        struct ipc_connection *peer = find(endpoint, pipe);
        if (peer) peer->unsent_count--;
    }
    tick_read_clock(&endpoint->services->tick);
    for (struct ipc_context *context; (context = ipc_contexts_take(&endpoint->contexts));) {
        if (serve(endpoint, context)) continue;
        uv_async_send(wake);
        break;
    }
}

static void free_endpoint(uv_handle_t *wake) {
    struct ipc_endpoint *endpoint = wake->data;
    pthread_mutex_destroy(&endpoint->mutex);
    free(endpoint);
}

static bool has_peers(struct ipc_endpoint *endpoint) {
    pthread_mutex_lock(&endpoint->mutex);
    const bool any = endpoint->by_pipe != NULL;
    pthread_mutex_unlock(&endpoint->mutex);
    return any;
}

static void close_endpoint(struct endpoint *base) {
    struct ipc_endpoint *endpoint = CONTAINER_OF(base, struct ipc_endpoint, endpoint);
    while (now_us() < endpoint->last_send_us + NNG_FLUSH_US && has_peers(endpoint)) uv_sleep(1);
    nng_close(endpoint->socket); /* returns once every pipe has been reported gone */
    ipc_contexts_close(&endpoint->contexts);
    update_connections(endpoint);
    socket_path_release(&endpoint->path);
    uv_close((uv_handle_t *)&endpoint->wake, free_endpoint);
}

static int open_socket(struct ipc_endpoint *endpoint) {
    int failure = nng_rep0_open(&endpoint->socket);
    const nng_socket socket = endpoint->socket;
    if (!failure) failure = nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, NNG_MAX_MESSAGE);
    if (!failure) failure = nng_pipe_notify(socket, NNG_PIPE_EV_ADD_PRE, on_pipe_added, endpoint);
    if (!failure) failure = nng_pipe_notify(socket, NNG_PIPE_EV_ADD_POST, on_pipe_ready, endpoint);
    if (!failure)
        failure = nng_pipe_notify(socket, NNG_PIPE_EV_REM_POST, on_pipe_removed, endpoint);
    return failure ? failure : ipc_contexts_start(&endpoint->contexts, socket);
}

static int listen_on(struct ipc_endpoint *endpoint, const char *url) {
    nng_listener listener;
    int failure = nng_listener_create(&listener, endpoint->socket, url);
    if (!failure) failure = nng_listener_set_int(listener, NNG_OPT_IPC_PERMISSIONS, SOCKET_MODE);
    if (!failure) failure = nng_listener_start(listener, 0);
    if (!failure) log_line("listening on %s", url);
    return failure;
}

uniqd_status ipc_endpoint_open(struct endpoint_context *shared, const char *url,
                               struct endpoint **out, uniqd_error *err) {
    struct ipc_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint || uv_async_init(&shared->services->loop, &endpoint->wake, on_wake)) {
        free(endpoint);
        return error_set(err, UNIQD_E_NOMEM, "no memory to listen on %s", url);
    }
    endpoint->endpoint.close = close_endpoint;
    endpoint->services = shared->services;
    endpoint->wake.data = endpoint;
    pthread_mutex_init(&endpoint->mutex, NULL);
    ipc_contexts_init(&endpoint->contexts, &endpoint->wake);
    *out = &endpoint->endpoint;

    TRY(socket_path_lock(after_prefix(url, "ipc://"), &endpoint->path, err));
    int failure = open_socket(endpoint);
    if (!failure) failure = listen_on(endpoint, url);
    if (!failure) return UNIQD_OK;
    return error_set(err, UNIQD_E_SYSTEM, "cannot listen on %s: %s", url, nng_strerror(failure));
}
