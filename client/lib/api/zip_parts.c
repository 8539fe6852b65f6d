#include "client/lib/api/zip_parts.h"

#include <inttypes.h>

#include "client/lib/api/submissions.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

uniqd_status numbers_fetch(uniqd_client *client, uniqd_array array, void *out, uniqd_error *err) {
    const uniqd_job copy = {.operation = UNIQD_OP_COPY,
                            .input = array,
                            .output = uniqd_view(array.type, out, array.length),
                            .timeout_us = client->timeout_us};
    return job_run_copy(client, &copy, &(uniqd_result){0}, err);
}

uniqd_status offsets_fetch(uniqd_client *client, uniqd_array offsets, uint64_t *out,
                           uniqd_error *err) {
    TRY(numbers_fetch(client, offsets, out, err));
    for (uint64_t i = offsets.length; type_size(offsets.type) == sizeof(uint32_t) && i--;) {
        uint32_t narrow;
        memcpy(&narrow, (char *)out + i * sizeof narrow, sizeof narrow);
        out[i] = offsets.type == UNIQD_I32 ? (uint64_t)(int32_t)narrow : narrow;
    }
    return UNIQD_OK;
}

uniqd_status refuse_offset(bool is_named, uint64_t index, uint64_t offset,
                           struct text_range allowed, uniqd_error *err) {
    return error_set(err, is_named ? UNIQD_E_DAMAGED : UNIQD_E_INVALID,
                     "the offsets of text must rise within its bytes, but offset %" PRIu64
                     " is %" PRId64 ", not from %" PRIu64 " to %" PRIu64,
                     index, (int64_t)offset, allowed.start, allowed.end);
}

uniqd_status text_range_of(uniqd_client *client, const uniqd_array *bytes,
                           const uniqd_array *offsets, bool is_named, struct text_range *out,
                           uniqd_error *err) {
    const uint64_t last = offsets->length - 1;
    uint64_t ends[2] = {0};
    TRY(offsets_fetch(client, uniqd_strided(*offsets, 2, (int64_t)last * array_stride(offsets)),
                      ends, err));
    if (ends[0] > bytes->length)
        return refuse_offset(is_named, 0, ends[0], (struct text_range){0, bytes->length}, err);
    if (ends[1] < ends[0] || ends[1] > bytes->length)
        return refuse_offset(is_named, last, ends[1], (struct text_range){ends[0], bytes->length},
                             err);
    *out = (struct text_range){ends[0], ends[1]};
    return UNIQD_OK;
}

static uniqd_status shift_bits(uniqd_client *client, uniqd_array *bits, unsigned shift,
                               uint64_t count, struct allocations **parts, uniqd_error *err) {
    if (!client)
        return error_set(err, UNIQD_E_INVALID,
                         "a job that does not wait takes part of a zip with bits only from a "
                         "multiple of 8");
    void *memory;
    TRY(allocations_add(parts, bits->length + 1, &memory, err));
    TRY(numbers_fetch(client, *bits, memory, err));
    *bits = uniqd_view(UNIQD_BITS, memory, divide_up(count, 8));
    uint8_t *bytes = memory;
    for (uint64_t i = 0; i < bits->length; i++)
        bytes[i] = (uint8_t)((bytes[i] | bytes[i + 1] << 8) >> shift);
    return UNIQD_OK;
}

static bool is_on_host(const uniqd_array *array) { return array->data && !array->stream; }

/* All of a child is sent to wherever the job runs, so a loop over parts would be quadratic. New
 * offsets are made only where they take less than the bytes that they spare. */
static uniqd_status trim_text(uniqd_client *client, uniqd_array *bytes, uniqd_array *offsets,
                              struct allocations **parts, uniqd_error *err) {
    struct text_range range;
    if (!client || !is_on_host(bytes) || !is_on_host(offsets)) return UNIQD_OK;
    TRY(text_range_of(client, bytes, offsets, false, &range, err));
    bytes->length = range.end;
    if (range.start <= offsets->length * sizeof(uint64_t)) return UNIQD_OK;
    void *memory;
    TRY(allocations_add(parts, offsets->length * sizeof(uint64_t), &memory, err));
    uint64_t *shifted = memory;
    TRY(offsets_fetch(client, *offsets, shifted, err));
    for (uint64_t i = 0; i < offsets->length; i++) shifted[i] -= range.start;
    *offsets = uniqd_view(UNIQD_I64, shifted, offsets->length);
    *bytes = uniqd_subarray(*bytes, range.start, UINT64_MAX);
    return UNIQD_OK;
}

static uniqd_status resolve(uniqd_client *client, uniqd_array *zip, bool trims,
                            struct allocations **parts, uniqd_error *err) {
    if (!zip_is_part(zip)) return UNIQD_OK;
    TRY(zip_validate(zip, err));
    const uint32_t count = zip->record->field_count;
    const unsigned shift = zip->length ? zip_first(zip) % 8 : 0;
    void *memory;
    TRY(allocations_add(parts, count * sizeof *zip, &memory, err));
    uniqd_array *children = memory;
    for (uint32_t i = 0; i < count; i++) {
        uniqd_array *child = &children[i];
        *child = zip_child(zip, i);
        if (child->type == UNIQD_BITS && shift)
            TRY(shift_bits(client, child, shift, zip->length, parts, err));
        if (zip->record->fields[i].type == UNIQD_OFFSETS && trims)
            TRY(trim_text(client, child - 1, child, parts, err));
    }
    *zip = (uniqd_array){UNIQD_RECORD, zip->length, .record = zip->record, .children = children};
    return UNIQD_OK;
}

uniqd_status zip_resolve(uniqd_client *client, uniqd_array *array, struct allocations **parts,
                         uniqd_error *err) {
    return resolve(client, array, false, parts, err);
}

uniqd_status job_resolve_parts(uniqd_client *client, uniqd_job *job, struct allocations **parts,
                               uniqd_error *err) {
    /* A copy takes only the bytes that it needs anyway, and nothing else writes text. */
    FOR_EACH_ROLE_IN (role, job_roles(job))
        TRY(resolve(client, job_field(job, role), job->operation != UNIQD_OP_COPY, parts, err));
    return UNIQD_OK;
}
