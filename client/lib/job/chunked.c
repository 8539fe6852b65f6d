#include "client/lib/job/chunked.h"

#include <stdlib.h>

#include "client/lib/memory/embedded.h"
#include "kernels/distinct/distinct.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

enum { MAX_IN_FLIGHT = 4 }; /* payloads, which may have a network to cross */

/* One chunk */

/* Only a daemon that restarted with a smaller payload limit makes a chunk too large. */
static uniqd_status send_chunk(struct call *call, uniqd_error *err) {
    if (transfer_choose(call) <= TRANSFER_SCRATCH) return offload_send(call, err);
    return error_set(err, UNIQD_E_LOST, "the daemon changed during a copy");
}

/* On success it pairs with offload_finish(). */
static uniqd_status start_chunk(struct call *call, uniqd_client *client, const uniqd_job *copy,
                                struct deadline deadline, uniqd_error *err) {
    uniqd_status status = call_open(call, client, copy, deadline, err);
    if (status == UNIQD_OK && copy->on == UNIQD_ON_CALLER)
        call_run_embedded(call, &(struct task){0});
    else if (status == UNIQD_OK) status = offload_start(call, send_chunk, err);
    return call_started(call, status);
}

uniqd_status chunk_run(uniqd_client *client, const uniqd_job *copy, struct deadline deadline,
                       uniqd_error *err) {
    struct call call;
    TRY(start_chunk(&call, client, copy, deadline, err));
    return offload_finish(&call, err);
}

/* The pipeline */

struct copy_pipeline {
    uniqd_client *client;
    uniqd_job copy;
    struct deadline deadline;
    uniqd_error *err;
    uniqd_status status; /* the first failure */
    uint64_t started, finished;
    struct call chunks[MAX_IN_FLIGHT];
};

static void drain(struct copy_pipeline *pipeline, uint64_t leave_in_flight) {
    while (pipeline->started - pipeline->finished > leave_in_flight) {
        struct call *oldest = &pipeline->chunks[pipeline->finished++ % MAX_IN_FLIGHT];
        if (pipeline->status == UNIQD_OK) pipeline->status = offload_finish(oldest, pipeline->err);
        else offload_finish(oldest, NULL);
    }
}

static uniqd_status push(struct copy_pipeline *pipeline, uint64_t start, uint64_t length) {
    struct channel *channel = &pipeline->client->channel;
    const bool is_local = channel->transport == TRANSPORT_LOCAL;
    drain(pipeline, (is_local ? SCRATCH_CHUNKS_IN_FLIGHT : MAX_IN_FLIGHT) - 1);
    TRY(pipeline->status);
    TRY(channel_check_stop(channel, pipeline->deadline, pipeline->err));
    uniqd_job chunk = pipeline->copy;
    chunk.input = uniqd_subarray(chunk.input, start, length);
    chunk.output = uniqd_subarray(chunk.output, start, length);
    TRY(start_chunk(&pipeline->chunks[pipeline->started % MAX_IN_FLIGHT], pipeline->client, &chunk,
                    pipeline->deadline, pipeline->err));
    pipeline->started++;
    return UNIQD_OK;
}

static uniqd_status push_range(struct copy_pipeline *pipeline, uint64_t end) {
    const uint64_t step =
        transfer_chunk_bytes(&pipeline->client->channel) / element_size(&pipeline->copy.input);
    for (uint64_t start = 0; start < end; start += step)
        TRY(push(pipeline, start, MIN(step, end - start)));
    return UNIQD_OK;
}

/* Waits for every chunk, whatever the status of pushing them. */
static uniqd_status finish(struct copy_pipeline *pipeline, uniqd_status status) {
    if (pipeline->status == UNIQD_OK) pipeline->status = status;
    drain(pipeline, 0);
    return pipeline->status;
}

/* A copy job */

/* Under a negative stride it is the first element that lies highest in the handle's memory. */
static uniqd_status probe_first_element(const struct copy_pipeline *pipeline) {
    char element[UNIQD_MAX_RECORD_BYTES];
    uniqd_job probe = pipeline->copy;
    probe.input.length = 1;
    probe.output = packed_like(&probe.input);
    probe.output.data = element;
    return chunk_run(pipeline->client, &probe, pipeline->deadline, pipeline->err);
}

/* The last element goes first and alone, so that a copy out of bounds changes nothing. */
static uniqd_status copy_checked(struct copy_pipeline *pipeline, uniqd_result *out) {
    const uniqd_array *input = &pipeline->copy.input;
    if (input->handle && array_stride(input) < 0) TRY(probe_first_element(pipeline));
    const uint64_t last = input->length - MIN(input->length, 1);
    finish(pipeline, push(pipeline, last, input->length - last));
    *out = pipeline->chunks[0].result;
    out->count = input->length;
    return finish(pipeline, push_range(pipeline, last));
}

uniqd_status chunked_copy(struct call *call, uniqd_error *err) {
    struct channel *channel = &call->client->channel;
    struct channel_request *request = &call->request;
    TRY(offload_commit(call, err));
    call->was_sent = true;
    struct copy_pipeline pipeline = {call->client, call->job, request->deadline,
                                     .err = &request->error};
    struct remote_handle version;
    uniqd_status status =
        remote_open_named(channel, &pipeline.copy.input, request->deadline, &version, pipeline.err);
    if (status == UNIQD_OK) status = copy_checked(&pipeline, &call->result);
    if (status != UNIQD_OK && version.id && !remote_is_live(channel, version))
        status = error_set(pipeline.err, UNIQD_E_LOST,
                           "lost uniqd at %.120s while reading a named array", channel->address);
    remote_release(channel, version, request->deadline);
    request->status = status;
    request->was_abandoned = status == UNIQD_E_LOST; /* as a chunk may have been */
    return status == UNIQD_E_AGAIN ? status : UNIQD_OK;
}

