/* Storing a named array, a chunk at a time. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/api/common.h"
#include "client/lib/api/spool.h"
#include "client/lib/job/chunked.h"
#include "client/lib/memory/range_lock.h"
#include "proto/wire/array_name.h"
#include "proto/wire/member.h"

struct uniqd_writer {
    uniqd_client *client;
    struct remote_handle put; /* its id on the link */
    uniqd_type type;          /* of the latest member */
    size_t element_size;      /* 0 for a zip */
    struct spool *spool;      /* for a zip that is not yet whole */
    uniqd_job reading;        /* of the present step's elements, with the program's should_stop() */
    uniqd_status status;      /* the first failure */
    uniqd_error error;
};

/* Beginning and ending */

uniqd_status uniqd_put_begin(uniqd_client *client, const char *name, uniqd_visibility visibility,
                             uint64_t bytes, uniqd_writer **out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(name);
    REQUIRE(out);
    TRY(name_check(text_encode(name), err));
    if (visibility != UNIQD_PRIVATE && visibility != UNIQD_PUBLIC)
        return error_set(err, UNIQD_E_INVALID, "unknown visibility %d", visibility);
    TRY(client_needs_daemon(client, "a named array", err));
    uniqd_writer *writer = malloc(sizeof *writer);
    if (!writer) return error_set(err, UNIQD_E_NOMEM, "no memory for a put");
    *writer = (uniqd_writer){client, .reading = UNIQD_JOB(.operation = UNIQD_OP_COPY)};
    Uniqd__Put request = UNIQD__PUT__INIT;
    request.name = text_encode(name);
    request.is_public = visibility == UNIQD_PUBLIC;
    request.bytes = bytes;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_PUT);
    outgoing.message.put = &request;
    struct attempts attempts = {0};
    channel_lock(&client->channel);
    while (rpc_next_attempt(&attempts, &client->channel, client_deadline(client), err))
        attempts.status =
            remote_open(&client->channel, outgoing, client_deadline(client), &writer->put, err);
    channel_unlock(&client->channel);
    if (attempts.status == UNIQD_OK) *out = writer;
    else free(writer);
    return attempts.status;
}

void uniqd_put_set_should_stop(uniqd_writer *writer, bool (*should_stop)(void *context),
                               void *context) {
    if (!writer) return;
    writer->reading.should_stop = should_stop;
    writer->reading.stop_context = context;
}

/* UNIQD_E_AGAIN if the put's link has closed. */
static uniqd_status send_step(const uniqd_writer *writer, struct outgoing outgoing,
                              uniqd_error *err) {
    struct channel *channel = &writer->client->channel;
    if (!remote_is_live(channel, writer->put)) return UNIQD_E_AGAIN;
    return rpc_attempt(channel, outgoing, client_deadline(writer->client), NULL, err);
}

/* Keeps a step's failure, which is in writer->error, and reports the first one. */
static uniqd_status record_status(uniqd_writer *writer, uniqd_status status, uniqd_error *err) {
    if (status == UNIQD_E_AGAIN)
        status = error_set(&writer->error, UNIQD_E_LOST,
                           "lost uniqd at %.120s during a put, so nothing was stored",
                           uniqd_address(writer->client));
    writer->status = status;
    if (status != UNIQD_OK && err) *err = writer->error;
    return status;
}

static uniqd_status end_put(uniqd_writer *writer, Uniqd__Request__KindCase how, uniqd_error *err) {
    return WITH_LOCK(&writer->client->channel,
                     send_step(writer, outgoing_with_id(how, writer->put.id), err));
}

/* The daemon checks any other member. */
static uniqd_status check_zip_is_whole(const uniqd_writer *writer, uniqd_error *err) {
    if (!writer->spool) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "the member %s lacks %" PRIu64 " elements of what its shape needs",
                     quote(spool_member(writer->spool)->name).text, spool_lacks(writer->spool));
}

static void writer_free(uniqd_writer *writer) {
    spool_free(writer->spool);
    free(writer);
}

