#include "client/lib/api/zip_copy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/api/submissions.h"
#include "kernels/task.h"
#include "proto/util/error.h"

/* Elements that are converted at a time; a multiple of 8. */
enum { PIECE_LENGTH = 1 << 19 };

static uniqd_status open_version(uniqd_client *client, uniqd_array *child,
                                 struct remote_handle *out, uniqd_error *err) {
    TRY(client_needs_daemon(client, "a named array", err));
    return WITH_LOCK(&client->channel,
                     remote_open_named(&client->channel, child, client_deadline(client), out, err));
}

static uniqd_status open_versions(struct zip_reader *reader, uniqd_array *children,
                                  uniqd_error *err) {
    const uniqd_reference *opened = NULL;
    uint64_t handle = 0;
    for (uint32_t i = 0; i < reader->zip.record->field_count; i++) {
        uniqd_array *child = &children[i];
        reader->sources[i].is_named = child->named;
        if (child->named && child->named != opened) {
            opened = child->named;
            TRY(open_version(reader->client, child, &reader->sources[i].version, err));
            handle = child->handle;
        } else if (child->named) {
            child->named = NULL;
            child->handle = handle;
        }
    }
    return UNIQD_OK;
}

static uniqd_status cut_text(struct zip_reader *reader, uniqd_array *children, uint32_t index,
                             uniqd_error *err) {
    struct text_range range;
    TRY(text_range_of(reader->client, &children[index], &children[index + 1],
                      reader->sources[index + 1].is_named, &range, err));
    reader->sources[index].text_start = range.start;
    children[index] = uniqd_subarray(children[index], range.start, range.end - range.start);
    return UNIQD_OK;
}

uniqd_status zip_reader_open(struct zip_reader *reader, uniqd_client *client,
                             const uniqd_array *zip, uniqd_error *err) {
    const uint32_t count = zip->record->field_count;
    const size_t buffer_bytes = MIN(zip->length + 1, PIECE_LENGTH) * sizeof(uint64_t);
    *reader = (struct zip_reader){client, *zip,
                                  .sources = calloc(count, sizeof *reader->sources + sizeof *zip),
                                  .buffer = calloc(1, buffer_bytes)};
    if (!reader->sources || !reader->buffer)
        return error_set(err, UNIQD_E_NOMEM, "no memory to copy a zip");
    uniqd_array *children = memcpy(reader->sources + count, zip->children, count * sizeof *zip);
    reader->zip.children = children;
    TRY(open_versions(reader, children, err));
    FOR_EACH_COLUMN (column, zip->record)
        if (column.offsets != NO_FIELD) TRY(cut_text(reader, children, column.values, err));
    return UNIQD_OK;
}

void zip_reader_close(struct zip_reader *reader) {
    struct channel *channel = &reader->client->channel;
    channel_lock(channel);
    for (uint32_t i = 0; reader->sources && i < reader->zip.record->field_count; i++)
        remote_release(channel, reader->sources[i].version, client_deadline(reader->client));
    channel_unlock(channel);
    free(reader->sources);
    free(reader->buffer);
}

/* Backwards, since it works in place. */
static uniqd_status next_bools(const struct zip_reader *reader, uint32_t child, uint64_t at,
                               uniqd_array *out, uniqd_error *err) {
    const uint64_t count = MIN(reader->zip.length - at, PIECE_LENGTH);
    const uniqd_array bits =
        uniqd_subarray(reader->zip.children[child], at / 8, divide_up(count, 8));
    TRY(numbers_fetch(reader->client, bits, reader->buffer, err));
    const bool is_validity = reader->zip.record->fields[child].type == UNIQD_MISSING;
    uint8_t *bytes = reader->buffer;
    for (uint64_t i = count; i--;) bytes[i] = (bytes[i / 8] >> i % 8 & 1) ^ is_validity;
    *out = uniqd_view(UNIQD_BOOL, bytes, count);
    return UNIQD_OK;
}

