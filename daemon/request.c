#include "daemon/request.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/job.h"
#include "daemon/placement.h"
#include "daemon/server.h"
#include "proto/codec.h"
#include "proto/error.h"
#include "proto/frame.h"

/* A small message can unpack to sixty times its size, so unpacking has a budget. */
struct arena {
    size_t used;
    alignas(max_align_t) uint8_t bytes[3 * FRAME_MAX_MESSAGE];
};

static void *arena_alloc(void *context, size_t size) {
    struct arena *arena = context;
    if (size > sizeof arena->bytes - arena->used) return NULL;
    void *memory = arena->bytes + arena->used;
    arena->used += round_up(size, alignof(max_align_t));
    return memory;
}

static void arena_free(void *context, void *memory) {}

static void reply_hello(struct envelope *envelope) {
    const struct transport *transport = envelope->connection->transport;
    Uniqd__Hello hello = UNIQD__HELLO__INIT;
    hello.version = UNIQD_VERSION;
    hello.max_payload = transport->max_payload;
    hello.max_in_flight = transport->max_in_flight;
    if (!transport->needs_token) hello.local_socket = envelope->connection->server->local_socket;
    const struct devices *devices = &envelope->connection->server->devices;
    hello.cpu_threads = devices->all[0].pace.threads;
    if (devices->count > 1) hello.gpu_speed = (uint64_t)devices->all[1].pace.speed;
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_HELLO;
    reply.hello = &hello;
    envelope_reply(envelope, UNIQD_OK, NULL, &reply, NULL, 0);
}

static Uniqd__Device *describe_device(const struct device *device, Uniqd__Device *out) {
    *out = (Uniqd__Device)UNIQD__DEVICE__INIT;
    out->place = device->backend->is_gpu ? UNIQD__PLACE__GPU : UNIQD__PLACE__CPU;
    out->gpu = device->backend->gpu;
    out->name = device->backend->name;
    out->lanes = device->lane_count;
    out->memory_used = device->memory_used;
    out->memory_limit = device->memory_limit;
    out->jobs_done = device->jobs_done;
    return out;
}

static void reply_report(struct envelope *envelope) {
    struct server *server = envelope->connection->server;
    Uniqd__Device devices[MAX_DEVICES], *listed[MAX_DEVICES];
    for (unsigned i = 0; i < server->devices.count; i++)
        listed[i] = describe_device(&server->devices.all[i], &devices[i]);
    Uniqd__Report report = UNIQD__REPORT__INIT;
    report.version = UNIQD_VERSION;
    report.pid = (uint32_t)getpid();
    report.uptime_s = (now_us() - server->started_us) / 1000000;
    report.connections = server->connection_count;
    report.arrays = server->handles.count;
    report.jobs_active = server->scheduler.job_count;
    report.no_gpu_reason = server->devices.no_gpu_reason.message;
    report.n_devices = server->devices.count;
    report.devices = listed;
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_REPORT;
    reply.report = &report;
    envelope_reply(envelope, UNIQD_OK, NULL, &reply, NULL, 0);
}

/* Takes over the caller's reference to the buffer. */
static void reply_with_handle(struct envelope *envelope, struct buffer *buffer) {
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    uniqd_error error;
    uniqd_status status = UNIQD_OK;
    if (!envelope->connection->ended)
        status = handle_issue(envelope->connection, buffer, &reply.handle, &error);
    if (status == UNIQD_OK) reply.kind_case = UNIQD__REPLY__KIND_HANDLE;
    buffer_unref(buffer);
    envelope_reply(envelope, status, &error, &reply, NULL, 0);
}

static uniqd_status handle_share(struct envelope *envelope, uniqd_error *err) {
    struct connection *connection = envelope->connection;
    struct server *server = connection->server;
    if (!connection->transport->passes_descriptors)
        return error_set(err, UNIQD_E_INVALID,
                         "nng cannot pass a memfd; send share on the local socket, unix://");
    if (envelope->descriptor < 0)
        return error_set(err, UNIQD_E_INVALID, "share came with no descriptor");
    struct buffer *buffer;
    TRY(buffer_share(&server->buffers, devices_cpu(&server->devices), connection->user->uid,
                     envelope->descriptor, &buffer, err));
    reply_with_handle(envelope, buffer);
    return UNIQD_OK;
}

struct allocate_request {
    struct allocation allocation;
    struct envelope *envelope;
    uint64_t bytes;
    bool may_move_to_host;
};

static void on_allocated(struct allocation *allocation) {
    struct allocate_request *request =
        CONTAINER_OF(allocation, struct allocate_request, allocation);
    struct server *server = request->envelope->connection->server;
    if (allocation->status == UNIQD_E_DEVICE) scheduler_check_devices(&server->scheduler);
    if (allocation->status == UNIQD_E_NOMEM && request->may_move_to_host) {
        request->may_move_to_host = false;
        buffer_allocate(&server->buffers, devices_cpu(&server->devices), request->bytes,
                        allocation);
        return;
    }
    if (allocation->status == UNIQD_OK) reply_with_handle(request->envelope, allocation->buffer);
    else envelope_answer(request->envelope, allocation->status, &allocation->error);
    free(request);
}

