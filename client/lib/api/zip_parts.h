/* Turning a part of a zip, from uniqd_subarray(), into a zip with children of its own. */
#pragma once

#include "client/lib/memory/zip.h"
#include "proto/wire/codec.h"

/* Leaves any other array as it is. What it makes lies in *parts, which is to be freed even if it
 * fails. Bits that start within a byte are fetched and shifted, unless client is NULL. */
uniqd_status zip_resolve(uniqd_client *client, uniqd_array *array, struct allocations **parts,
                         uniqd_error *err);

/* The same for each of a job's arrays. */
uniqd_status job_resolve_parts(uniqd_client *client, uniqd_job *job, struct allocations **parts,
                               uniqd_error *err);

/* Copies numbers from an array of any kind to the host. */
uniqd_status numbers_fetch(uniqd_client *client, uniqd_array array, void *out, uniqd_error *err);
/* The same for offsets of any type. A negative one becomes a huge one. */
uniqd_status offsets_fetch(uniqd_client *client, uniqd_array offsets, uint64_t *out,
                           uniqd_error *err);

/* The bytes from a text's first offset to its last. */
struct text_range {
    uint64_t start, end;
};

/* UNIQD_E_INVALID or, for a named array, UNIQD_E_DAMAGED unless they lie within the bytes. */
uniqd_status text_range_of(uniqd_client *client, const uniqd_array *bytes,
                           const uniqd_array *offsets, bool is_named, struct text_range *out,
                           uniqd_error *err);
uniqd_status refuse_offset(bool is_named, uint64_t index, uint64_t offset,
                           struct text_range allowed, uniqd_error *err);
