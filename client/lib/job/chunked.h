/* Large transfers, as pipelines of copy jobs that each fit scratch or a payload. */
#pragma once

#include "client/lib/job/offload.h"

/* Runs one such copy to its end, in the daemon unless its place is the caller. It takes no locks,
 * which the call that it is part of holds. */
uniqd_status chunk_run(uniqd_client *client, const uniqd_job *copy, struct deadline deadline,
                       uniqd_error *err);

/* TRANSFER_CHUNKED: runs the call's copy, and sets its outcome. All the chunks of a named array
 * read one version. UNIQD_E_AGAIN means that the link closed before the first. */
uniqd_status chunked_copy(struct call *call, uniqd_error *err);

/* TRANSFER_RESIDENT: allocates and fills the call's staging area, and sets its download(). */
uniqd_status chunked_upload(struct call *call, uniqd_error *err);
