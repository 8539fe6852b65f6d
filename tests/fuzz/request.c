#include "tests/fuzz/request.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/cpu/cpu.h"
#include "kernels/step.h"
#include "proto/model/overlap.h"
#include "proto/model/rules.h"
#include "proto/util/error.h"
#include "proto/wire/array_name.h"
#include "proto/wire/member.h"
#include "proto/wire/message.h"
#include "proto/wire/plain.h"

/* A broadcast can be far longer than its memory. Such a job is lowered, but not run. */
enum { LONGEST_RUN = 4096, OUTPUT_BYTES = 64 * KIB };

struct request_memory {
    struct job_parts parts;
    uint8_t handles[FUZZ_MEMORY_BYTES] __attribute__((aligned(64)));
};

static void require(bool holds, const char *what, const char *detail) {
    if (holds) return;
    fprintf(stderr, "expected %s: %s\n", what, detail);
    abort();
}

static uniqd_status bind_array(uniqd_array *array, enum role role, const struct frame *frame,
                               struct request_memory *memory, uniqd_error *err) {
    uint64_t available = frame->payload_size;
    array->data = frame->payload;
    if (array->handle || array->named) {
        available = sizeof memory->handles;
        array->data = memory->handles;
        array->handle = 0;
        array->named = NULL;
    } else if (role_is_written(role)) {
        available = MIN(array_bytes(array), OUTPUT_BYTES);
        array->offset = 0;
        TRY(allocations_add(&memory->parts.allocations, available, &array->data, err));
    }
    if (array_fits(array, available)) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s is out of range", role_name(role));
}

static uniqd_status lower_and_run(const uniqd_job *job, uniqd_error *err) {
    static struct backend *cpu;
    if (!cpu) TRY(cpu_open((struct cpu_options){.threads = 1}, &cpu, err));
    struct backend *const in_host_memory[ROLE_COUNT] = {0};
    struct task task;
    uniqd_result result = {0};
    uniqd_status status = task_open(&task, job, in_host_memory, err);
    const uint64_t length = job_is_each(job) ? task.length : job->input.length;
    if (status == UNIQD_OK && MAX(length, job->set.length) <= LONGEST_RUN &&
        job_row_count(job) <= LONGEST_RUN)
        status = task_run(&task, cpu, &result, err);
    task_close(&task);
    require(result.count <= length && result.index <= job->input.length,
            "an answer within the input", "");
    return status;
}

static uniqd_status take_job(uniqd_job job, const struct frame *frame,
                             struct request_memory *memory, uniqd_error *err) {
    FOR_EACH_LEAF (leaf, &job, job_roles(&job))
        TRY(bind_array(leaf.array, leaf.role, frame, memory, err));
    TRY(job_check_overlap(&job, job_roles(&job), err));
    job.timeout_us = 0; /* so that an input always takes the same path */
    return lower_and_run(&job, err);
}

static uniqd_status take_plain_job(uint8_t *bytes, size_t size, struct request_memory *memory,
                                   uniqd_error *err) {
    struct frame frame;
    uniqd_job job;
    TRY(plain_job_open(bytes, size, &(uint64_t){0}, &frame, err));
    TRY(plain_job_decode(bytes, &job, &memory->parts.allocations, err));
    return take_job(job, &frame, memory, err);
}

static uniqd_status take_request(const struct frame *frame, struct request_memory *memory,
                                 uniqd_error *err) {
    const Uniqd__Request *request = (const Uniqd__Request *)frame->message;
    const uniqd_reference *reference;
    uniqd_member member;
    uniqd_job job;
    struct name name;
    TRY(message_check_known(frame->message, err));
    switch (request->kind_case) {
    case UNIQD__REQUEST__KIND_JOB:
        TRY(job_decode(request->job, &job, &memory->parts, err));
        TRY(job_validate(&job, err));
        if (job.operation == UNIQD_OP_COPY && array_has_text(&job.input))
            return error_set(err, UNIQD_E_INVALID, "only libuniqd copies text");
        return take_job(job, frame, memory, err);
    case UNIQD__REQUEST__KIND_CHILDREN:
        return children_decode(request->children, &memory->parts, err);
    case UNIQD__REQUEST__KIND_PUT: return name_check(request->put->name, err);
    case UNIQD__REQUEST__KIND_APPEND:
        if (!request->append->member) return UNIQD_OK;
        return member_decode(request->append->member, &member, &memory->parts.allocations, err);
    case UNIQD__REQUEST__KIND_LOOKUP: return name_parse(request->lookup->name, &name, err);
    case UNIQD__REQUEST__KIND_REMOVE: return name_parse(request->remove, &name, err);
    case UNIQD__REQUEST__KIND_OPEN:
        return reference_decode(request->open, &reference, &memory->parts.allocations, err);
    default: return UNIQD_OK;
    }
}

uniqd_status fuzz_request(const uint8_t *data, size_t size, uniqd_error *err) {
    uint8_t *bytes = malloc(MAX(size, 1));
    require(bytes, "memory", "for the frame");
    if (size) memcpy(bytes, data, size);
    struct request_memory memory = {0};
    for (size_t i = 0; i < sizeof memory.handles; i++) memory.handles[i] = (uint8_t)(i / 24 * 0x9d);
    struct frame frame;
    *err = (uniqd_error){""};
    const bool is_plain = frame_is_plain(bytes, size);
    uniqd_status status =
        is_plain ? take_plain_job(bytes, size, &memory, err)
                 : frame_read(&uniqd__request__descriptor, NULL, bytes, size, &frame, err);
    if (status == UNIQD_OK && !is_plain) {
        status = take_request(&frame, &memory, err);
        protobuf_c_message_free_unpacked(frame.message, NULL);
    }
    job_parts_free(&memory.parts);
    free(bytes);
    /* Stock protobuf refuses a whole Reply whose message is not UTF-8. */
    require(status == UNIQD_OK ||
                (*err->message && member_name_check(text_encode(err->message), NULL) == UNIQD_OK),
            "a printable message", err->message);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uniqd_error err;
    fuzz_request(data, size, &err);
    return 0;
}
