#include "daemon/peer/connection.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/quota/groups.h"
#include "proto/util/error.h"
#include "proto/wire/plain.h"

/* So many of a user's connections past the limit stay open, to be told why they are refused. */
enum { MAX_REFUSED_CONNECTIONS = 16 };

struct process_watch {
    uv_poll_t poll;
    int pidfd;
};

static void on_peer_exit(uv_poll_t *poll, int status, int events) {
    struct connection *connection = poll->data;
    uv_poll_stop(poll);
    connection->transport->hang_up(connection);
}

/* A peer in another pid namespace cannot be watched. Its socket still tells of its end. */
static void watch_process(struct connection *connection, pid_t pid) {
    const int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0) return;
    struct process_watch *watch = malloc(sizeof *watch);
    if (!watch || uv_poll_init(connection->user->users->loop, &watch->poll, pidfd) != 0) {
        free(watch);
        close(pidfd);
        return;
    }
    watch->pidfd = pidfd;
    watch->poll.data = connection;
    uv_poll_start(&watch->poll, UV_READABLE, on_peer_exit);
    connection->peer_process = watch;
}

static void free_watch(uv_handle_t *poll) {
    struct process_watch *watch = CONTAINER_OF(poll, struct process_watch, poll);
    close(watch->pidfd);
    free(watch);
}

static void resume(struct throttle_waiter *waiter) {
    struct connection *connection = CONTAINER_OF(waiter, struct connection, throttle);
    connection->transport->resume(connection);
}

void connection_start(struct connection *connection, const struct transport_ops *transport,
                      struct connections *connections) {
    *connection = (struct connection){
        transport, connections, .throttle.resume = resume,
        .handles = {&connections->handles, .is_remote = transport->needs_token}};
    connections->count++;
    connections->metrics->connections_opened++;
    LIST_INSERT_HEAD(&connections->all, connection, link);
}

static uniqd_status charge_connection(struct connection *connection, struct user *user,
                                      uniqd_error *err) {
    if (user->is_barred)
        return error_set(err, UNIQD_E_DENIED,
                         "uid %u may not use this daemon (allow_users, allow_groups)", user->uid);
    return charge_take(&connection->charge, charge_for(user, ACCOUNT_CONNECTIONS, 1),
                       "the connection", err);
}

uniqd_status connection_set_user(struct connection *connection, uid_t uid, pid_t pid,
                                 uniqd_error *err) {
    struct user *user;
    TRY(user_join(connection->connections->users, uid, &user, err));
    groups_look_up(user);
    const uniqd_status status = charge_connection(connection, user, err);
    if (status != UNIQD_OK && user->refused_connections >= MAX_REFUSED_CONNECTIONS) {
        user_unref(user);
        return status;
    }
    user->refused_connections += status != UNIQD_OK;
    connection->user = connection->handles.user = user;
    connection->pid = pid;
    if (pid > 0) watch_process(connection, pid);
    return UNIQD_OK;
}

struct viewer connection_viewer(const struct connection *connection) {
    struct user *user = connection->user;
    /* Only an administrator can have issued a token for uid 0. */
    const bool is_trusted = connection->is_proven_root || connection->transport->needs_token ||
                            user->users->policy->trusts_any_root;
    return (struct viewer){user, .is_root = user_is_root(user) && is_trusted};
}

bool connection_withdraw_admission(struct connection *connection) {
    if (!connection->charge.user) return true;
    charge_release(&connection->charge);
    return ++connection->user->refused_connections <= MAX_REFUSED_CONNECTIONS;
}

uniqd_status connection_admit(struct connection *connection, uniqd_error *err) {
    if (connection->charge.user) return UNIQD_OK;
    TRY(charge_connection(connection, connection->user, err));
    connection->user->refused_connections--;
    return UNIQD_OK;
}

static struct throttle *throttle_of(const struct connection *connection) {
    return &connection->connections->tick->throttle;
}

static struct throttle_user *payer_of(const struct connection *connection) {
    return connection->user ? &connection->user->throttle : &throttle_of(connection)->anonymous;
}

bool connection_may_read(struct connection *connection) {
    return throttle_admit(throttle_of(connection), payer_of(connection), &connection->throttle);
}

void connection_charge_time(struct connection *connection) {
    struct tick *tick = connection->connections->tick;
    const uint64_t before = tick->clock_us;
    throttle_charge(&tick->throttle, payer_of(connection), tick_read_clock(tick) - before);
}

bool connection_has_budget(struct connection *connection) {
    return throttle_has_budget(throttle_of(connection), payer_of(connection));
}

