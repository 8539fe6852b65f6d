#include "daemon/transport/local_endpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/rpc/dispatch.h"
#include "daemon/transport/local_socket.h"
#include "daemon/util/log.h"
#include "daemon/util/paths.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

enum {
    MAX_IN_FLIGHT = 256,
    /* A client that keeps to the limit, cancels included, never has this many replies unread. */
    MAX_UNSENT = 2 * MAX_IN_FLIGHT + 1,
    PACKETS_PER_TICK = 16,
    ACCEPTS_PER_TICK = 8,
    ACCEPT_RETRY_MS = 100,
};

struct local_endpoint {
    struct endpoint endpoint;
    struct services *services;
    struct ring_poller *poller;
    struct socket_path path;
    int socket;
    uv_poll_t poll;
    uv_timer_t retry;
    LIST_HEAD(, local_connection) connections;
    struct acceptor acceptor;
    uint8_t packet[LOCAL_MAX_FRAME];
};

struct unsent {
    STAILQ_ENTRY(unsent) link;
    struct charge charge;
    size_t size;
    uint8_t frame[];
};

struct local_connection {
    struct connection connection;
    struct local_endpoint *endpoint;
    LIST_ENTRY(local_connection) link;
    int socket;
    uv_poll_t poll;
    struct polled_ring ring;
    STAILQ_HEAD(, unsent) unsent;
    unsigned unsent_count;
    bool awaits_root_proof;
};

static struct local_connection *local_of(struct connection *connection) {
    return CONTAINER_OF(connection, struct local_connection, connection);
}

static struct tick *tick_of(const struct local_connection *local) {
    return local->connection.connections->tick;
}

static bool is_closing(const struct local_connection *local) {
    return uv_is_closing((const uv_handle_t *)&local->poll);
}

static void drop_first_unsent(struct local_connection *local) {
    struct unsent *first = STAILQ_FIRST(&local->unsent);
    STAILQ_REMOVE_HEAD(&local->unsent, link);
    local->unsent_count--;
    charge_release(&first->charge);
    free(first);
}

static void on_connection_closed(uv_handle_t *poll) {
    struct local_connection *local = poll->data;
    close(local->socket);
    polled_ring_close(&local->ring);
    while (local->unsent_count) drop_first_unsent(local);
    connection_end(&local->connection);
}

static void hang_up(struct connection *connection) {
    struct local_connection *local = local_of(connection);
    if (is_closing(local)) return;
    LIST_REMOVE(local, link);
    uv_close((uv_handle_t *)&local->poll, on_connection_closed);
}

static void on_connection_event(uv_poll_t *poll, int status, int events);

static bool may_read(const struct local_connection *local) {
    if (is_closing(local) || local->connection.throttle.waits_for) return false;
    /* Unread replies count against their user, and make no more once its quota is full. */
    return !local->unsent_count ||
           (local->unsent_count < MAX_UNSENT &&
            charge_shortage(charge_for(local->connection.user, ACCOUNT_HOST, 1)) == NO_SHORTAGE);
}

static void watch_connection(struct local_connection *local) {
    if (is_closing(local)) return;
    const int events =
        (may_read(local) ? UV_READABLE : 0) | (local->unsent_count ? UV_WRITABLE : 0);
    uv_poll_start(&local->poll, events | UV_DISCONNECT, on_connection_event);
}

/* For a connection that has something to read. If its user must wait, so does its socket. */
static bool admit_read(struct local_connection *local) {
    if (!may_read(local)) return false;
    if (connection_may_read(&local->connection)) return true;
    watch_connection(local);
    return false;
}

static void keep_unsent(struct local_connection *local, const struct iovec *parts,
                        size_t part_count) {
    struct unsent *unsent = malloc(sizeof *unsent + parts_size(parts, part_count));
    if (!unsent) {
        hang_up(&local->connection);
        return;
    }
    unsent->size = parts_join(parts, part_count, unsent->frame);
    unsent->charge = (struct charge){0};
    charge_force(&unsent->charge, charge_for(local->connection.user, ACCOUNT_HOST, unsent->size));
    STAILQ_INSERT_TAIL(&local->unsent, unsent, link);
    local->unsent_count++;
    watch_connection(local);
}

static void send_frame(struct request *request, const struct iovec *parts, size_t part_count) {
    struct local_connection *local = local_of(request->connection);
    if (is_closing(local)) return;
    ring_poller_note_reply(local->endpoint->poller, &local->ring);
    if (!local->unsent_count && ring_send(&local->ring.end, local->socket, parts, part_count))
        return;
    if (local->unsent_count || errno == EAGAIN) keep_unsent(local, parts, part_count);
    else hang_up(&local->connection);
}