/* Staging in a temporary resident array */

static uniqd_status push_array(struct copy_pipeline *pipeline, uniqd_array from, uniqd_array to) {
    pipeline->copy = UNIQD_JOB(.operation = UNIQD_OP_COPY, .input = from, .output = to);
    return push_range(pipeline, from.length);
}

static uniqd_status allocate_staging(struct call *call, uniqd_error *err) {
    struct channel *channel = &call->client->channel;
    struct staging_area *staging = &call->staging;
    const struct deadline deadline = call->request.deadline;
    if (call->job.on != UNIQD_ON_CPU && channel->handshake->hello->gpu_speed) {
        /* Jobs can stream their arrays from the host, but their workspace must be on the GPU. */
        const bool may_sort =
            operation_of(&call->job)->may_sort || array_has_text(&call->job.input);
        const uint64_t spare =
            MAX(staging->bytes, may_sort ? distinct_worst_scratch(&call->job) : 0);
        const uniqd_status status = remote_alloc(channel, staging->bytes, UNIQD_ON_GPU, spare,
                                                 deadline, &staging->resident, err);
        const bool lacks_memory =
            status == UNIQD_E_LIMIT || status == UNIQD_E_NOMEM || status == UNIQD_E_UNAVAILABLE;
        /* Staging in the daemon's host memory is slower than running in the caller. */
        if (!lacks_memory || call->is_optional) return status;
    }
    return remote_alloc(channel, staging->bytes, UNIQD_ON_CPU, 0, deadline, &staging->resident,
                        err);
}

static uniqd_status push_outputs(struct copy_pipeline *pipeline, const struct call *call) {
    const struct remote_handle resident = call->staging.resident;
    FOR_EACH_CALL_LEAF (leaf, call) {
        const uniqd_array to = transfer_written_part(call, &leaf, TRANSFER_RESIDENT);
        if (!to.length) continue;
        if (!remote_is_live(&call->client->channel, resident))
            return error_set(pipeline->err, UNIQD_E_LOST, "it went with the connection");
        const uint64_t offset = call->leaves[leaf.number].transfer.offset;
        TRY(push_array(pipeline, packed_at(&to, resident.id, offset), to));
    }
    return UNIQD_OK;
}

static uniqd_status download(const struct call *call, uniqd_error *err) {
    /* An input must not be left half written, nor an add without its mask, and a submitted job may
     * be collected late. */
    struct deadline deadline = call->request.deadline;
    if (job_is_irreversible(&call->job) || !call->is_awaited)
        deadline = (struct deadline){deadline.at, .is_optional = deadline.is_optional};
    struct copy_pipeline pipeline = {call->client, .deadline = deadline, .err = err};
    return finish(&pipeline, push_outputs(&pipeline, call));
}

/* Small children that are neighbours in the staging area go as one chunk, not a round trip each. A
 * chunk's input has been sent or staged once it is pushed, so one buffer is enough. */
struct upload_batch {
    char *data;
    uint64_t capacity;
    uint64_t start, end; /* in the staging area */
};

#define MAX_BATCH_BYTES MIB

static uniqd_status push_batch(struct copy_pipeline *pipeline, const struct call *call,
                               struct upload_batch *batch) {
    const uniqd_array from = uniqd_view(UNIQD_U8, batch->data, batch->end - batch->start);
    batch->end = batch->start;
    return push_array(pipeline, from, packed_at(&from, call->staging.resident.id, batch->start));
}

static uniqd_status push_inputs(struct copy_pipeline *pipeline, const struct call *call,
                                struct upload_batch *batch) {
    FOR_EACH_CALL_LEAF (leaf, call) {
        if (!transfer_stages_input(call, &leaf)) continue;
        const uniqd_array from = packed_source(leaf.array);
        const uint64_t offset = call->leaves[leaf.number].transfer.offset;
        const uint64_t bytes = array_bytes(&from);
        const bool is_small = bytes < batch->capacity / 2;
        if (!is_small || offset + bytes - batch->start > batch->capacity)
            TRY(push_batch(pipeline, call, batch));
        if (!is_small) {
            TRY(push_array(pipeline, from, packed_at(&from, call->staging.resident.id, offset)));
            continue;
        }
        if (batch->start == batch->end) batch->start = offset;
        batch->end = offset + bytes;
        TRY(WITHOUT_LOCK(
            &call->client->channel,
            embedded_pack(&from, batch->data + (offset - batch->start), false, pipeline->err)));
    }
    return push_batch(pipeline, call, batch);
}

uniqd_status chunked_upload(struct call *call, uniqd_error *err) {
    TRY(allocate_staging(call, err));
    call->staging.download = download;
    struct upload_batch batch = {0};
    if (call->child_count) {
        batch.capacity = MIN(transfer_chunk_bytes(&call->client->channel), MAX_BATCH_BYTES);
        batch.data = calloc(1, batch.capacity); /* the gaps are sent too */
        if (!batch.data) return error_set(err, UNIQD_E_NOMEM, "no memory to pack the job's arrays");
    }
    struct copy_pipeline pipeline = {call->client, .deadline = call->request.deadline, .err = err};
    const uniqd_status status = finish(&pipeline, push_inputs(&pipeline, call, &batch));
    free(batch.data);
    return status;
}
