#include "daemon/rpc/dispatch.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>

#include "daemon/rpc/admin.h"
#include "daemon/rpc/admission.h"
#include "daemon/rpc/arrays.h"
#include "daemon/rpc/child_lists.h"
#include "daemon/rpc/metrics_page.h"
#include "daemon/rpc/named.h"
#include "daemon/rpc/put.h"
#include "daemon/rpc/submit.h"
#include "daemon/rpc/token_changes.h"
#include "proto/util/error.h"
#include "proto/wire/arena.h"
#include "proto/wire/message.h"
#include "proto/wire/packet.h"
#include "proto/wire/plain.h"

static void reply_hello(struct request *request) {
    const struct transport_ops *transport = request->connection->transport;
    Uniqd__Hello hello = UNIQD__HELLO__INIT;
    hello.version = UNIQD_VERSION;
    hello.max_payload = transport->max_payload;
    hello.max_in_flight = transport->max_in_flight;
    hello.takes_plain_jobs = !transport->needs_token; /* a plain job has no field for one */
    if (!transport->needs_token)
        hello.local_socket = services_of(request->connection)->local_socket;
    const struct devices *devices = &services_of(request->connection)->devices;
    hello.cpu_threads = devices->all[0].throughput.threads;
    const struct device *gpu = devices_first_gpu(devices);
    if (gpu) hello.gpu_speed = (uint64_t)gpu->throughput.speed;
    REQUEST_REPLY(request, HELLO, hello, &hello);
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
    struct services *services = services_of(connection);
    if (!connection->transport->passes_descriptors)
        return error_set(err, UNIQD_E_INVALID,
                         "nng cannot pass a memfd; send share on the local socket, unix://");
    if (request->descriptor == DESCRIPTOR_DROPPED)
        return error_set(err, UNIQD_E_SYSTEM, "the daemon has too many open files to take a memfd");
    if (request->descriptor < 0)
        return error_set(err, UNIQD_E_INVALID, "share came with no descriptor");
    struct buffer *buffer;
    TRY(buffer_share(devices_cpu(&services->devices), connection->user, request->descriptor,
                     &buffer, err));
    request_reply_with_handle(request, buffer);
    return UNIQD_OK;
}

static void handle_cancel(struct request *request, uint64_t id) {
    child_list_drop(request->connection, id);
    struct job *job;
    LIST_FOREACH (job, &request->connection->jobs, of_connection)
        if (job->request->id == id) break;
    if (job) job_cancel_for(job, request, SPARE_IN_PLACE, "the client asked");
    else request_answer(request, UNIQD_OK, NULL);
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
    case UNIQD__REQUEST__KIND_CHILDREN: return child_list_add(request, message->children, err);
    case UNIQD__REQUEST__KIND_IMPORT_MEMORY:
        return import_begin(request, message->import_memory, err);
    case UNIQD__REQUEST__KIND_RELEASE:
        TRY(handle_release(&request->connection->handles, message->release, err));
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
    case UNIQD__REQUEST__KIND_ADD_TOKEN:
        return token_change_begin(request, message->add_token, false, err);
    case UNIQD__REQUEST__KIND_REVOKE_TOKENS:
        return token_change_begin(request, message->revoke_tokens, true, err);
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
    TRY(admission_authenticate(connection, message->token, err));
    uniqd_status status = frame->message ? message_check_known(frame->message, err) : UNIQD_OK;
    if (status == UNIQD_OK && connection->user->is_undecided) {
        status = admission_hold(request, err);
        if (status == UNIQD_OK) return status;
    }
    if (status == UNIQD_OK) status = admission_check(request, message, err);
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
    message.job = NULL; /* job_submit() decodes the frame itself */
    return admit_and_dispatch(request, &message, &frame, size, err);
}

static const Uniqd__Children *children_in(const Uniqd__Request *message) {
    if (message->kind_case == UNIQD__REQUEST__KIND_CHILDREN) return message->children;
    return message->kind_case == UNIQD__REQUEST__KIND_JOB ? message->job->children : NULL;
}

static uniqd_status unpack_and_dispatch(struct request *request, struct arena arena, size_t size,
                                        uniqd_error *err) {
    ProtobufCAllocator allocator = arena_allocator(&arena);
    struct frame frame;
    TRY(frame_read(&uniqd__request__descriptor, &allocator, request->frame, request->frame_size,
                   &frame, err));
    const Uniqd__Request *message = (const Uniqd__Request *)frame.message;
    request->id = message->id;
    const uniqd_status status = admit_and_dispatch(request, message, &frame, size, err);
    if (status != UNIQD_OK && children_in(message))
        child_list_drop(request->connection, children_in(message)->list);
    return status;
}

/* Unpacking has a budget, which only a long message takes from the heap. */
static uniqd_status read_message(struct request *request, size_t size, uniqd_error *err) {
    alignas(max_align_t) uint8_t on_stack[3 * FRAME_MAX_MESSAGE];
    const size_t budget = frame_unpacking_budget(request->frame, request->frame_size);
    if (budget <= sizeof on_stack)
        return unpack_and_dispatch(request, (struct arena){on_stack, sizeof on_stack}, size, err);
    uint8_t *memory = malloc(budget);
    if (!memory) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory to read a request");
    const uniqd_status status =
        unpack_and_dispatch(request, (struct arena){memory, budget}, size, err);
    free(memory);
    return status;
}

void request_dispatch(struct request *request, size_t sent_size) {
    struct connection *connection = request->connection;
    uniqd_error error;
    request->is_plain = frame_is_plain(request->frame, request->frame_size);
    const uniqd_status status = request->is_plain ? read_plain_job(request, sent_size, &error)
                                                  : read_message(request, sent_size, &error);
    if (status == UNIQD_OK) return;
    services_of(connection)->metrics.refusals[status]++;
    request_answer(request, status, &error);
}

static void on_user_decided(struct user *user) { admission_resume(user, request_dispatch); }

static void on_connection_end(struct connection *connection) {
    struct job *job;
    LIST_FOREACH (job, &connection->jobs, of_connection)
        job_cancel(job, SPARE_IN_PLACE, "its connection ended");
    puts_abandon_all(connection);
    child_lists_drop_all(connection);
}

static bool reclaim(struct user *user, enum account account, bool own_only) {
    struct device *cpu = devices_cpu(&CONTAINER_OF(user->users, struct services, users)->devices);
    return (account == ACCOUNT_HOST && cache_evict_one(cpu, own_only ? user : NULL)) ||
           version_reclaim(user, account, own_only);
}

void dispatch_init(struct services *services) {
    services->users.accounting.reclaim = reclaim;
    services->users.on_decided = on_user_decided;
    services->connections.on_end = on_connection_end;
}
