/* Well-formed requests over a wire, and their replies. Each send_ function gives the request's id.
 */
#pragma once

#include "proto/wire/codec.h"
#include "proto/wire/frame.h"
#include "tests/daemon/wire.h"

struct reply {
    uint64_t id;
    uniqd_status status;
    char message[sizeof(uniqd_error)];
    uint64_t handle;
    uniqd_result result;
    uint64_t max_payload, max_in_flight; /* of a hello */
    uint64_t put;
    uint64_t form, length; /* of a lookup's first member */

    /* Of a report. */
    uint64_t arrays, memory_used, memory_cached, jobs_done[3];
    unsigned released_gpus, shared_gpus;
    uint64_t own[UNIQD_RESOURCE_COUNT], others[UNIQD_RESOURCE_COUNT];

    /* Of a list of names, jobs or a report's users. */
    uint64_t listed, hidden, hidden_running, damaged, first_job, progress, last_job_progress;
    bool running_on_gpu; /* whether any of this user's jobs is */
    bool more;
    uint32_t last_uid;
    char last_name[UNIQD_MAX_NAME + 1];

    struct iovec payload; /* until the wire's next reply */
};

#define NO_PAYLOAD ((struct iovec){0})
#define PAYLOAD(array) ((struct iovec){(void *)(array), sizeof(array)})

Uniqd__Request request_of(Uniqd__Request__KindCase kind);

/* Gives the request the wire's next id and its token. The caller frees the frame. */
struct iovec frame_of(struct wire *wire, Uniqd__Request request, struct iovec payload);
struct iovec frame_of_job(struct wire *wire, uniqd_job job, struct iovec payload);

uint64_t send_request(struct wire *wire, Uniqd__Request request, int descriptor);
/* With more than a few children it sends them ahead, so no other reply may be due. */
uint64_t send_job(struct wire *wire, uniqd_job job, struct iovec payload);
/* The same in two parts. The first gives the last reply. */
struct reply rpc_children(struct wire *wire, uniqd_job job, uint64_t list);
uint64_t send_listed_job(struct wire *wire, uniqd_job job, uint64_t list, struct iovec payload);
uint64_t send_allocate(struct wire *wire, uint64_t bytes, uniqd_place on);
uint64_t send_cancel(struct wire *wire, uint64_t id);

struct reply next_reply(struct wire *wire);
/* The next reply, which must be this request's. */
struct reply reply_to(struct wire *wire, uint64_t id);

struct reply rpc_hello(struct wire *wire);
struct reply rpc_report(struct wire *wire);
struct reply rpc_share(struct wire *wire, int descriptor);
struct reply rpc_allocate(struct wire *wire, uint64_t bytes, uniqd_place on);
struct reply rpc_release(struct wire *wire, uint64_t handle);
struct reply rpc_job(struct wire *wire, uniqd_job job, struct iovec payload);

/* Fails the test unless the reply has that status, and a message with those words. */
struct reply expect_at(const char *file, int line, const char *name, struct reply reply,
                       uniqd_status status, const char *words);
#define EXPECT_ROW(name, reply, status, words)                                                     \
    expect_at(__FILE__, __LINE__, name, reply, status, words)
#define EXPECT(reply, status, words) EXPECT_ROW(#reply, reply, status, words)
#define EXPECT_OK(reply) EXPECT_ROW(#reply, reply, UNIQD_OK, "")

/* Arrays of bytes, and jobs over them */

static inline uniqd_array bytes_at(uint64_t handle, uint64_t offset, uint64_t length) {
    return (uniqd_array){UNIQD_U8, length, .handle = handle, .offset = offset};
}

static inline uniqd_job count_job(uniqd_array input) {
    return (uniqd_job){.operation = UNIQD_OP_COUNT, .input = input};
}

static inline uniqd_job unique_job(uniqd_array input, uniqd_array output) {
    return (uniqd_job){.operation = UNIQD_OP_UNIQUE, .input = input, .output = output};
}

static inline uniqd_job copy_job(uniqd_array input, uniqd_array output) {
    return (uniqd_job){.operation = UNIQD_OP_COPY, .input = input, .output = output};
}

static inline uniqd_job job_on(uniqd_place on, uniqd_job job) {
    job.on = on;
    return job;
}

uniqd_array new_resident(struct wire *wire, uint64_t bytes, uniqd_place on);

/* How many of its elements are not zero. */
uint64_t count_of(struct wire *wire, uniqd_array array);

/* It is all one hole. */
int new_memfd(size_t bytes, int seals);
void fill_holes(int memfd, size_t bytes);
uint64_t bytes_with_pages(int memfd);

/* A memfd, mapped here and shared over a unix:// wire. */
struct shared {
    int memfd;
    uint8_t *bytes;
    uniqd_array array;
};

struct shared new_shared(struct wire *wire, size_t bytes);
