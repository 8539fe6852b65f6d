#include "daemon/request.h"

#include <inttypes.h>
#include <stdalign.h>

#include "daemon/allocation.h"
#include "daemon/idle.h"
#include "daemon/import.h"
#include "daemon/job.h"
#include "daemon/metrics_page.h"
#include "daemon/naming.h"
#include "daemon/oversight.h"
#include "daemon/put.h"
#include "daemon/server.h"
#include "proto/util/error.h"
#include "proto/wire/arena.h"
#include "proto/wire/message.h"
#include "proto/wire/packet.h"
#include "proto/wire/plain.h"

static void reply_hello(struct envelope *envelope) {
    const struct transport *transport = envelope->connection->transport;
    Uniqd__Hello hello = UNIQD__HELLO__INIT;
    hello.version = UNIQD_VERSION;
    hello.max_payload = transport->max_payload;
    hello.max_in_flight = transport->max_in_flight;
    hello.takes_plain_jobs = !transport->needs_token; /* a plain job has no field for one */
    if (!transport->needs_token) hello.local_socket = envelope->connection->server->local_socket;
    const struct devices *devices = &envelope->connection->server->devices;
    hello.cpu_threads = devices->all[0].pace.threads;
    const struct device *gpu = devices_first_gpu(devices);
    if (gpu) hello.gpu_speed = (uint64_t)gpu->pace.speed;
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_HELLO;
    reply.hello = &hello;
    envelope_reply(envelope, UNIQD_OK, NULL, &reply, NULL, 0);
}

static uniqd_status handle_hello(struct envelope *envelope, uniqd_error *err) {
    struct connection *connection = envelope->connection;
    if (envelope->descriptor >= 0)
        TRY(connection->transport->open_mailbox(connection, envelope->descriptor, err));
    reply_hello(envelope);
    return UNIQD_OK;
}

static uniqd_status handle_share(struct envelope *envelope, uniqd_error *err) {
    struct connection *connection = envelope->connection;
    struct server *server = connection->server;
    if (!connection->transport->passes_descriptors)
        return error_set(err, UNIQD_E_INVALID,
                         "nng cannot pass a memfd; send share on the local socket, unix://");
    if (envelope->descriptor == DESCRIPTOR_DROPPED)
        return error_set(err, UNIQD_E_SYSTEM, "the daemon has too many open files to take a memfd");
    if (envelope->descriptor < 0)
        return error_set(err, UNIQD_E_INVALID, "share came with no descriptor");
    struct buffer *buffer;
    TRY(buffer_share(&server->buffers, devices_cpu(&server->devices), connection->user,
                     envelope->descriptor, &buffer, err));
    envelope_reply_with_handle(envelope, buffer);
    return UNIQD_OK;
}

