/* Choosing how each array gets to the daemon, and the methods that take no job of their own.
 *
 * Faulting in new shared pages costs fifteen times what filling them does, so only a small staging
 * area is scratch, which is pooled. A large one is a resident array, which chunked.h fills.
 */
#pragma once

#include "client/lib/job/call.h"

#define SCRATCH_CHUNK_BYTES (8 * MIB)
enum { SCRATCH_CHUNKS_IN_FLIGHT = 3 }; /* one being packed, one being copied, and one queued */

/* The most host memory that one chunk of a copy or a put carries. */
uint64_t transfer_chunk_bytes(const struct channel *channel);
/* TRANSFER_SCRATCH or TRANSFER_RESIDENT, for a staging area of that size. */
enum transfer_method transfer_staging_method(const struct channel *channel, uint64_t bytes);

/* Sets the call's transfers for the present link, and returns the costliest method. Pairs with
 * transfer_close(), which releases the staging area. */
enum transfer_method transfer_choose(struct call *call);
void transfer_close(struct call *call);

/* What a request points to until it is sent. It starts as zeros, and its owner frees both. */
struct request_buffers {
    uniqd_array *children;
    char *payload; /* for the inputs that are not sent from where they lie */
};

/* Registers memory, fills scratch and the payload, and rewrites outgoing->job, a copy of the
 * call's, as the daemon is to see it. */
uniqd_status transfer_inputs(struct call *call, struct outgoing *outgoing,
                             struct request_buffers *buffers, uniqd_error *err);

/* Whether the leaf is an input, with a place of its own in the staging area. */
static inline bool transfer_stages_input(const struct call *call, const struct leaf *leaf) {
    const struct transfer *transfer = &call->leaves[leaf->number].transfer;
    return transfer->method >= TRANSFER_SCRATCH && !transfer->is_alias &&
           !role_is_written(leaf->role);
}

/* The part of a leaf that the job wrote, if it comes back by that method; else an empty view. */
uniqd_array transfer_written_part(const struct call *call, const struct leaf *leaf,
                                  enum transfer_method method);
/* Stores the outputs that came in the reply. */
uniqd_status transfer_payload_outputs(const struct call *call, const struct frame *reply,
                                      uniqd_error *err);
/* Copies back the outputs that are in the staging area, then the staged device arrays. */
uniqd_status transfer_staged_outputs(const struct call *call, uniqd_error *err);

/* The staging memory that the call holds until it is finished. */
uint64_t transfer_staged_bytes(const struct call *call);
