/* Moving a zip one child at a time. On the way bits become bool, and text is cut to the bytes that
 * it uses, with offsets that are checked and start again. */
#pragma once

#include "client/lib/api/zip_parts.h"
#include "client/lib/job/client.h"

struct zip_reader {
    uniqd_client *client;
    uniqd_array zip; /* the source, with its text cut */
    void *buffer;
    uint64_t last_offset;
    struct child_source {
        struct remote_handle version; /* all children of a named array read one */
        bool is_named;
        uint64_t text_start;
    } * sources;
};

/* For a valid zip that is no part. Whatever it returns, it pairs with zip_reader_close(). */
uniqd_status zip_reader_open(struct zip_reader *reader, uniqd_client *client,
                             const uniqd_array *zip, uniqd_error *err);
void zip_reader_close(struct zip_reader *reader);

/* A child's elements from `at` on, or the first of them; ask for them in order. They may lie in the
 * reader, until the next call. Offsets come in that type, and start at text_start. */
uniqd_status zip_reader_next(struct zip_reader *reader, uint32_t child, uint64_t at,
                             uniqd_type offset_type, uint64_t text_start, uniqd_array *out,
                             uniqd_error *err);

/* Runs a valid copy job between the reader's zip and one with the same fields. Its text goes to
 * these offsets in the output's bytes, which are by child; NULL for 0. */
uniqd_status zip_reader_copy(struct zip_reader *reader, const uniqd_job *job,
                             const uint64_t *text_starts, uniqd_result *result, uniqd_error *err);

/* Whether a valid job is a copy between two zips with the same fields, which zip_copy() runs. */
static inline bool job_copies_zip(const uniqd_job *job) {
    return job->operation == UNIQD_OP_COPY && array_is_zip(&job->input) &&
           array_is_zip(&job->output) && have_same_fields(job->input.record, job->output.record);
}

uniqd_status zip_copy(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                      uniqd_error *err);
