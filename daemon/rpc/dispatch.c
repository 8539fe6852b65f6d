#include "daemon/rpc/dispatch.h"

#include <inttypes.h>
#include <stdalign.h>

#include "daemon/rpc/admin.h"
#include "daemon/rpc/allocation.h"
#include "daemon/rpc/import.h"
#include "daemon/rpc/metrics_page.h"
#include "daemon/rpc/named.h"
#include "daemon/rpc/put.h"
#include "daemon/sched/idle.h"
#include "daemon/sched/job.h"
#include "daemon/server.h"
#include "proto/util/error.h"
#include "proto/wire/arena.h"
#include "proto/wire/message.h"
#include "proto/wire/packet.h"
#include "proto/wire/plain.h"

static void reply_hello(struct request *request) {
    const struct transport *transport = request->connection->transport;
    Uniqd__Hello hello = UNIQD__HELLO__INIT;
    hello.version = UNIQD_VERSION;
    hello.max_payload = transport->max_payload;
    hello.max_in_flight = transport->max_in_flight;
    hello.takes_plain_jobs = !transport->needs_token; /* a plain job has no field for one */
    if (!transport->needs_token) hello.local_socket = request->connection->server->local_socket;
    const struct devices *devices = &request->connection->server->devices;
    hello.cpu_threads = devices->all[0].pace.threads;
    const struct device *gpu = devices_first_gpu(devices);
    if (gpu) hello.gpu_speed = (uint64_t)gpu->pace.speed;
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_HELLO;
    reply.hello = &hello;
    request_reply(request, UNIQD_OK, NULL, &reply, NULL, 0);
}

static uniqd_status handle_hello(struct request *request, uniqd_error *err) {
    struct connection *connection = request->connection;
    if (request->descriptor >= 0)
        TRY(connection->transport->open_mailbox(connection, request->descriptor, err));
    reply_hello(request);
    return UNIQD_OK;
}

static uniqd_status handle_share(struct request *request, uniqd_error *err) {
    struct connection *connection = request->connection;
    struct server *server = connection->server;
    if (!connection->transport->passes_descriptors)
        return error_set(err, UNIQD_E_INVALID,
                         "nng cannot pass a memfd; send share on the local socket, unix://");
    if (request->descriptor == DESCRIPTOR_DROPPED)
        return error_set(err, UNIQD_E_SYSTEM, "the daemon has too many open files to take a memfd");
    if (request->descriptor < 0)
        return error_set(err, UNIQD_E_INVALID, "share came with no descriptor");
    struct buffer *buffer;
    TRY(buffer_share(&server->buffers, devices_cpu(&server->devices), connection->user,
                     request->descriptor, &buffer, err));
    request_reply_with_handle(request, buffer);
    return UNIQD_OK;
}

static void handle_cancel(struct request *request, uint64_t id) {
    struct job *job;
    LIST_FOREACH (job, &request->connection->jobs, of_connection)
        if (job->request->id == id) break;
    if (job) job_cancel_for(job, request, SPARE_IN_PLACE, "the client asked");
    else request_answer(request, UNIQD_OK, NULL);
}

static uniqd_status authenticate(struct connection *connection, const char *token,
                                 uniqd_error *err) {
    uid_t uid;
    if (!connection->transport->needs_token) return UNIQD_OK;
    if (!*token)
        return error_set(err, UNIQD_E_DENIED,
                         "TCP needs a token; set UNIQD_TOKEN or UNIQD_TOKEN_FILE");
    if (!tokens_identify(&connection->server->tokens, token, &uid))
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
    if (connection->server->scheduler.stopping)
        return error_set(err, UNIQD_E_UNAVAILABLE, "the daemon is stopping");
    if (connection->in_flight > connection->transport->max_in_flight + connection->waiting_cancels)
        return too_many(connection, err);
    idle_watch(connection->server);
    return UNIQD_OK;
}

