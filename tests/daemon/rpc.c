#include "tests/daemon/rpc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/model/children.h"
#include "proto/model/names.h"

Uniqd__Request request_of(Uniqd__Request__KindCase kind) {
    static Uniqd__Empty empty = UNIQD__EMPTY__INIT;
    Uniqd__Request request = UNIQD__REQUEST__INIT;
    request.kind_case = kind;
    request.hello = &empty; /* shared with report and share; other kinds overwrite it */
    return request;
}

struct iovec frame_of(struct wire *wire, Uniqd__Request request, struct iovec payload) {
    request.id = ++wire->last_id;
    if (wire->token) request.token = (char *)wire->token;
    const size_t head = frame_head_size(&request.base);
    uint8_t *frame = test_alloc(head + payload.iov_len);
    frame_write_head(&request.base, frame);
    return (struct iovec){frame, head + parts_join(&payload, 1, frame + head)};
}

static struct iovec frame_with_children(struct wire *wire, const uniqd_job *job,
                                        Uniqd__Children *children, struct iovec payload) {
    struct job_message message;
    ck_assert_int_eq(job_encode(job, &message, NULL), UNIQD_OK);
    message.job.children = children;
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_JOB);
    request.job = &message.job;
    const struct iovec frame = frame_of(wire, request, payload);
    allocations_free(message.parts);
    return frame;
}

struct iovec frame_of_job(struct wire *wire, uniqd_job job, struct iovec payload) {
    return frame_with_children(wire, &job, NULL, payload);
}

static uint64_t send_and_free(struct wire *wire, struct iovec frame, int descriptor) {
    wire_send(wire, frame.iov_base, frame.iov_len, descriptor);
    free(frame.iov_base);
    return wire->last_id;
}

uint64_t send_request(struct wire *wire, Uniqd__Request request, int descriptor) {
    return send_and_free(wire, frame_of(wire, request, NO_PAYLOAD), descriptor);
}

struct reply rpc_children(struct wire *wire, uniqd_job job, uint64_t list) {
    struct reply reply = {0};
    Uniqd__Children children;
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_CHILDREN);
    request.children = &children;
    for (size_t sent = 0; sent < job_children_before(&job, ROLE_COUNT) && !reply.status;
         sent += children.n_arrays) {
        struct allocations *parts = NULL;
        ck_assert_int_eq(children_encode(&job, (uint32_t)sent, &children, &parts, NULL), UNIQD_OK);
        children.list = list;
        reply = reply_to(wire, send_request(wire, request, -1));
        allocations_free(parts);
    }
    return reply;
}

uint64_t send_listed_job(struct wire *wire, uniqd_job job, uint64_t list, struct iovec payload) {
    Uniqd__Children children = UNIQD__CHILDREN__INIT;
    children.list = list;
    return send_and_free(wire, frame_with_children(wire, &job, &children, payload), -1);
}

uint64_t send_job(struct wire *wire, uniqd_job job, struct iovec payload) {
    enum { FEW = 16 };
    const uint32_t count = job_children_before(&job, ROLE_COUNT);
    if (!count) return send_and_free(wire, frame_of_job(wire, job, payload), -1);
    if (count > FEW) {
        const uint64_t list = ++wire->last_id;
        EXPECT_OK(rpc_children(wire, job, list));
        return send_listed_job(wire, job, list, payload);
    }
    Uniqd__Children children;
    struct allocations *parts = NULL;
    ck_assert_int_eq(children_encode(&job, 0, &children, &parts, NULL), UNIQD_OK);
    const struct iovec frame = frame_with_children(wire, &job, &children, payload);
    allocations_free(parts);
    return send_and_free(wire, frame, -1);
}

uint64_t send_cancel(struct wire *wire, uint64_t id) {
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_CANCEL);
    request.cancel = id;
    return send_request(wire, request, -1);
}

static void read_report(const Uniqd__Report *report, struct reply *out) {
    out->arrays = report->arrays;
    for (size_t i = 0; i < report->n_devices; i++) {
        out->memory_used += report->devices[i]->memory_used;
        out->memory_cached += report->devices[i]->memory_cached;
        out->released_gpus += (unsigned)report->devices[i]->is_released;
        out->shared_gpus += (unsigned)report->devices[i]->is_shared;
        if (i < COUNT_OF(out->jobs_done)) out->jobs_done[i] = report->devices[i]->jobs_done;
    }
    out->listed = report->n_users;
    memcpy(out->own, report->users[0]->used, sizeof out->own);
    memcpy(out->others, report->others->used, sizeof out->others);
}

static void read_listing(const Uniqd__Listing *listing, struct reply *out) {
    out->listed = listing->n_entries;
    out->hidden = listing->other_arrays;
    out->more = listing->more;
    const Uniqd__Entry *last = out->listed ? listing->entries[out->listed - 1] : NULL;
    if (last) out->last_uid = last->uid;
    if (last) memcpy(out->last_name, last->name.data, last->name.len);
    for (size_t i = 0; i < listing->n_entries; i++)
        out->damaged += *listing->entries[i]->damage != '\0';
}

static void read_jobs(const Uniqd__Jobs *jobs, struct reply *out) {
    out->listed = jobs->n_entries;
    out->hidden = jobs->other_jobs;
    out->hidden_running = jobs->other_running;
    if (jobs->n_entries) out->first_job = jobs->entries[0]->id;
    if (jobs->n_entries) out->last_job_progress = jobs->entries[jobs->n_entries - 1]->done;
    for (size_t i = 0; i < jobs->n_entries; i++) {
        const Uniqd__JobEntry *job = jobs->entries[i];
        out->progress += job->done;
        out->running_on_gpu |= job->uid == getuid() && (int)job->place == UNIQD_ON_GPU &&
                               (int)job->state == UNIQD_JOB_RUNNING;
    }
}

