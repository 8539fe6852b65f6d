#include "client/lib/job/transfer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/memory/embedded.h"
#include "proto/util/error.h"

enum { STAGING_ALIGNMENT = 256 };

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
    if (call->job.operation != UNIQD_OP_COPY) return false;
    /* Other jobs could run between the chunks, as they cannot when the caller does the copy. */
    if (call->is_optional && call->shared_roles) return false;
    const uint64_t chunk_bytes = transfer_chunk_bytes(&call->client->channel);
    FOR_EACH_USED_ROLE (role, call)
        if (call_must_copy(call, role) && packed_bytes(job_array(&call->job, role)) > chunk_bytes)
            return true;
    return false;
}

/* An earlier role whose staged copy this one can share, or NULL. An output shares one only to stay
 * in place; job_check_overlap() has refused any other overlap. */
static const struct transfer *find_staged(const struct call *call, enum role role) {
    if (!call->staging.bytes || (role_is_written(role) && !role_is_in_place(&call->job, role)))
        return NULL;
    FOR_EACH_ROLE_IN (input, call->roles & ~WRITTEN_ROLES & ((1U << role) - 1))
        if (call->transfers[input].method == TRANSFER_SCRATCH &&
            packed_is_same(job_array(&call->job, role), job_array(&call->job, input)))
            return &call->transfers[input];
    return NULL;
}

/* *payload_bytes is what earlier roles have taken of the payload that goes the same way. */
static struct transfer choose_for_role(struct call *call, enum role role, uint64_t *payload_bytes) {
    const uniqd_array *array = job_array(&call->job, role);
    if (array->stream) return (struct transfer){.method = TRANSFER_CUDA_IPC};
    if (!call_must_copy(call, role))
        return (struct transfer){.method = call->regions[role] ? TRANSFER_SHARED : TRANSFER_NONE};
    const struct transfer *staged = find_staged(call, role);
    if (staged) return (struct transfer){TRANSFER_SCRATCH, true, staged->offset};
    const uint64_t bytes = packed_bytes(array);
    if (*payload_bytes + bytes <= call->client->channel.handshake->hello->max_payload) {
        const uint64_t offset = role_is_written(role) ? 0 : *payload_bytes;
        *payload_bytes += bytes;
        return (struct transfer){TRANSFER_PAYLOAD, .offset = offset};
    }
    const uint64_t offset = round_up(call->staging.bytes, STAGING_ALIGNMENT);
    call->staging.bytes = offset + bytes;
    return (struct transfer){TRANSFER_SCRATCH, .offset = offset};
}

