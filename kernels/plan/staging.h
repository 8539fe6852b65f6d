/* Copies chunks of arrays that a back end cannot access into its memory, and results back. A zip
 * is staged as packed records. */
#pragma once

#include "kernels/plan/task_state.h"

/* The most that is staged of one array at a time: a few hundred microseconds of PCIe. */
#define STAGING_BYTES (8 * MIB)

enum { MAX_STAGED_PAIRS = 1024 };

/* An executor's staging buffer in its back end's memory, allocated when first needed. */
struct staging {
    char *memory;
    uint64_t bytes, used;
    bool is_for_one_task;      /* and so no larger than that needs */
    char *windows[ROLE_COUNT]; /* of the outputs that are yet to be copied back */
};

/* What a running step works with. */
struct step_context {
    const struct task *task;
    struct plan *plan; /* the task's, or NULL */
    unsigned stream;
    struct staging *staging; /* cleared for each chunk */
    uniqd_error *err;
};

/* Whether no answer comes back to the host; see struct backend. A phase then runs in one chunk. */
static inline bool is_enqueued(const struct step_context *ctx) {
    return ctx->task->backend->enqueues;
}

/* Calls one of the back end's operations that can fail. */
#define CALL_BACKEND(ctx, op, ...)                                                                 \
    (ctx)->task->backend->ops->op((ctx)->task->backend, __VA_ARGS__, (ctx)->err)

void staging_release(struct staging *staging, struct backend *backend);

/* Forgets all readers and writers. */
void staging_clear(struct staging *staging);

/* How many elements, of each of a set of roles at once, the buffer holds: a multiple of 64.
 * Roles that are absent or accessible take no space, unless they are in `forced`. */
uint64_t staging_capacity(const struct task *task, unsigned roles, unsigned forced);

/* Elements [start, start + length) of an input. With has_previous, also the one before. */
uniqd_status staging_reader(const struct step_context *ctx, enum role role, uint64_t start,
                            uint64_t length, bool has_previous, struct reader *out);

/* The same for any operand but a zip. */
uniqd_status staging_read(const struct step_context *ctx, const struct operand *operand,
                          int64_t start, uint64_t length, bool has_previous, struct reader *out);
/* How many pairs of such elements the buffer holds, from at most MAX_STAGED_PAIRS pairs of arrays.
 */
uint64_t staging_pair_capacity(const struct backend *backend, const struct operand *a,
                               const struct operand *b);

/* Between those elements of the zip in that role and packed records in the back end's memory. */
uniqd_status staging_zip(const struct step_context *ctx, enum role role, int64_t start,
                         uint64_t length, char *records);
uniqd_status staging_unzip(const struct step_context *ctx, enum role role, uint64_t start,
                           uint64_t length, char *records);

/* A writer for up to `length` elements of an output from `start`: less where the array ends. With
 * `forced` it is staged even if it is accessible. */
uniqd_status staging_writer(const struct step_context *ctx, enum role role, uint64_t start,
                            uint64_t length, bool forced, struct writer *out);
/* Delivers the first `written` elements, or all that fit in the array. */
uniqd_status staging_deliver(const struct step_context *ctx, enum role role, uint64_t start,
                             uint64_t written);

/* Points a slice from task_slice() at elements that are accessible. */
uniqd_status staging_slice(const struct step_context *ctx, uint64_t start, struct slice *slice);
