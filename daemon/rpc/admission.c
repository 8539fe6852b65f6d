#include "daemon/rpc/admission.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/util/error.h"

uniqd_status admission_authenticate(struct connection *connection, const char *token,
                                    uniqd_error *err) {
    uid_t uid;
    if (!connection->transport->needs_token) return UNIQD_OK;
    if (!*token)
        return error_set(err, UNIQD_E_DENIED,
                         "TCP needs a token; set UNIQD_TOKEN or UNIQD_TOKEN_FILE");
    if (!tokens_identify(&services_of(connection)->tokens, token, &uid))
        return error_set(err, UNIQD_E_DENIED, "the daemon does not know this token");
    if (!connection->user) TRY(connection_set_user(connection, uid, 0, err));
    if (connection->user->uid != uid)
        return error_set(err, UNIQD_E_DENIED, "this connection began with another user's token");
    memcpy(connection->token, token, strlen(token) + 1);
    return UNIQD_OK;
}

static uniqd_status too_many(const struct connection *connection, uniqd_error *err) {
    return error_set(err, UNIQD_E_LIMIT,
                     "the connection already has its limit of %u requests in flight",
                     connection->transport->max_in_flight);
}

static uniqd_status admit_work(const struct connection *connection, uniqd_error *err) {
    if (services_are_stopping(services_of(connection)))
        return error_set(err, UNIQD_E_UNAVAILABLE, "the daemon is stopping");
    if (connection->in_flight > connection->transport->max_in_flight + connection->waiting_cancels)
        return too_many(connection, err);
    idle_watch(&services_of(connection)->idle);
    return UNIQD_OK;
}

/* No quota keeps a user from looking, or from giving something back. */
uniqd_status admission_check(struct request *request, const Uniqd__Request *message,
                             uniqd_error *err) {
    struct connection *connection = request->connection;
    TRY(connection_admit(connection, err));
    switch (message->kind_case) {
    case UNIQD__REQUEST__KIND_HELLO:
    case UNIQD__REQUEST__KIND_REPORT:
    case UNIQD__REQUEST__KIND_METRICS:
    case UNIQD__REQUEST__KIND_LIST:
    case UNIQD__REQUEST__KIND_LIST_JOBS: return UNIQD_OK;
    case UNIQD__REQUEST__KIND_CANCEL:
    case UNIQD__REQUEST__KIND_CANCEL_JOB:
        if (connection->waiting_cancels >= connection->transport->max_in_flight)
            return too_many(connection, err);
        break;
    case UNIQD__REQUEST__KIND_RELEASE:
    case UNIQD__REQUEST__KIND_ABANDON:
    case UNIQD__REQUEST__KIND_REMOVE: TRY(admit_work(connection, err)); break;
    default:
        TRY(admit_work(connection, err));
        TRY(charge_take(&request->job, charge_for(connection->user, ACCOUNT_JOBS, 1), "the request",
                        err));
    }
    return request_charge(request, request->frame_size, "the request", err);
}

struct held_request {
    STAILQ_ENTRY(held_request) link;
    struct request *request;
    int descriptor;
    struct charge count, memory, file;
};

static void refund(struct held_request *held) {
    charge_release(&held->count);
    charge_release(&held->memory);
    charge_release(&held->file);
}

static uniqd_status charge_held(struct held_request *held, uniqd_error *err) {
    const struct request *request = held->request;
    struct user *user = request->connection->user;
    const char *what = "a request that waits for its user's groups";
    TRY(charge_take(&held->count, charge_for(user, ACCOUNT_JOBS, 1), what, err));
    TRY(charge_take(&held->memory, charge_for(user, ACCOUNT_HOST, request->frame_size), what, err));
    if (request->descriptor < 0) return UNIQD_OK;
    TRY(charge_take(&held->file, charge_for(user, ACCOUNT_FILES, 1), what, err));
    held->descriptor = fcntl(request->descriptor, F_DUPFD_CLOEXEC, 0);
    if (held->descriptor >= 0) return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_SYSTEM, "the daemon cannot keep a memfd");
}

uniqd_status admission_hold(struct request *request, uniqd_error *err) {
    struct held_request *held = malloc(sizeof *held);
    if (!held) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for the request");
    *held = (struct held_request){.request = request, .descriptor = request->descriptor};
    const uniqd_status status = charge_held(held, err);
    if (status == UNIQD_OK) {
        STAILQ_INSERT_TAIL(&request->connection->user->held, held, link);
    } else {
        refund(held);
        free(held);
    }
    return status;
}

/* A new user's connections stay open to be told why. After a reload they may hold arrays, and
 * close. */
static void reject_connections(struct user *user) {
    struct services *services = CONTAINER_OF(user->users, struct services, users);
    for (struct connection *connection = LIST_FIRST(&services->connections.all), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        if (connection->user == user &&
            (!connection_withdraw_admission(connection) || user->is_rechecked))
            connection->transport->hang_up(connection);
    }
}

void admission_resume(struct user *user, void (*dispatch)(struct request *request, size_t size)) {
    if (user->is_barred) reject_connections(user);
    for (struct held_request *held; (held = STAILQ_FIRST(&user->held)); free(held)) {
        STAILQ_REMOVE_HEAD(&user->held, link);
        struct request *request = held->request;
        refund(held);
        request->descriptor = held->descriptor;
        if (request->connection->ended) request_answer(request, UNIQD_OK, NULL); /* to nobody */
        else dispatch(request, request->frame_size);
        if (held->descriptor >= 0) close(held->descriptor);
    }
}
