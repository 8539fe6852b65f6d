/* A plan: a multi-pass job, as a list of phases.
 *
 * A phase is a function that does one chunk of work per call, about as long as a slice. A step runs
 * chunks for a quantum of time. Between steps the job may be preempted, moved to another stream and
 * thread, or stopped. Chunks never run concurrently, so they may change the plan.
 */
#pragma once

#include "kernels/plan/staging.h"

enum {
    MAX_SCRATCH_BLOCKS = 64,
    SCRATCH_ALIGNMENT = 256, /* of arrays that share a block */
};

/* Of a key pass or a hash pass, whose kernels count in 32 bits. */
#define MAX_PASS_LENGTH (UINT64_C(1) << 31)

typedef uniqd_status phase(const struct step_context *ctx);

/* A job that a plan has run between two of its own steps, or after its last. Its steps are the
 * task's meanwhile. The plan's next step closes it, and the result of the last is the task's. */
struct subtask {
    uniqd_job job;
    struct backend *gpus[ROLE_COUNT];
    struct backend *const *child_gpus;
    const struct texts *texts;
    const struct key_column *key_columns;
    uint32_t key_column_count;
    double fraction_before; /* the plan's fraction_done, which already includes this */
    struct task task;
};

/* A kind of plan embeds this at the start of its own state, in one block of the heap. Its
 * constructor sets phases and a first guess at scratch_wanted, or gives NULL if memory is out. */
struct plan {
    phase *const *phases; /* the present one; the list ends with NULL */
    uint64_t cursor;      /* how far that has got, in items of its own choice */

    struct scratch_block {
        void *memory;
        uint64_t bytes;
    } scratch[MAX_SCRATCH_BLOCKS];
    uint64_t scratch_used, scratch_wanted, scratch_granted;

    /* For progress alone. The route depends on the data, so a phase may revise the guess. */
    uint64_t length;    /* the task's */
    double passes_left; /* over so many elements */
    double fraction_done;

    struct membership *membership; /* in the plan's own block, if the job has a set */
    struct subtask *subtask;       /* likewise, while it has one */

    /* For a job over many arrays: the predicate of the kind at hand, and on the back end their
     * outcomes. */
    struct predicate predicate;
    struct program_use use;
    struct array_outcome *outcomes;

    struct rows rows;
    uint64_t *has_bad_offsets; /* on the back end, for an enqueued job */
    uint64_t *count;           /* on the back end, once it is known there */
    struct flags ranked;       /* the latest to be ranked */
    bool has_written;          /* over an input, if the job is in place */
    struct outcome total;      /* the job's answer */
};

/* Runs chunks for one quantum, which may be NO_DEADLINE, or until it wants more scratch than is
 * granted. */
uniqd_status plan_advance(const struct step_context *ctx, uint64_t quantum_us);
static inline bool plan_is_done(const struct plan *plan) { return !*plan->phases; }
/* Releases its scratch too, which can block. Accepts NULL. */
void plan_free(struct plan *plan, struct backend *backend);

/* For phases */

/* Moves the cursor on, and to the next phase once it reaches the extent. Both give UNIQD_OK. */
uniqd_status plan_progress(struct plan *plan, uint64_t items, uint64_t extent);
uniqd_status plan_next_phase(struct plan *plan);
/* Goes on with another list. */
uniqd_status plan_switch(struct plan *plan, phase *const *phases);

/* A phase returns this, once it has moved the plan on. It ends the step, and starts the subtask,
 * which is about that share of the work that is left. */
uniqd_status plan_delegate(struct plan *plan, struct subtask *subtask, double share);

/* Memory on the back end until the plan is freed, unless *out already is some. Memory that is not
 * zeroed holds other users' data. UNIQD_E_AGAIN asks for a larger grant: a phase returns it, and is
 * called again at the same cursor. */
uniqd_status plan_scratch(const struct step_context *ctx, uint64_t bytes, bool zeroed, void *out);
/* Zeroed, for a pass that may use little of it, and that faults in what it does use. */
uniqd_status plan_sparse_scratch(const struct step_context *ctx, uint64_t bytes, void *out);
/* Releases the scratch that *memory points to, if any, and clears that. */
void plan_release(const struct step_context *ctx, void *memory);
/* For a plan that is done: gives up a block of its scratch, and is to release another, if any. */
void plan_exchange_scratch(struct plan *plan, const void *given_up, struct scratch_block other);
/* Asks at once for what the next several calls of plan_scratch() will take. */
uniqd_status plan_expect(struct plan *plan, uint64_t bytes);

/* How many items the next chunk should take, of the `extent` that the phase has: 0 only if none is
 * left, and else a multiple of 64 or all the rest. Each moves `bytes_each` through memory and has
 * an element in each of the roles. */
uint64_t plan_chunk(const struct step_context *ctx, uint64_t extent, uint64_t bytes_each,
                    unsigned roles);

/* Runs a pass to its end, unless it is empty. out may be NULL. */
uniqd_status plan_pass(const struct step_context *ctx, const struct pass *pass,
                       struct outcome *out);