static void send_unsent(struct local_connection *local) {
    for (struct unsent *first; (first = STAILQ_FIRST(&local->unsent)); drop_first_unsent(local)) {
        const struct iovec frame = {first->frame, first->size};
        if (ring_send_packet(&local->ring.end, local->socket, &frame, 1, -1)) continue;
        if (errno != EAGAIN) hang_up(&local->connection);
        break;
    }
    watch_connection(local);
}

/* The frame follows it in one allocation. Hangs up if there is no memory. */
static struct request *new_request(struct local_connection *local, size_t size, int descriptor) {
    struct request *request = malloc(sizeof *request + size);
    if (request)
        request_open(request, &local->connection, (uint8_t *)(request + 1), size, descriptor);
    else hang_up(&local->connection);
    return request;
}

/* Gives whether there was one. */
static bool receive_entry(struct local_connection *local) {
    size_t size;
    const enum ring_status next =
        is_closing(local) ? RING_EMPTY : ring_peek(&local->ring.end, &size);
    if (next == RING_CORRUPT) hang_up(&local->connection);
    struct request *request = next == RING_READY ? new_request(local, size, -1) : NULL;
    if (!request) return false;
    ring_take(&local->ring.end, request->frame, size);
    request_dispatch(request, size);
    return true;
}

static void handle_packet(struct local_connection *local, size_t size, int descriptor) {
    /* Only a misbehaving client has more entries ahead of a packet than the ring holds. */
    for (int i = 0; i < RING_MAX_ENTRIES && receive_entry(local); i++) continue;
    ring_count_packet(&local->ring.end);
    if (is_closing(local)) return;
    struct request *request = new_request(local, MIN(size, LOCAL_MAX_FRAME), descriptor);
    if (!request) return;
    memcpy(request->frame, local->endpoint->packet, request->frame_size);
    request_dispatch(request, size);
}

/* Gives whether there may be more to read. */
static bool receive_packet(struct local_connection *local) {
    struct polled_ring *ring = &local->ring;
    if (local->awaits_root_proof) {
        const enum root_proof proof = peek_root_proof(local->socket, local->endpoint->socket);
        if (proof == PROOF_NOT_YET) return false;
        local->awaits_root_proof = false;
        local->connection.is_proven_root = proof == PROOF_GIVEN;
    }
    int descriptor;
    const ssize_t size =
        packet_receive(local->socket, local->endpoint->packet, LOCAL_MAX_FRAME, &descriptor);
    if (size < 0) {
        if (errno != EAGAIN) hang_up(&local->connection);
        return false;
    }
    ring_poller_note_request(ring, tick_of(local)->clock_us);
    if (!ring_is_doorbell(&ring->end, (size_t)size)) handle_packet(local, (size_t)size, descriptor);
    if (descriptor >= 0) close(descriptor);
    return size > 0 && (!ring->map.data || ring_has_packet(&ring->end));
}

static bool has_entry(const struct polled_ring *ring) {
    return ring_peek(&ring->end, &(size_t){0}) != RING_EMPTY;
}

static bool serve_ring(struct polled_ring *ring) {
    struct local_connection *local = CONTAINER_OF(ring, struct local_connection, ring);
    for (int i = 0;
         i < PACKETS_PER_TICK && has_entry(ring) && admit_read(local) && receive_entry(local);
         i++) {
        ring_poller_note_request(ring, tick_of(local)->clock_us);
        connection_charge_time(&local->connection);
    }
    if (ring_has_packet(&ring->end)) tick_of(local)->has_socket_waiting = true;
    return may_read(local);
}

static uniqd_status open_mailbox(struct connection *connection, int memfd, uniqd_error *err) {
    struct polled_ring *ring = &local_of(connection)->ring;
    TRY(polled_ring_open(ring, memfd, serve_ring, err));
    connection->has_mailbox = ring->map.data != NULL;
    return UNIQD_OK;
}

static void read_socket(struct local_connection *local) {
    tick_read_clock(tick_of(local));
    bool has_more = true;
    for (int i = 0; i < PACKETS_PER_TICK && has_more && admit_read(local); i++) {
        has_more = receive_entry(local) || receive_packet(local);
        connection_charge_time(&local->connection);
    }
}

static void resume(struct connection *connection) {
    struct local_connection *local = local_of(connection);
    if (is_closing(local)) return;
    read_socket(local);
    watch_connection(local);
    ring_poller_watch(local->endpoint->poller, &local->ring);
}

static void on_connection_event(uv_poll_t *poll, int status, int events) {
    struct local_connection *local = poll->data;
    /* libuv reports a peer that left replies unread as an error. */
    if (status < 0 || events & UV_DISCONNECT) {
        hang_up(&local->connection);
        return;
    }
    if (events & UV_WRITABLE) send_unsent(local);
    if (events & UV_READABLE) read_socket(local);
    if (local->unsent_count) watch_connection(local);
    ring_poller_watch(local->endpoint->poller, &local->ring);
}

