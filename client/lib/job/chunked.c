/* Copying between the caller's memory and the daemon's in chunks, a few at a time. */
#include "client/lib/job/call.h"
#include "client/lib/job/client.h"
#include "proto/util/error.h"

enum { MAX_IN_FLIGHT = 4 }; /* payloads, which may have a network to cross */

struct stream {
    uniqd_client *client;
    const uniqd_job *copy;
    struct patience patience;
    struct call chunks[MAX_IN_FLIGHT];
    uint64_t started, finished;
    uniqd_status status; /* the first failure */
    uniqd_error *err;
};

uint64_t stream_chunk_bytes(const struct channel *channel) {
    return channel->transport == TRANSPORT_LOCAL ? SCRATCH_CHUNK_BYTES
                                                 : channel->greeting->hello->max_payload;
}

bool stream_is_needed(const struct call *call) {
    if (call->job.operation != UNIQD_OP_COPY) return false;
    /* Other jobs could come between the chunks, as they cannot when it runs in the caller. */
    if (call->is_optional && call->shared_roles) return false;
    FOR_EACH_USED_ROLE (role, call)
        if (call_has_plain_array(call, role) &&
            cargo_bytes(job_array(&call->job, role)) > stream_chunk_bytes(&call->client->channel))
            return true;
    return false;
}

static void finish_chunks(struct stream *stream, uint64_t leave_in_flight) {
    while (stream->started - stream->finished > leave_in_flight) {
        struct call *oldest = &stream->chunks[stream->finished++ % MAX_IN_FLIGHT];
        if (stream->status == UNIQD_OK) stream->status = call_finish(oldest, stream->err);
        else call_finish(oldest, NULL);
    }
}

static void start_chunk(struct stream *stream, uint64_t start, uint64_t length) {
    const bool is_local = stream->client->channel.transport == TRANSPORT_LOCAL;
    finish_chunks(stream, (is_local ? SCRATCH_CHUNKS_IN_FLIGHT : MAX_IN_FLIGHT) - 1);
    if (stream->status == UNIQD_OK)
        stream->status =
            channel_check_stop(&stream->client->channel, stream->patience, stream->err);
    if (stream->status != UNIQD_OK) return;
    uniqd_job chunk = *stream->copy;
    chunk.input = uniqd_subarray(chunk.input, start, length);
    chunk.output = uniqd_subarray(chunk.output, start, length);
    stream->status = call_start_chunk(&stream->chunks[stream->started % MAX_IN_FLIGHT],
                                      stream->client, &chunk, stream->patience, stream->err);
    if (stream->status == UNIQD_OK) stream->started++;
}

/* Under a negative stride it is the first element that lies highest in the handle's memory. */
static uniqd_status try_first_element(const struct stream *stream) {
    char element[UNIQD_MAX_RECORD_BYTES];
    uniqd_job trial = *stream->copy;
    trial.input.length = 1;
    trial.output = packed_like(&trial.input);
    trial.output.data = element;
    struct call call;
    TRY(call_start_chunk(&call, stream->client, &trial, stream->patience, stream->err));
    return call_finish(&call, stream->err);
}

static uniqd_status copy_first(struct stream *stream, uint64_t length) {
    const uint64_t step =
        stream_chunk_bytes(&stream->client->channel) / element_size(&stream->copy->input);
    for (uint64_t start = 0; start < length && stream->status == UNIQD_OK; start += step)
        start_chunk(stream, start, MIN(step, length - start));
    finish_chunks(stream, 0);
    return stream->status;
}

uniqd_status stream_in_range(uniqd_client *client, const uniqd_job *copy, struct patience patience,
                             uniqd_error *err) {
    struct stream stream = {.client = client, .copy = copy, .patience = patience, .err = err};
    return copy_first(&stream, copy->input.length);
}

static uniqd_status copy_in_chunks(uniqd_client *client, const uniqd_job *copy,
                                   struct patience patience, uniqd_result *out, uniqd_error *err) {
    struct stream stream = {.client = client, .copy = copy, .patience = patience, .err = err};
    const uint64_t length = copy->input.length;

    /* The last element goes first and alone, so that a copy out of range changes nothing. */
    if (copy->input.handle && array_stride(&copy->input) < 0) TRY(try_first_element(&stream));
    const uint64_t last = length - MIN(length, 1);
    start_chunk(&stream, last, length - last);
    finish_chunks(&stream, 0);
    *out = stream.chunks[0].result;
    out->count = length;
    return copy_first(&stream, last);
}

uniqd_status stream_copy(uniqd_client *client, const uniqd_job *copy, struct patience patience,
                         uniqd_result *out, uniqd_error *err) {
    uniqd_job fixed = *copy;
    struct lease version;
    TRY(lease_named(&client->channel, &fixed.input, patience, &version, err));
    uniqd_status status = copy_in_chunks(client, &fixed, patience, out, err);
    if (status != UNIQD_OK && version.handle && !lease_is_live(&client->channel, version))
        status = error_set(err, UNIQD_E_LOST, "lost uniqd at %.120s while reading a named array",
                           client->channel.address);
    lease_end(&client->channel, version, patience);
    return status;
}