static uniqd_status next_offsets(struct zip_reader *reader, uint32_t child, uint64_t at,
                                 uniqd_type type, uint64_t text_start, uniqd_array *out,
                                 uniqd_error *err) {
    const uniqd_array piece = uniqd_subarray(reader->zip.children[child], at, PIECE_LENGTH);
    uint64_t *offsets = reader->buffer;
    TRY(offsets_fetch(reader->client, piece, offsets, err));
    const uint64_t start = reader->sources[child - 1].text_start;
    struct text_range allowed = {at ? reader->last_offset : start,
                                 start + reader->zip.children[child - 1].length};
    const bool is_narrow = type_size(type) == sizeof(uint32_t);
    for (uint64_t i = 0; i < piece.length; i++) {
        if (offsets[i] < allowed.start || offsets[i] > allowed.end)
            return refuse_offset(reader->sources[child].is_named, at + i, offsets[i], allowed, err);
        allowed.start = offsets[i];
        const uint64_t moved = offsets[i] - start + text_start;
        if (is_narrow)
            memcpy((char *)offsets + i * sizeof(uint32_t), &(uint32_t){(uint32_t)moved},
                   sizeof(uint32_t));
        else offsets[i] = moved;
    }
    reader->last_offset = allowed.start;
    *out = uniqd_view(type, offsets, piece.length);
    return UNIQD_OK;
}

uniqd_status zip_reader_next(struct zip_reader *reader, uint32_t child, uint64_t at,
                             uniqd_type offset_type, uint64_t text_start, uniqd_array *out,
                             uniqd_error *err) {
    if (reader->zip.record->fields[child].type == UNIQD_OFFSETS)
        return next_offsets(reader, child, at, offset_type, text_start, out, err);
    if (reader->zip.children[child].type == UNIQD_BITS)
        return next_bools(reader, child, at, out, err);
    *out = uniqd_subarray(reader->zip.children[child], at, UINT64_MAX);
    return UNIQD_OK;
}

/* Copying */

static uniqd_status check_text_fits(uint64_t bytes, const uniqd_array *to, uint32_t index,
                                    uniqd_error *err) {
    const uniqd_type type = to->children[index + 1].type;
    if (bytes > to->children[index].length)
        return error_set(err, UNIQD_E_INVALID,
                         "output[%u] has room for %" PRIu64 " bytes, but the text has %" PRIu64,
                         index, to->children[index].length, bytes);
    if (type_size(type) == sizeof(uint32_t) && bytes > (type == UNIQD_I32 ? INT32_MAX : UINT32_MAX))
        return error_set(err, UNIQD_E_INVALID,
                         "output[%u] is %s, which cannot count the %" PRIu64 " bytes of the text",
                         index + 1, type_name(type), bytes);
    return UNIQD_OK;
}

static uniqd_status copy_child(struct zip_reader *reader, const uniqd_job *job, uint32_t index,
                               uint64_t text_start, struct deadline deadline, uniqd_result *result,
                               uniqd_error *err) {
    const bool is_text = job->input.record->fields[index].type == UNIQD_TEXT;
    const uniqd_array to =
        uniqd_subarray(job->output.children[index], is_text ? text_start : 0, UINT64_MAX);
    const uint64_t length = reader->zip.children[index].type == UNIQD_BITS
                                ? reader->zip.length
                                : reader->zip.children[index].length;
    uniqd_job copy = *job;
    uint64_t at = 0;
    do {
        TRY(job_check_stop(job, err));
        TRY(zip_reader_next(reader, index, at, to.type, text_start, &copy.input, err));
        copy.output = uniqd_subarray(to, at, copy.input.length);
        /* Either may be records that stand for the same field. */
        copy.input.type = copy.output.type;
        copy.input.record = copy.output.record;
        if (!deadline_time_left(deadline, &copy.timeout_us)) return task_overdue(job, err);
        TRY(job_run_copy(reader->client, &copy, result, err));
        at += copy.input.length;
    } while (at < length);
    return UNIQD_OK;
}

uniqd_status zip_reader_copy(struct zip_reader *reader, const uniqd_job *job,
                             const uint64_t *text_starts, uniqd_result *result, uniqd_error *err) {
    const struct deadline deadline = deadline_of_job(job);
    const uniqd_record *record = job->input.record;
    FOR_EACH_COLUMN (column, record)
        if (column.offsets != NO_FIELD)
            TRY(check_text_fits(reader->zip.children[column.values].length, &job->output,
                                column.values, err));
    FOR_EACH_COLUMN (column, record)
        for (uint32_t i = column.values; i < column.end; i++)
            TRY(copy_child(reader, job, i, text_starts ? text_starts[column.values] : 0, deadline,
                           result, err));
    result->count = job->input.length;
    return UNIQD_OK;
}

uniqd_status zip_copy(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                      uniqd_error *err) {
    struct zip_reader reader;
    uniqd_result last;
    uniqd_status status = zip_reader_open(&reader, client, &job->input, err);
    if (status == UNIQD_OK) status = zip_reader_copy(&reader, job, NULL, &last, err);
    zip_reader_close(&reader);
    if (status == UNIQD_OK) *result = last;
    return status;
}
