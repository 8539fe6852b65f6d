#include "client/lib/job/transfer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/memory/embedded.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

/* Padding many tiny arrays as large ones are would multiply the size of the area. */
enum { STAGING_ALIGNMENT = 256, TINY_STAGING_ALIGNMENT = 16 };

/* Choosing */

uint64_t transfer_chunk_bytes(const struct channel *channel) {
    return channel->transport == TRANSPORT_LOCAL ? SCRATCH_CHUNK_BYTES
                                                 : channel->handshake->hello->max_payload;
}

enum transfer_method transfer_staging_method(const struct channel *channel, uint64_t bytes) {
    return channel->transport == TRANSPORT_LOCAL && bytes <= MAX_SCRATCH_BYTES ? TRANSFER_SCRATCH
                                                                               : TRANSFER_RESIDENT;
}

static bool is_large_copy(const struct call *call) {
    /* A zip is staged, as for any other job. */
    if (call->job.operation != UNIQD_OP_COPY || call->child_count) return false;
    /* Other jobs could run between the chunks, as they cannot when the caller does the copy. */
    if (call->is_optional && call->shared_roles) return false;
    const uint64_t chunk_bytes = transfer_chunk_bytes(&call->client->channel);
    FOR_EACH_CALL_LEAF (leaf, call)
        if (call_must_copy(call, &leaf) && packed_bytes(leaf.array) > chunk_bytes) return true;
    return false;
}

/* The leaf at the same index in an earlier role, if this one can share its staged copy; or NULL. An
 * output shares one only to stay in place; job_check_overlap() has refused any other overlap. */
static const struct transfer *find_staged(const struct call *call, const struct leaf *leaf) {
    const uniqd_job *job = &call->job;
    if (!call->staging.bytes || (role_is_written(leaf->role) && !leaf_is_in_place(job, leaf)))
        return NULL;
    FOR_EACH_ROLE_IN (role, call->roles & ~WRITTEN_ROLES & ((1U << leaf->role) - 1)) {
        const uniqd_array *earlier = job_leaf(job, role, leaf->index);
        if (!earlier || !packed_is_same(leaf->array, earlier)) continue;
        const struct call_leaf *use = &call->leaves[job_leaf_number(job, role, leaf->index)];
        if (use->transfer.method == TRANSFER_SCRATCH) return &use->transfer;
    }
    return NULL;
}

/* *payload_bytes is what earlier leaves have taken of the payload that goes the same way. */
static struct transfer choose_for_leaf(struct call *call, const struct leaf *leaf,
                                       uint64_t *payload_bytes) {
    if (leaf->array->stream) return (struct transfer){.method = TRANSFER_CUDA_IPC};
    if (!call_must_copy(call, leaf))
        return (struct transfer){.method = call->leaves[leaf->number].region ? TRANSFER_SHARED
                                                                             : TRANSFER_NONE};
    const struct transfer *staged = find_staged(call, leaf);
    if (staged) return (struct transfer){TRANSFER_SCRATCH, true, staged->offset};
    const uint64_t bytes = packed_bytes(leaf->array);
    if (*payload_bytes + bytes <= call->client->channel.handshake->hello->max_payload) {
        const uint64_t offset = role_is_written(leaf->role) ? 0 : *payload_bytes;
        *payload_bytes += bytes;
        return (struct transfer){TRANSFER_PAYLOAD, .offset = offset};
    }
    const uint64_t offset =
        round_up(call->staging.bytes,
                 bytes < STAGING_ALIGNMENT ? TINY_STAGING_ALIGNMENT : STAGING_ALIGNMENT);
    /* The daemon refuses so much, and the sum must not wrap first. */
    call->staging.bytes = MIN(offset + bytes, 2 * MAX_ARRAY_BYTES);
    return (struct transfer){TRANSFER_SCRATCH, .offset = offset};
}