static void free_request(struct request *request) { free(request); }

static void free_connection(struct connection *connection) { free(local_of(connection)); }

static const struct transport_ops local_transport = {
    .max_payload = LOCAL_MAX_PAYLOAD,
    .max_in_flight = MAX_IN_FLIGHT,
    .passes_descriptors = true,
    .open_mailbox = open_mailbox,
    .send = send_frame,
    .free_request = free_request,
    .resume = resume,
    .hang_up = hang_up,
    .free_connection = free_connection,
};

static void adopt(struct local_endpoint *endpoint, int socket, struct ucred peer) {
    struct local_connection *local = calloc(1, sizeof *local);
    if (!local || uv_poll_init(&endpoint->services->loop, &local->poll, socket) != 0) {
        free(local);
        close(socket);
        return;
    }
    local->endpoint = endpoint;
    local->socket = socket;
    local->awaits_root_proof = peer.uid == 0;
    local->poll.data = local;
    STAILQ_INIT(&local->unsent);
    LIST_INSERT_HEAD(&endpoint->connections, local, link);
    connection_start(&local->connection, &local_transport, &endpoint->services->connections);
    if (connection_set_user(&local->connection, peer.uid, peer.pid, NULL) != UNIQD_OK)
        hang_up(&local->connection);
    watch_connection(local);
}

static void on_listener_event(uv_poll_t *poll, int status, int events);

static void resume_accepting(uv_timer_t *retry) {
    uv_poll_start(&CONTAINER_OF(retry, struct local_endpoint, retry)->poll, UV_READABLE,
                  on_listener_event);
}

static void on_listener_event(uv_poll_t *poll, int status, int events) {
    struct local_endpoint *endpoint = CONTAINER_OF(poll, struct local_endpoint, poll);
    /* systemd's socket has no path of ours, and keeps newcomers waiting for the next daemon. */
    if (services_are_stopping(endpoint->services) && !endpoint->path.address.sun_path[0]) {
        uv_poll_stop(poll);
        return;
    }
    struct ucred peer;
    int socket = -1;
    for (int i = 0; i < ACCEPTS_PER_TICK; i++) {
        socket = acceptor_accept(&endpoint->acceptor, endpoint->socket, &peer);
        if (socket < 0) break;
        adopt(endpoint, socket, peer);
    }
    if (socket < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        /* Out of descriptors or memory: the listener stays readable, and the loop would spin. */
        uv_poll_stop(poll);
        uv_timer_start(&endpoint->retry, resume_accepting, ACCEPT_RETRY_MS, 0);
    }
}

static void free_endpoint(uv_handle_t *retry) {
    free(CONTAINER_OF(retry, struct local_endpoint, retry));
}

static void on_listener_closed(uv_handle_t *poll) {
    struct local_endpoint *endpoint = CONTAINER_OF(poll, struct local_endpoint, poll);
    close(endpoint->socket);
    acceptor_close(&endpoint->acceptor);
    uv_close((uv_handle_t *)&endpoint->retry, free_endpoint);
}

static void close_endpoint(struct endpoint *base) {
    struct local_endpoint *endpoint = CONTAINER_OF(base, struct local_endpoint, endpoint);
    socket_path_release(&endpoint->path);
    while (!LIST_EMPTY(&endpoint->connections))
        hang_up(&LIST_FIRST(&endpoint->connections)->connection);
    uv_timer_stop(&endpoint->retry);
    uv_close((uv_handle_t *)&endpoint->poll, on_listener_closed);
}

uniqd_status local_endpoint_open(struct endpoint_context *shared, const char *path,
                                 struct endpoint **out, uniqd_error *err) {
    const int inherited = activation_take(&shared->activation, path);
    const int listener =
        inherited >= 0 ? inherited : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a socket");
    struct local_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint || uv_poll_init(&shared->services->loop, &endpoint->poll, listener) != 0) {
        free(endpoint);
        close(listener);
        return error_set(err, UNIQD_E_NOMEM, "no memory to listen on %s", path);
    }
    endpoint->endpoint.close = close_endpoint;
    endpoint->services = shared->services;
    endpoint->poller = &shared->ring_poller;
    endpoint->socket = listener;
    acceptor_open(&endpoint->acceptor);
    uv_timer_init(&shared->services->loop, &endpoint->retry);
    *out = &endpoint->endpoint;

    if (inherited < 0) TRY(socket_path_listen(path, listener, &endpoint->path, err));
    resume_accepting(&endpoint->retry);
    log_line("listening on unix://%s", path);
    return UNIQD_OK;
}