uniqd_status uniqd_put_commit(uniqd_writer *writer, uniqd_error *err) {
    REQUIRE(writer);
    uniqd_status status = writer->status;
    if (status == UNIQD_OK) status = check_zip_is_whole(writer, &writer->error);
    if (status == UNIQD_OK) status = end_put(writer, UNIQD__REQUEST__KIND_COMMIT, &writer->error);
    else end_put(writer, UNIQD__REQUEST__KIND_ABANDON, NULL);
    status = record_status(writer, status, err);
    writer_free(writer);
    return status;
}

void uniqd_put_abandon(uniqd_writer *writer) {
    if (!writer) return;
    end_put(writer, UNIQD__REQUEST__KIND_ABANDON, NULL);
    writer_free(writer);
}

/* Sending elements */

/* One step of a put. Each chunk is packed into the call's staging area or the payload. */
struct put_step {
    struct call call; /* runs nothing, but keeps writers from a shared array between chunks */
    void *payload;
    uint64_t chunk_length;
};

static uniqd_status allocate_buffer(struct put_step *step, const uniqd_array *elements,
                                    uniqd_error *err) {
    uniqd_client *client = step->call.client;
    struct channel *channel = &client->channel;
    struct staging_area *staging = &step->call.staging;
    const uint64_t most =
        is_in_daemon(elements) ? SCRATCH_CHUNK_BYTES : transfer_chunk_bytes(channel);
    step->chunk_length = MIN(elements->length, most / element_size(elements));
    const uint64_t bytes = staging->bytes = step->chunk_length * element_size(elements);
    if (!bytes) return UNIQD_OK;
    if (is_in_daemon(elements))
        return remote_alloc(channel, bytes, UNIQD_ON_CPU, 0, client_deadline(client),
                            &staging->resident, err);
    if (bytes > channel->handshake->hello->max_payload)
        return region_acquire_scratch(&client->regions, bytes, client_deadline(client),
                                      &staging->scratch, err);
    step->payload = malloc(bytes);
    return step->payload ? UNIQD_OK : error_set(err, UNIQD_E_NOMEM, "no memory for a put");
}

static uniqd_status pack_chunk(const struct put_step *step, uniqd_array chunk, uniqd_error *err) {
    const struct staging_area *staging = &step->call.staging;
    uniqd_job copy =
        UNIQD_JOB(.operation = UNIQD_OP_COPY, .input = chunk, .output = packed_like(&chunk));
    copy.output.handle = staging->resident.id;
    copy.output.data = staging->scratch ? staging->scratch->data : step->payload;
    copy.on = copy.output.handle ? UNIQD_ON_AUTO : UNIQD_ON_CALLER;
    return chunk_run(step->call.client, &copy, client_deadline(step->call.client), err);
}

/* The member, if there is one, goes with the first chunk. */
static uniqd_status send_chunks(uniqd_writer *writer, Uniqd__Member *member, uniqd_array elements,
                                const struct put_step *step, uniqd_error *err) {
    const struct staging_area *staging = &step->call.staging;
    for (uint64_t start = 0; start < elements.length || member; start += step->chunk_length) {
        TRY(channel_check_stop(&writer->client->channel, deadline_of_job(&writer->reading), err));
        const uniqd_array chunk = uniqd_subarray(elements, start, step->chunk_length);
        if (chunk.length) TRY(pack_chunk(step, chunk, err));
        Uniqd__Append append = UNIQD__APPEND__INIT;
        append.put = writer->put.id;
        append.member = member;
        append.handle = staging->scratch ? staging->scratch->remote.id : staging->resident.id;
        append.bytes = array_bytes(&chunk);
        struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_APPEND);
        outgoing.message.append = &append;
        if (step->payload)
            outgoing.payload[outgoing.payload_parts++] =
                (struct iovec){step->payload, append.bytes};
        TRY(send_step(writer, outgoing, err));
        member = NULL;
    }
    return UNIQD_OK;
}