enum transfer_method transfer_choose(struct call *call) {
    const struct channel *channel = &call->client->channel;
    call->generation = channel->generation;
    if (is_large_copy(call)) return TRANSFER_CHUNKED;
    enum transfer_method costliest = TRANSFER_NONE;
    uint64_t request_bytes = 0, reply_bytes = 0;
    FOR_EACH_USED_ROLE (role, call) {
        call->transfers[role] =
            choose_for_role(call, role, role_is_written(role) ? &reply_bytes : &request_bytes);
        costliest = MAX(costliest, call->transfers[role].method);
    }
    if (costliest < TRANSFER_SCRATCH) return costliest;
    /* The staged arrays share one area, so their total decides which kind it is. */
    costliest = transfer_staging_method(channel, call->staging.bytes);
    FOR_EACH_USED_ROLE (role, call)
        if (call->transfers[role].method == TRANSFER_SCRATCH)
            call->transfers[role].method = costliest;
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

/* Inputs */

static uniqd_status by_shared(struct call *call, enum role role, uniqd_array *view,
                              uniqd_error *err) {
    struct region *region = call->regions[role];
    TRY(region_register(&call->client->regions, region, call->request.deadline, err));
    view->offset = (uint64_t)(view_start(view) - region->data);
    view->handle = region->remote.id;
    view->data = NULL;
    return UNIQD_OK;
}

static uniqd_status by_payload(const struct call *call, enum role role, struct outgoing *outgoing,
                               void **packed, uniqd_error *err) {
    const uniqd_array *array = job_array(&call->job, role);
    const uint64_t bytes = packed_bytes(array);
    *job_field(outgoing->job, role) = packed_at(array, 0, call->transfers[role].offset);
    if (role_is_written(role) || !bytes) return UNIQD_OK;
    if (!packed_in_place(array)) {
        *packed = malloc(bytes);
        if (!*packed) return error_set(err, UNIQD_E_NOMEM, "no memory to pack %s", role_name(role));
        TRY(embedded_pack(array, *packed, false, err));
    }
    outgoing->payload[outgoing->payload_parts++] =
        (struct iovec){*packed ? *packed : view_start(array), bytes};
    return UNIQD_OK;
}

static uniqd_status by_scratch(struct call *call, enum role role, uniqd_array *view,
                               uniqd_error *err) {
    struct staging_area *staging = &call->staging;
    const uint64_t offset = call->transfers[role].offset;
    if (!staging->scratch)
        TRY(region_acquire_scratch(&call->client->regions, staging->bytes, call->request.deadline,
                                   &staging->scratch, err));
    if (transfer_stages_input(call, role))
        TRY(WITHOUT_LOCK(&call->client->channel,
                         embedded_pack(view, staging->scratch->data + offset, true, err)));
    *view = packed_at(view, staging->scratch->remote.id, offset);
    return UNIQD_OK;
}

uniqd_status transfer_inputs(struct call *call, struct outgoing *outgoing, void *packed[ROLE_COUNT],
                             uniqd_error *err) {
    FOR_EACH_USED_ROLE (role, call) {
        uniqd_array *view = job_field(outgoing->job, role);
        switch (call->transfers[role].method) {
        case TRANSFER_SHARED: TRY(by_shared(call, role, view, err)); break;
        case TRANSFER_CUDA_IPC:
            TRY(device_arrays_register(call->devices, role, view, err));
            call->used_cuda_ipc = true;
            break;
        case TRANSFER_PAYLOAD: TRY(by_payload(call, role, outgoing, &packed[role], err)); break;
        case TRANSFER_SCRATCH: TRY(by_scratch(call, role, view, err)); break;
        case TRANSFER_RESIDENT:
            *view = packed_at(view, call->staging.resident.id, call->transfers[role].offset);
            break;
        default: break;
        }
    }
    return UNIQD_OK;
}

/* Outputs */

uniqd_array transfer_written_part(const struct call *call, enum role role,
                                  enum transfer_method method) {
    if (call->transfers[role].method != method) return (uniqd_array){0};
    return uniqd_subarray(*job_array(&call->job, role), 0,
                          job_written(&call->job, &call->result, role));
}

static uint64_t bytes_in_reply(const struct call *call, enum role role) {
    const uniqd_array part = transfer_written_part(call, role, TRANSFER_PAYLOAD);
    return array_bytes(&part);
}

uniqd_status transfer_payload_outputs(const struct call *call, const struct frame *reply,
                                      uniqd_error *err) {
    uint64_t expected = 0;
    FOR_EACH_ROLE_IN (role, call->roles & WRITTEN_ROLES) expected += bytes_in_reply(call, role);
    if (reply->payload_size != expected)
        return error_set(err, UNIQD_E_PROTOCOL, "the reply has %zu bytes of output, not %" PRIu64,
                         reply->payload_size, expected);
    const uint8_t *from = reply->payload;
    FOR_EACH_ROLE_IN (role, call->roles & WRITTEN_ROLES) {
        const uint64_t bytes = bytes_in_reply(call, role);
        if (bytes) memcpy(view_start(job_array(&call->job, role)), from, bytes);
        from += bytes;
    }
    return UNIQD_OK;
}

uniqd_status transfer_staged_outputs(const struct call *call, uniqd_error *err) {
    if (call->staging.download) TRY(call->staging.download(call, err));
    FOR_EACH_ROLE_IN (role, call->staging.scratch ? call->roles & WRITTEN_ROLES : 0) {
        const uniqd_array part = transfer_written_part(call, role, TRANSFER_SCRATCH);
        uniqd_array staged = packed_at(&part, 0, call->transfers[role].offset);
        staged.data = call->staging.scratch->data;
        if (part.length)
            TRY(WITHOUT_LOCK(&call->client->channel,
                             embedded_pack(&staged, view_start(&part), false, err)));
    }
    return call->devices ? device_arrays_copy_back(call->devices, &call->result, err) : UNIQD_OK;
}