enum transfer_method transfer_choose(struct call *call) {
    const struct channel *channel = &call->client->channel;
    call->generation = channel->generation;
    if (is_large_copy(call)) return TRANSFER_CHUNKED;
    enum transfer_method costliest = TRANSFER_NONE;
    uint64_t reply_bytes = call->payload_bytes = 0;
    FOR_EACH_CALL_LEAF (leaf, call) {
        struct transfer *transfer = &call->leaves[leaf.number].transfer;
        *transfer = choose_for_leaf(
            call, &leaf, role_is_written(leaf.role) ? &reply_bytes : &call->payload_bytes);
        costliest = MAX(costliest, transfer->method);
    }
    if (costliest < TRANSFER_SCRATCH) return costliest;
    /* The staged arrays share one area, so their total decides which kind it is. */
    costliest = transfer_staging_method(channel, call->staging.bytes);
    FOR_EACH_CALL_LEAF (leaf, call) {
        struct transfer *transfer = &call->leaves[leaf.number].transfer;
        if (transfer->method == TRANSFER_SCRATCH) transfer->method = costliest;
    }
    return costliest;
}

void transfer_close(struct call *call) {
    if (!call->staging.bytes) return;
    const struct staging_area staging = call->staging;
    call->staging = (struct staging_area){0};
    /* The daemon may yet write it, so it must not return to the pool. */
    if (staging.scratch && call->request.was_abandoned) staging.scratch->is_freed = true;
    region_release(&call->client->regions, staging.scratch, call->request.deadline);
    remote_release(&call->client->channel, staging.resident, call->request.deadline);
}

uint64_t transfer_staged_bytes(const struct call *call) {
    return (call->staging.scratch ? call->staging.scratch->bytes : call->staging.bytes) +
           (call->devices ? device_arrays_staged_bytes(call->devices) : 0);
}

/* Inputs. These take a leaf of the outgoing job, and rewrite it. */

static uniqd_status by_shared(struct call *call, const struct leaf *leaf, uniqd_error *err) {
    struct region *region = call->leaves[leaf->number].region;
    uniqd_array *view = leaf->array;
    TRY(region_register(&call->client->regions, region, call->request.deadline, err));
    view->offset = (uint64_t)(view_start(view) - region->data);
    view->handle = region->remote.id;
    view->data = NULL;
    return UNIQD_OK;
}

static void append_to_payload(struct outgoing *outgoing, char *data, uint64_t bytes) {
    struct iovec *end = outgoing->payload + outgoing->payload_parts;
    if (outgoing->payload_parts && (char *)end[-1].iov_base + end[-1].iov_len == data) {
        end[-1].iov_len += bytes;
        return;
    }
    *end = (struct iovec){data, bytes};
    outgoing->payload_parts++;
}

/* Children are always packed, end to end, so that a role adds at most one part to the payload. */
static uniqd_status by_payload(const struct call *call, const struct leaf *leaf,
                               struct outgoing *outgoing, char **buffer, uniqd_error *err) {
    const uniqd_array array = *leaf->array;
    const uint64_t bytes = packed_bytes(&array);
    const uint64_t offset = call->leaves[leaf->number].transfer.offset;
    *leaf->array = packed_at(&array, 0, offset);
    if (role_is_written(leaf->role) || !bytes) return UNIQD_OK;
    char *data = view_start(&array);
    if (leaf->index != NO_PARENT || !packed_in_place(&array)) {
        if (!*buffer) *buffer = malloc(call->payload_bytes);
        if (!*buffer)
            return error_set(err, UNIQD_E_NOMEM, "no memory to pack %s", role_name(leaf->role));
        data = *buffer + offset;
        TRY(embedded_pack(&array, data, false, err));
    }
    append_to_payload(outgoing, data, bytes);
    return UNIQD_OK;
}

static uniqd_status by_scratch(struct call *call, const struct leaf *leaf, uniqd_error *err) {
    struct staging_area *staging = &call->staging;
    const uint64_t offset = call->leaves[leaf->number].transfer.offset;
    if (!staging->scratch)
        TRY(region_acquire_scratch(&call->client->regions, staging->bytes, call->request.deadline,
                                   &staging->scratch, err));
    if (transfer_stages_input(call, leaf))
        TRY(WITHOUT_LOCK(&call->client->channel,
                         embedded_pack(leaf->array, staging->scratch->data + offset, true, err)));
    *leaf->array = packed_at(leaf->array, staging->scratch->remote.id, offset);
    return UNIQD_OK;
}