static uniqd_status send_elements(uniqd_writer *writer, Uniqd__Member *member, uniqd_array elements,
                                  uniqd_error *err) {
    uniqd_client *client = writer->client;
    struct channel *channel = &client->channel;
    struct remote_handle source = {0};
    /* No job may write the array between two chunks. */
    writer->reading.input = elements;
    const struct deadline deadline = deadline_of_job(&writer->reading);
    struct range_lock lock;
    TRY(range_lock_acquire(&lock, &writer->reading, deadline, err));
    uniqd_job on_host = {.input = elements};
    on_host.input.stream = NULL; /* each chunk opens device memory for itself */
    struct put_step step = {0};
    channel_lock(channel);
    uniqd_status status = call_open(&step.call, client, &on_host, deadline, err);
    if (status == UNIQD_OK) status = call_lock(&step.call, true, false, err);
    if (!remote_is_live(channel, writer->put)) status = UNIQD_E_AGAIN;
    if (status == UNIQD_OK)
        status = remote_open_named(channel, &elements, client_deadline(client), &source, err);
    if (status == UNIQD_OK) status = allocate_buffer(&step, &elements, err);
    if (status == UNIQD_OK) status = send_chunks(writer, member, elements, &step, err);
    if (status != UNIQD_OK && !remote_is_live(channel, writer->put)) status = UNIQD_E_AGAIN;
    call_close(&step.call);
    transfer_close(&step.call);
    free(step.payload);
    remote_release(channel, source, client_deadline(client));
    channel_unlock(channel);
    range_lock_release(&lock);
    return status;
}

/* Sending a zip */

/* stored is the zip as the daemon lays it out. */
static uniqd_status send_children(uniqd_writer *writer, struct zip_reader *reader,
                                  const uniqd_array *stored, uniqd_error *err) {
    static const char zeros[CHILD_ALIGNMENT];
    uint64_t sent = 0;
    for (uint32_t i = 0; i < stored->record->field_count; i++) {
        const uniqd_array *child = &stored->children[i];
        TRY(send_elements(writer, NULL, uniqd_view(UNIQD_U8, zeros, child->offset - sent), err));
        uniqd_array piece;
        for (uint64_t at = 0; at < child->length; at += piece.length) {
            TRY(zip_reader_next(reader, i, at, child->type, 0, &piece, err));
            TRY(send_elements(writer, NULL, piece, err));
        }
        sent = child->offset + array_bytes(child);
    }
    return UNIQD_OK;
}

static uniqd_status send_zip(uniqd_writer *writer, uniqd_member member, uniqd_error *err) {
    struct zip_reader reader;
    struct member_message message;
    struct allocations *parts = NULL;
    uniqd_status status = zip_reader_open(&reader, writer->client, &member.array, err);
    member.array = reader.zip;
    if (status == UNIQD_OK) status = member_encode(&member, &message, err);
    if (status == UNIQD_OK) status = member_decode(&message.member, &member, &parts, err);
    if (status == UNIQD_OK)
        status = send_elements(writer, &message.member, uniqd_view(UNIQD_U8, NULL, 0), err);
    if (status == UNIQD_OK) status = send_children(writer, &reader, &member.array, err);
    zip_reader_close(&reader);
    allocations_free(parts);
    return status;
}

static uniqd_status add_part(uniqd_writer *writer, const uniqd_array *zip, uniqd_error *err) {
    TRY(spool_add(writer->spool, writer->client, zip, &writer->reading, err));
    if (spool_lacks(writer->spool)) return UNIQD_OK;
    const uniqd_status status = send_zip(writer, *spool_member(writer->spool), err);
    spool_free(writer->spool);
    writer->spool = NULL;
    return status;
}

/* The steps */

static uniqd_status check_elements(const uniqd_array *array, uniqd_error *err) {
    if (!array->type) return error_set(err, UNIQD_E_INVALID, "the array to put has no type");
    if (!array_is_zip(array)) {
        TRY(array_validate(array, "the array to put", err));
        return array_check_memory(array, "the array to put", err);
    }
    TRY(zip_validate(array, err));
    for (uint32_t i = 0; i < array_child_count(array); i++)
        TRY(array_check_memory(&array->children[i], "a column to put", err));
    return UNIQD_OK;
}