static void handle_cancel(struct envelope *envelope, uint64_t id) {
    struct job *job;
    LIST_FOREACH (job, &envelope->connection->jobs, of_connection)
        if (job->envelope->id == id) break;
    if (job) job_cancel_for(job, envelope, SPARE_IN_PLACE, "the client asked");
    else envelope_answer(envelope, UNIQD_OK, NULL);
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
static uniqd_status admit(struct envelope *envelope, const Uniqd__Request *request,
                          uniqd_error *err) {
    struct connection *connection = envelope->connection;
    TRY(connection_admit(connection, err));
    switch (request->kind_case) {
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
        TRY(charge_take(&envelope->job, charge_for(connection->user, ACCOUNT_JOBS, 1),
                        "the request", err));
    }
    return envelope_charge(envelope, envelope->frame_size, "the request", err);
}

/* UNIQD_OK means that the envelope has been answered or handed on. */
static uniqd_status dispatch(struct envelope *envelope, const Uniqd__Request *request,
                             const struct frame *frame, uniqd_error *err) {
    switch (request->kind_case) {
    case UNIQD__REQUEST__KIND_HELLO: return handle_hello(envelope, err);
    case UNIQD__REQUEST__KIND_REPORT: oversight_report(envelope); return UNIQD_OK;
    case UNIQD__REQUEST__KIND_METRICS: return metrics_reply(envelope, err);
    case UNIQD__REQUEST__KIND_CANCEL: handle_cancel(envelope, request->cancel); return UNIQD_OK;
    case UNIQD__REQUEST__KIND_SHARE: return handle_share(envelope, err);
    case UNIQD__REQUEST__KIND_ALLOCATE: return allocation_begin(envelope, request->allocate, err);
    case UNIQD__REQUEST__KIND_JOB: return job_submit(envelope, request->job, frame, err);
    case UNIQD__REQUEST__KIND_IMPORT_MEMORY:
        return import_begin(envelope, request->import_memory, err);
    case UNIQD__REQUEST__KIND_RELEASE:
        TRY(handle_release(envelope->connection, request->release, err));
        import_answer_release(envelope);
        return UNIQD_OK;
    case UNIQD__REQUEST__KIND_PUT: return put_begin(envelope, request->put, err);
    case UNIQD__REQUEST__KIND_APPEND: return put_append(envelope, request->append, frame, err);
    case UNIQD__REQUEST__KIND_COMMIT: return put_commit(envelope, request->commit, err);
    case UNIQD__REQUEST__KIND_ABANDON: return put_abandon(envelope, request->abandon, err);
    case UNIQD__REQUEST__KIND_LOOKUP: return naming_lookup(envelope, request->lookup, err);
    case UNIQD__REQUEST__KIND_OPEN: return naming_open(envelope, request->open, err);
    case UNIQD__REQUEST__KIND_LIST: return naming_list(envelope, request->list, err);
    case UNIQD__REQUEST__KIND_REMOVE: return naming_remove(envelope, request->remove, err);
    case UNIQD__REQUEST__KIND_LIST_JOBS:
        oversight_list_jobs(envelope, request->list_jobs);
        return UNIQD_OK;
    case UNIQD__REQUEST__KIND_CANCEL_JOB:
        return oversight_cancel(envelope, request->cancel_job, err);
    default: return error_set(err, UNIQD_E_PROTOCOL, "the request asks for nothing");
    }
}

static uniqd_status oversized(const struct envelope *envelope, size_t size, uniqd_error *err) {
    return error_set(err, UNIQD_E_LIMIT,
                     "a request of %zu bytes is too large: its payload may have %" PRIu64
                     "; upload in chunks or use shared memory",
                     size, envelope->connection->transport->max_payload);
}

static uniqd_status admit_and_dispatch(struct envelope *envelope, const Uniqd__Request *request,
                                       const struct frame *frame, size_t size, uniqd_error *err) {
    struct connection *connection = envelope->connection;
    if (size > envelope->frame_size || frame->payload_size > connection->transport->max_payload)
        return oversized(envelope, size, err);
    TRY(authenticate(connection, request->token, err));
    uniqd_status status = frame->message ? message_check_known(frame->message, err) : UNIQD_OK;
    if (status == UNIQD_OK && connection->user->is_undecided) {
        status = membership_hold(envelope, err);
        if (status == UNIQD_OK) return status;
    }
    if (status == UNIQD_OK) status = admit(envelope, request, err);
    if (status == UNIQD_OK) return dispatch(envelope, request, frame, err);
    if (request->kind_case == UNIQD__REQUEST__KIND_APPEND)
        put_fail(connection, request->append->put);
    if (request->kind_case == UNIQD__REQUEST__KIND_COMMIT) put_fail(connection, request->commit);
    return status;
}

static uniqd_status read_plain_job(struct envelope *envelope, size_t size, uniqd_error *err) {
    struct frame frame;
    TRY(plain_job_open(envelope->frame, envelope->frame_size, &envelope->id, &frame, err));
    Uniqd__Request request = UNIQD__REQUEST__INIT;
    request.kind_case = UNIQD__REQUEST__KIND_JOB;
    request.job = NULL;
    return admit_and_dispatch(envelope, &request, &frame, size, err);
}

static uniqd_status read_message(struct envelope *envelope, size_t size, uniqd_error *err) {
    /* A small message can unpack to sixty times its size, so unpacking has a budget. */
    alignas(max_align_t) uint8_t unpacked[3 * FRAME_MAX_MESSAGE];
    ProtobufCAllocator allocator = arena_allocator(&(struct arena){unpacked, sizeof unpacked});
    struct frame frame;
    TRY(frame_read(&uniqd__request__descriptor, &allocator, envelope->frame, envelope->frame_size,
                   &frame, err));
    const Uniqd__Request *request = (const Uniqd__Request *)frame.message;
    envelope->id = request->id;
    return admit_and_dispatch(envelope, request, &frame, size, err);
}

void request_handle(struct envelope *envelope, size_t sent_size) {
    struct connection *connection = envelope->connection;
    uniqd_error error;
    envelope->is_plain = frame_is_plain(envelope->frame, envelope->frame_size);
    const uniqd_status status = envelope->is_plain ? read_plain_job(envelope, sent_size, &error)
                                                   : read_message(envelope, sent_size, &error);
    if (status == UNIQD_OK) return;
    connection->server->metrics.refusals[status]++;
    envelope_answer(envelope, status, &error);
}