uniqd_status transfer_inputs(struct call *call, struct outgoing *outgoing,
                             struct request_buffers *buffers, uniqd_error *err) {
    if (call->child_count) {
        buffers->children = malloc(call->child_count * sizeof *buffers->children);
        if (!buffers->children) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
        job_move_children(outgoing->job, call->roles, buffers->children);
    }
    FOR_EACH_LEAF (leaf, outgoing->job, call->roles) {
        const struct transfer *transfer = &call->leaves[leaf.number].transfer;
        switch (transfer->method) {
        case TRANSFER_SHARED: TRY(by_shared(call, &leaf, err)); break;
        case TRANSFER_CUDA_IPC:
            TRY(device_arrays_register(call->devices, &leaf, err));
            call->used_cuda_ipc = true;
            break;
        case TRANSFER_PAYLOAD:
            TRY(by_payload(call, &leaf, outgoing, &buffers->payload, err));
            break;
        case TRANSFER_SCRATCH: TRY(by_scratch(call, &leaf, err)); break;
        case TRANSFER_RESIDENT:
            *leaf.array = packed_at(leaf.array, call->staging.resident.id, transfer->offset);
            break;
        default: break;
        }
    }
    return UNIQD_OK;
}

/* Outputs */

uniqd_array transfer_written_part(const struct call *call, const struct leaf *leaf,
                                  enum transfer_method method) {
    if (!role_is_written(leaf->role) || call->leaves[leaf->number].transfer.method != method)
        return (uniqd_array){0};
    return uniqd_subarray(*leaf->array, 0, job_written(&call->job, &call->result, leaf->role));
}

static uint64_t bytes_in_reply(const struct call *call, const struct leaf *leaf) {
    if (!role_is_written(leaf->role)) return 0;
    const uniqd_array part = transfer_written_part(call, leaf, TRANSFER_PAYLOAD);
    return array_bytes(&part);
}

uniqd_status transfer_payload_outputs(const struct call *call, const struct frame *reply,
                                      uniqd_error *err) {
    uint64_t expected = 0;
    FOR_EACH_CALL_LEAF (leaf, call) expected += bytes_in_reply(call, &leaf);
    if (reply->payload_size != expected)
        return error_set(err, UNIQD_E_PROTOCOL, "the reply has %zu bytes of output, not %" PRIu64,
                         reply->payload_size, expected);
    if (!expected) return UNIQD_OK;
    const uint8_t *from = reply->payload;
    FOR_EACH_CALL_LEAF (leaf, call) {
        const uint64_t bytes = bytes_in_reply(call, &leaf);
        if (bytes) memcpy(view_start(leaf.array), from, bytes);
        from += bytes;
    }
    return UNIQD_OK;
}

static uniqd_status unpack_scratch(const struct call *call, uniqd_error *err) {
    FOR_EACH_CALL_LEAF (leaf, call) {
        const uniqd_array part = transfer_written_part(call, &leaf, TRANSFER_SCRATCH);
        if (!part.length) continue;
        uniqd_array staged = packed_at(&part, 0, call->leaves[leaf.number].transfer.offset);
        staged.data = call->staging.scratch->data;
        TRY(WITHOUT_LOCK(&call->client->channel,
                         embedded_pack(&staged, view_start(&part), false, err)));
    }
    return UNIQD_OK;
}

uniqd_status transfer_staged_outputs(const struct call *call, uniqd_error *err) {
    if (call->staging.download) TRY(call->staging.download(call, err));
    if (call->staging.scratch) TRY(unpack_scratch(call, err));
    return call->devices ? device_arrays_copy_back(call->devices, &call->result, err) : UNIQD_OK;
}