static uniqd_status put_member(uniqd_writer *writer, const uniqd_member *member, uniqd_error *err) {
    TRY(check_zip_is_whole(writer, err));
    struct member_message message;
    TRY(member_encode(member, &message, err));
    writer->type = member->array.type;
    writer->element_size = message.member.is_zip ? 0 : element_size(&member->array);
    if (!message.member.is_zip) return send_elements(writer, &message.member, member->array, err);
    if (member->array.length == member_length(&message.member))
        return send_zip(writer, *member, err);
    TRY(spool_new(&message.member, &writer->spool, err));
    return add_part(writer, &member->array, err);
}

static uniqd_status put_more(uniqd_writer *writer, const uniqd_member *more, uniqd_error *err) {
    const uniqd_array *elements = &more->array;
    if (!writer->type) return error_set(err, UNIQD_E_INVALID, "the put has no member to add to");
    if (writer->spool) return add_part(writer, elements, err);
    if (!writer->element_size)
        return elements->length
                   ? error_set(err, UNIQD_E_INVALID,
                               "the member has %" PRIu64 " elements more than its shape holds",
                               elements->length)
                   : UNIQD_OK;
    if (elements->children)
        return error_set(err, UNIQD_E_INVALID, "the member is no zip, but these elements are one");
    if (elements->type != writer->type || element_size(elements) != writer->element_size)
        return error_set(err, UNIQD_E_INVALID,
                         "the member's elements are %s of %zu bytes, but these are %s of %zu",
                         uniqd_type_name(writer->type), writer->element_size,
                         uniqd_type_name(elements->type), element_size(elements));
    return send_elements(writer, NULL, *elements, err);
}

static uniqd_status run_step(uniqd_writer *writer,
                             uniqd_status (*step)(uniqd_writer *, const uniqd_member *,
                                                  uniqd_error *),
                             uniqd_member member, uniqd_error *err) {
    struct allocations *parts = NULL;
    uniqd_status status = writer->status;
    if (status == UNIQD_OK) status = check_elements(&member.array, &writer->error);
    if (status == UNIQD_OK)
        status = zip_resolve(writer->client, &member.array, &parts, &writer->error);
    if (status == UNIQD_OK) status = step(writer, &member, &writer->error);
    allocations_free(parts);
    return record_status(writer, status, err);
}

uniqd_status uniqd_put_member(uniqd_writer *writer, const uniqd_member *member, uniqd_error *err) {
    REQUIRE(writer);
    if (!member && writer->status == UNIQD_OK)
        writer->status = error_set(&writer->error, UNIQD_E_INVALID, "%s: member is NULL", __func__);
    return run_step(writer, put_member, member ? *member : (uniqd_member){0}, err);
}

uniqd_status uniqd_put_more(uniqd_writer *writer, uniqd_array elements, uniqd_error *err) {
    REQUIRE(writer);
    return run_step(writer, put_more, (uniqd_member){.array = elements}, err);
}

/* All at once */

uniqd_status uniqd_put_members(uniqd_client *client, const char *name, const uniqd_member *members,
                               uint32_t count, uniqd_visibility visibility, uniqd_error *err) {
    if (!count) return error_set(err, UNIQD_E_INVALID, "the put has no member");
    REQUIRE(members);
    if (count > UNIQD_MAX_MEMBERS)
        return error_set(err, UNIQD_E_LIMIT, "%u members are past the limit of %d", count,
                         UNIQD_MAX_MEMBERS);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        TRY(check_elements(&members[i].array, err));
        /* The daemon learns a zip's size from its member, before any of its data. */
        if (!members[i].array.children)
            bytes = MIN(bytes, MAX_ARRAY_BYTES) + array_bytes(&members[i].array);
    }
    uniqd_writer *writer;
    TRY(uniqd_put_begin(client, name, visibility, bytes, &writer, err));
    for (uint32_t i = 0; i < count; i++) uniqd_put_member(writer, &members[i], NULL);
    return uniqd_put_commit(writer, err);
}

uniqd_status uniqd_put(uniqd_client *client, const char *name, uniqd_array array,
                       uniqd_visibility visibility, uniqd_error *err) {
    return uniqd_put_members(client, name, &(uniqd_member){.array = array}, 1, visibility, err);
}