/* No quota keeps a user from looking, or from giving something back. */
static uniqd_status admit(struct request *request, const Uniqd__Request *message,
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

/* UNIQD_OK means that the request has been answered or handed on. */
static uniqd_status dispatch(struct request *request, const Uniqd__Request *message,
                             const struct frame *frame, uniqd_error *err) {
    switch (message->kind_case) {
    case UNIQD__REQUEST__KIND_HELLO: return handle_hello(request, err);
    case UNIQD__REQUEST__KIND_REPORT: admin_report(request); return UNIQD_OK;
    case UNIQD__REQUEST__KIND_METRICS: return metrics_reply(request, err);
    case UNIQD__REQUEST__KIND_CANCEL: handle_cancel(request, message->cancel); return UNIQD_OK;
    case UNIQD__REQUEST__KIND_SHARE: return handle_share(request, err);
    case UNIQD__REQUEST__KIND_ALLOCATE: return allocation_begin(request, message->allocate, err);
    case UNIQD__REQUEST__KIND_JOB: return job_submit(request, message->job, frame, err);
    case UNIQD__REQUEST__KIND_IMPORT_MEMORY:
        return import_begin(request, message->import_memory, err);
    case UNIQD__REQUEST__KIND_RELEASE:
        TRY(handle_release(request->connection, message->release, err));
        import_answer_release(request);
        return UNIQD_OK;
    case UNIQD__REQUEST__KIND_PUT: return put_begin(request, message->put, err);
    case UNIQD__REQUEST__KIND_APPEND: return put_append(request, message->append, frame, err);
    case UNIQD__REQUEST__KIND_COMMIT: return put_commit(request, message->commit, err);
    case UNIQD__REQUEST__KIND_ABANDON: return put_abandon(request, message->abandon, err);
    case UNIQD__REQUEST__KIND_LOOKUP: return named_lookup(request, message->lookup, err);
    case UNIQD__REQUEST__KIND_OPEN: return named_open(request, message->open, err);
    case UNIQD__REQUEST__KIND_LIST: return named_list(request, message->list, err);
    case UNIQD__REQUEST__KIND_REMOVE: return named_remove(request, message->remove, err);
    case UNIQD__REQUEST__KIND_LIST_JOBS:
        admin_list_jobs(request, message->list_jobs);
        return UNIQD_OK;
    case UNIQD__REQUEST__KIND_CANCEL_JOB: return admin_cancel(request, message->cancel_job, err);
    default: return error_set(err, UNIQD_E_PROTOCOL, "the request asks for nothing");
    }
}

static uniqd_status oversized(const struct request *request, size_t size, uniqd_error *err) {
    return error_set(err, UNIQD_E_LIMIT,
                     "a request of %zu bytes is too large: its payload may have %" PRIu64
                     "; upload in chunks or use shared memory",
                     size, request->connection->transport->max_payload);
}

static uniqd_status admit_and_dispatch(struct request *request, const Uniqd__Request *message,
                                       const struct frame *frame, size_t size, uniqd_error *err) {
    struct connection *connection = request->connection;
    if (size > request->frame_size || frame->payload_size > connection->transport->max_payload)
        return oversized(request, size, err);
    TRY(authenticate(connection, message->token, err));
    uniqd_status status = frame->message ? message_check_known(frame->message, err) : UNIQD_OK;
    if (status == UNIQD_OK && connection->user->is_undecided) {
        status = membership_hold(request, err);
        if (status == UNIQD_OK) return status;
    }
    if (status == UNIQD_OK) status = admit(request, message, err);
    if (status == UNIQD_OK) return dispatch(request, message, frame, err);
    if (message->kind_case == UNIQD__REQUEST__KIND_APPEND)
        put_fail(connection, message->append->put);
    if (message->kind_case == UNIQD__REQUEST__KIND_COMMIT) put_fail(connection, message->commit);
    return status;
}

static uniqd_status read_plain_job(struct request *request, size_t size, uniqd_error *err) {
    struct frame frame;
    TRY(plain_job_open(request->frame, request->frame_size, &request->id, &frame, err));
    Uniqd__Request message = UNIQD__REQUEST__INIT;
    message.kind_case = UNIQD__REQUEST__KIND_JOB;
    message.job = NULL;
    return admit_and_dispatch(request, &message, &frame, size, err);
}

static uniqd_status read_message(struct request *request, size_t size, uniqd_error *err) {
    /* A small message can unpack to sixty times its size, so unpacking has a budget. */
    alignas(max_align_t) uint8_t unpacked[3 * FRAME_MAX_MESSAGE];
    ProtobufCAllocator allocator = arena_allocator(&(struct arena){unpacked, sizeof unpacked});
    struct frame frame;
    TRY(frame_read(&uniqd__request__descriptor, &allocator, request->frame, request->frame_size,
                   &frame, err));
    const Uniqd__Request *message = (const Uniqd__Request *)frame.message;
    request->id = message->id;
    return admit_and_dispatch(request, message, &frame, size, err);
}

void request_dispatch(struct request *request, size_t sent_size) {
    struct connection *connection = request->connection;
    uniqd_error error;
    request->is_plain = frame_is_plain(request->frame, request->frame_size);
    const uniqd_status status = request->is_plain ? read_plain_job(request, sent_size, &error)
                                                  : read_message(request, sent_size, &error);
    if (status == UNIQD_OK) return;
    connection->server->metrics.refusals[status]++;
    request_answer(request, status, &error);
}