static uniqd_status handle_allocate(struct envelope *envelope, const Uniqd__Allocate *message,
                                    uniqd_error *err) {
    struct server *server = envelope->connection->server;
    const uniqd_place on = (uniqd_place)message->on;
    struct device *home;
    TRY(place_array(&server->devices, on, message->bytes, &home, err));
    struct allocate_request *request = malloc(sizeof *request);
    if (!request) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    *request =
        (struct allocate_request){.allocation.done = on_allocated,
                                  .envelope = envelope,
                                  .bytes = message->bytes,
                                  .may_move_to_host = on == UNIQD_ON_AUTO && home->backend->is_gpu};
    buffer_allocate(&server->buffers, home, message->bytes, &request->allocation);
    return UNIQD_OK;
}

static void handle_cancel(struct envelope *envelope, uint64_t id) {
    struct job *job;
    LIST_FOREACH (job, &envelope->connection->jobs, of_connection)
        if (job->envelope->id == id) break;
    if (!job) {
        envelope_answer(envelope, UNIQD_OK, NULL);
        return;
    }
    envelope->next = job->cancellers;
    job->cancellers = envelope;
    envelope->connection->waiting_cancels++;
    job_cancel(job, "the client asked");
}

static uniqd_status authenticate(struct connection *connection, const char *token,
                                 uniqd_error *err) {
    uid_t uid;
    if (!connection->transport->needs_token) return UNIQD_OK;
    if (!*token) return error_set(err, UNIQD_E_DENIED, "tcp:// needs a token; set UNIQD_TOKEN");
    if (!tokens_identify(&connection->server->tokens, token, &uid))
        return error_set(err, UNIQD_E_DENIED, "the daemon does not know this token");
    if (!connection->user) return connection_set_user(connection, uid, 0, err);
    if (connection->user->uid == uid) return UNIQD_OK;
    return error_set(err, UNIQD_E_DENIED, "this connection began with another user's token");
}

static uniqd_status admit(struct connection *connection, const Uniqd__Request *request,
                          uniqd_error *err) {
    const unsigned limit = connection->transport->max_in_flight;
    switch (request->kind_case) {
    case UNIQD__REQUEST__KIND_HELLO:
    case UNIQD__REQUEST__KIND_REPORT: return UNIQD_OK;
    case UNIQD__REQUEST__KIND_CANCEL:
        if (connection->waiting_cancels < limit) return UNIQD_OK;
        break;
    default:
        if (connection->server->scheduler.stopping)
            return error_set(err, UNIQD_E_UNAVAILABLE, "the daemon is stopping");
        if (connection->in_flight <= limit + connection->waiting_cancels) return UNIQD_OK;
    }
    return error_set(err, UNIQD_E_LIMIT,
                     "the connection already has its limit of %u requests in flight", limit);
}

/* UNIQD_OK means that the envelope has been answered or handed on. */
static uniqd_status dispatch(struct envelope *envelope, const Uniqd__Request *request,
                             const struct frame *frame, uniqd_error *err) {
    switch (request->kind_case) {
    case UNIQD__REQUEST__KIND_HELLO: reply_hello(envelope); return UNIQD_OK;
    case UNIQD__REQUEST__KIND_REPORT: reply_report(envelope); return UNIQD_OK;
    case UNIQD__REQUEST__KIND_CANCEL: handle_cancel(envelope, request->cancel); return UNIQD_OK;
    case UNIQD__REQUEST__KIND_SHARE: return handle_share(envelope, err);
    case UNIQD__REQUEST__KIND_ALLOCATE: return handle_allocate(envelope, request->allocate, err);
    case UNIQD__REQUEST__KIND_JOB: return job_submit(envelope, request->job, frame, err);
    case UNIQD__REQUEST__KIND_RELEASE:
        TRY(handle_release(envelope->connection, request->release, err));
        envelope_answer(envelope, UNIQD_OK, NULL);
        return UNIQD_OK;
    default: return error_set(err, UNIQD_E_PROTOCOL, "the request asks for nothing");
    }
}

static uniqd_status oversized(const struct envelope *envelope, size_t size, uniqd_error *err) {
    return error_set(err, UNIQD_E_LIMIT,
                     "a request of %zu bytes is too large: its payload may have %" PRIu64
                     "; upload in chunks or use shared memory",
                     size, envelope->connection->transport->max_payload);
}

static uniqd_status read_and_dispatch(struct envelope *envelope, size_t size, uniqd_error *err) {
    struct connection *connection = envelope->connection;
    struct arena arena;
    arena.used = 0;
    ProtobufCAllocator allocator = {arena_alloc, arena_free, &arena};
    struct frame frame;
    TRY(frame_read(&uniqd__request__descriptor, &allocator, envelope->frame, envelope->frame_size,
                   &frame, err));
    const Uniqd__Request *request = (const Uniqd__Request *)frame.message;
    envelope->id = request->id;
    if (size > envelope->frame_size || frame.payload_size > connection->transport->max_payload)
        return oversized(envelope, size, err);
    TRY(authenticate(connection, request->token, err));
    TRY(message_check_known(frame.message, err));
    TRY(admit(connection, request, err));
    return dispatch(envelope, request, &frame, err);
}

void request_handle(struct envelope *envelope, size_t sent_size) {
    uniqd_error error;
    const uniqd_status status = read_and_dispatch(envelope, sent_size, &error);
    if (status != UNIQD_OK) envelope_answer(envelope, status, &error);
}