static void free_if_done(struct connection *connection) {
    if (!connection->ended || connection->in_flight) return;
    if (connection->user) user_unref(connection->user);
    connection->transport->free_connection(connection);
}

void connection_end(struct connection *connection) {
    connection->ended = true;
    connection->connections->count--;
    LIST_REMOVE(connection, link);
    throttle_withdraw(throttle_of(connection), &connection->throttle);
    if (connection->user && !connection->charge.user) connection->user->refused_connections--;
    charge_release(&connection->charge);
    if (connection->peer_process)
        uv_close((uv_handle_t *)&connection->peer_process->poll, free_watch);
    connection->connections->on_end(connection);
    handles_release_all(&connection->handles);
    free_if_done(connection);
}

void request_open(struct request *request, struct connection *connection, uint8_t *frame,
                  size_t frame_size, int descriptor) {
    *request = (struct request){.connection = connection,
                                .frame = frame,
                                .frame_size = frame_size,
                                .descriptor = descriptor};
    connection->in_flight++;
}

uniqd_status request_charge(struct request *request, uint64_t bytes, const char *what,
                            uniqd_error *err) {
    request->memory_bytes += bytes;
    /* The limit on jobs bounds these, and a user whose memory is full can still ask. */
    if (request->memory_bytes < CHARGE_UNIT) return UNIQD_OK;
    return charge_grow(&request->memory,
                       charge_for(request->connection->user, ACCOUNT_HOST, request->memory_bytes),
                       what, err);
}

static void send_reply(struct request *request, struct iovec head, const struct iovec *payload,
                       size_t payload_parts) {
    struct connection *connection = request->connection;
    charge_release(&request->job);
    charge_release(&request->memory);
    struct iovec parts[1 + ROLE_COUNT];
    parts[0] = head;
    for (size_t i = 0; i < payload_parts; i++) parts[1 + i] = payload[i];
    if (!connection->ended) connection->transport->send(request, parts, 1 + payload_parts);
    struct tick *tick = connection->connections->tick;
    if (!connection->has_mailbox && tick->may_spin) tick->awake_until_us = now_us() + BUSY_POLL_US;

    connection->transport->free_request(request);
    connection->in_flight--;
    free_if_done(connection);
}

void request_reply(struct request *request, uniqd_status status, const uniqd_error *error,
                   Uniqd__Reply *reply, const struct iovec *payload, size_t payload_parts) {
    reply->id = request->id;
    reply->status = (Uniqd__Status)status;
    if (status != UNIQD_OK) reply->message = (char *)error->message;
    uint8_t head[FRAME_MAX_HEAD];
    static uniqd_error too_long; /* only the loop replies */
    /* Measuring costs as much as packing, and these two have a bounded size. */
    const bool is_short = reply->kind_case == UNIQD__REPLY__KIND_HELLO ||
                          reply->kind_case == UNIQD__REPLY__KIND_RESULT;
    if (!is_short && frame_head_size(&reply->base) > sizeof head) {
        reply->kind_case = UNIQD__REPLY__KIND__NOT_SET;
        reply->status = (Uniqd__Status)error_internal(&too_long, "a reply outgrew its message");
        reply->message = too_long.message;
    }
    send_reply(request, (struct iovec){head, frame_write_head(&reply->base, head)}, payload,
               payload_parts);
}

void request_reply_with_result(struct request *request, uniqd_status status,
                               const uniqd_error *error, const uniqd_result *result,
                               const struct iovec *payload, size_t payload_parts) {
    if (request->is_plain && status == UNIQD_OK) {
        uint8_t head[PLAIN_MAX_RESULT];
        send_reply(request, (struct iovec){head, plain_result_write(result, request->id, head)},
                   payload, payload_parts);
        return;
    }
    Uniqd__Result message;
    result_encode(result, &message);
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_RESULT;
    reply.result = &message;
    request_reply(request, status, error, &reply, payload, payload_parts);
}

void request_answer(struct request *request, uniqd_status status, const uniqd_error *error) {
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    request_reply(request, status, error, &reply, NULL, 0);
}

void request_reply_with_handle(struct request *request, struct buffer *buffer) {
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    uniqd_error error;
    uniqd_status status = UNIQD_OK;
    if (!request->connection->ended)
        status = handle_issue(&request->connection->handles, buffer, &reply.handle, &error);
    if (status == UNIQD_OK) reply.kind_case = UNIQD__REPLY__KIND_HANDLE;
    buffer_unref(buffer);
    request_reply(request, status, &error, &reply, NULL, 0);
}
