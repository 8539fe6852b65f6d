/* Launching slices, passes and sorts on a stream, and reading their results from mapped memory. */
#pragma once

#include "kernels/cuda/context.h"

/* Mapped host memory for one stream's kernels. */
struct host_results {
    struct host_summary summary;
    struct outcome outcomes[MAX_PASS_BLOCKS];
};

/* A stream, and the memory of the one job that is launching on it. */
struct launch_target {
    struct cuda_context *context;
    cudaStream_t stream;
    struct grid_state *grid;
    struct host_results *host;
    bool enqueues, has_total; /* these three as in struct grid_owner */
    uint64_t ticket;
};

struct grid_owner grid_owner_of(const struct launch_target *target);
struct launch_context launch_context_of(const struct launch_target *target);

cudaError_t slice_launch(const struct launch_target *target, const struct slice *slice);
cudaError_t segments_launch(const struct launch_target *target, const struct slice *slice,
                            const struct segment_table *table);
/* Whether the latest slice, of that sink, has ended. The batch is its own, or NULL. */
bool slice_poll(const struct launch_target *target, enum sink sink, struct query_batch *batch,
                struct summary *out);

/* These wait for the stream only for what the host needs from it, and *has_waited then says so. */
cudaError_t pass_launch(const struct launch_target *target, const struct pass *pass,
                        struct outcome *out, bool *has_waited);
cudaError_t sort_launch(const struct launch_target *target, struct sort *sort, bool *has_waited);
cudaError_t key_pass_launch(const struct launch_target *target, const struct key_pass *pass);

cudaError_t hash_pass_launch(const struct launch_target *target, const struct hash_pass *pass,
                             bool reports_total);
/* Whether its total has come. HASH_DISTINCT may be polled as it runs, others once they end. */
bool hash_total_poll(const struct launch_target *target, uint64_t *out);