static void read_kind(const Uniqd__Reply *message, struct reply *out) {
    switch (message->kind_case) {
    case UNIQD__REPLY__KIND_HANDLE: out->handle = message->handle; break;
    case UNIQD__REPLY__KIND_RESULT: out->result = result_decode(message->result); break;
    case UNIQD__REPLY__KIND_HELLO:
        out->max_payload = message->hello->max_payload;
        out->max_in_flight = message->hello->max_in_flight;
        break;
    case UNIQD__REPLY__KIND_REPORT: read_report(message->report, out); break;
    case UNIQD__REPLY__KIND_PUT: out->put = message->put; break;
    case UNIQD__REPLY__KIND_CONTENTS:
        out->form = message->contents->members[0]->form;
        out->length = message->contents->members[0]->shape[0];
        break;
    case UNIQD__REPLY__KIND_LISTING: read_listing(message->listing, out); break;
    case UNIQD__REPLY__KIND_JOBS: read_jobs(message->jobs, out); break;
    default: break;
    }
}

struct reply next_reply(struct wire *wire) {
    const size_t size = wire_receive(wire);
    if (!size) ck_abort_msg("the daemon closed the connection instead of replying");
    struct frame frame;
    uniqd_error err;
    if (frame_read(&uniqd__reply__descriptor, NULL, wire->frame, size, &frame, &err) != UNIQD_OK)
        ck_abort_msg("an unreadable reply: %s", err.message);
    const Uniqd__Reply *message = (const Uniqd__Reply *)frame.message;
    struct reply reply = {.id = message->id,
                          .status = (uniqd_status)message->status,
                          .payload = {frame.payload, frame.payload_size}};
    snprintf(reply.message, sizeof reply.message, "%s", message->message);
    read_kind(message, &reply);
    protobuf_c_message_free_unpacked(frame.message, NULL);
    if (!status_name(reply.status) || (reply.status != UNIQD_OK) != (reply.message[0] != '\0'))
        ck_abort_msg("status %d came with the message \"%s\"", reply.status, reply.message);
    return reply;
}

struct reply reply_to(struct wire *wire, uint64_t id) {
    const struct reply reply = next_reply(wire);
    if (reply.id != id)
        ck_abort_msg("the reply to request %" PRIu64 " (%s: %s) came instead of that to %" PRIu64,
                     reply.id, status_name(reply.status), reply.message, id);
    return reply;
}

static struct reply rpc(struct wire *wire, Uniqd__Request request, int descriptor) {
    return reply_to(wire, send_request(wire, request, descriptor));
}

struct reply rpc_hello(struct wire *wire) {
    return rpc(wire, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
}

struct reply rpc_report(struct wire *wire) {
    return rpc(wire, request_of(UNIQD__REQUEST__KIND_REPORT), -1);
}

struct reply rpc_share(struct wire *wire, int descriptor) {
    return rpc(wire, request_of(UNIQD__REQUEST__KIND_SHARE), descriptor);
}

uint64_t send_allocate(struct wire *wire, uint64_t bytes, uniqd_place on) {
    Uniqd__Allocate allocate = UNIQD__ALLOCATE__INIT;
    allocate.bytes = bytes;
    allocate.on = (Uniqd__Place)on;
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_ALLOCATE);
    request.allocate = &allocate;
    return send_request(wire, request, -1);
}

struct reply rpc_allocate(struct wire *wire, uint64_t bytes, uniqd_place on) {
    return reply_to(wire, send_allocate(wire, bytes, on));
}

struct reply rpc_release(struct wire *wire, uint64_t handle) {
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_RELEASE);
    request.release = handle;
    return rpc(wire, request, -1);
}

struct reply rpc_job(struct wire *wire, uniqd_job job, struct iovec payload) {
    return reply_to(wire, send_job(wire, job, payload));
}

struct reply expect_at(const char *file, int line, const char *name, struct reply reply,
                       uniqd_status status, const char *words) {
    if (reply.status != status || !strstr(reply.message, words))
        ck_abort_msg("%s:%d: %s: got %s, \"%s\"; wanted %s, \"...%s...\"", file, line, name,
                     status_name(reply.status), reply.message, status_name(status), words);
    return reply;
}

uniqd_array new_resident(struct wire *wire, uint64_t bytes, uniqd_place on) {
    return bytes_at(EXPECT_OK(rpc_allocate(wire, bytes, on)).handle, 0, bytes);
}

uint64_t count_of(struct wire *wire, uniqd_array array) {
    return EXPECT_OK(rpc_job(wire, count_job(array), NO_PAYLOAD)).result.count;
}

int new_memfd(size_t bytes, int seals) {
    const int memfd = memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    ck_assert(memfd >= 0 && ftruncate(memfd, (off_t)bytes) == 0 &&
              fcntl(memfd, F_ADD_SEALS, seals) == 0);
    return memfd;
}

void fill_holes(int memfd, size_t bytes) {
    ck_assert_int_eq(fallocate(memfd, 0, 0, (off_t)bytes), 0);
}

struct shared new_shared(struct wire *wire, size_t bytes) {
    struct shared shared = {.memfd = new_memfd(bytes, F_SEAL_SHRINK)};
    fill_holes(shared.memfd, bytes);
    shared.bytes = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, shared.memfd, 0);
    ck_assert_ptr_ne(shared.bytes, MAP_FAILED);
    shared.array = bytes_at(EXPECT_OK(rpc_share(wire, shared.memfd)).handle, 0, bytes);
    return shared;
}

uint64_t bytes_with_pages(int memfd) {
    struct stat facts;
    ck_assert_int_eq(fstat(memfd, &facts), 0);
    return (uint64_t)facts.st_blocks * S_BLKSIZE;
}
