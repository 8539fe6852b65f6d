/* A plan: how a job that needs more than one sweep gets done, as a list of phases.
 *
 * A phase is a function that does one bounded piece of work each time it is called, about as long
 * as a slice. Between any two pieces the job may wait for its turn, move to another lane and
 * thread, or be stopped. Pieces never run side by side, so they may change the plan.
 */
#pragma once

#include "kernels/plan/staging.h"

enum { MAX_SCRATCH_BLOCKS = 32 };

/* Where a piece runs. */
struct quantum {
    struct plan *plan;
    const struct task *task;
    unsigned stream;
    struct staging *staging; /* cleared for each piece */
    uniqd_error *err;
};

typedef uniqd_status phase(const struct quantum *quantum);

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

    struct rows rows;
    bool has_written;     /* over an input, if the job is in place */
    struct outcome total; /* the job's answer */
};

/* A kind of plan keeps its own state behind a struct plan, in one block from calloc(). These give
 * NULL when memory is out, and else set phases and a first guess at scratch_wanted. */
struct plan *marking_plan(const struct task *task);
struct plan *packing_plan(const struct task *task);
struct plan *distinct_plan(const struct task *task);

/* Runs pieces for about that long, or until it wants more scratch than is granted. */
uniqd_status plan_advance(const struct quantum *quantum, uint64_t quantum_us);
static inline bool plan_is_done(const struct plan *plan) { return !*plan->phases; }
/* Releases its scratch too, which can block. Accepts NULL. */
void plan_free(struct plan *plan, struct backend *backend);

/* For phases */

/* Moves the cursor on, and to the next phase once it reaches the extent. Both give UNIQD_OK. */
uniqd_status plan_progress(struct plan *plan, uint64_t items, uint64_t extent);
uniqd_status plan_next_phase(struct plan *plan);
/* Goes on with another list. */
uniqd_status plan_switch(struct plan *plan, phase *const *phases);

/* Memory on the back end until the plan is freed, unless *out already is some. Memory that is not
 * zeroed holds other users' data. UNIQD_E_AGAIN asks for a larger grant: a phase returns it, and is
 * called again at the same cursor. */
uniqd_status plan_scratch(const struct quantum *quantum, uint64_t bytes, bool zeroed, void *out);
/* Asks at once for what the next several calls of plan_scratch() will take. */
uniqd_status plan_expect(struct plan *plan, uint64_t bytes);

/* How many items the next piece should take, of the `extent` that the phase has: 0 only if none is
 * left, and else a multiple of 64 or all the rest. Each moves `bytes_each` through memory and has
 * an element in each of the roles. */
uint64_t plan_piece(const struct quantum *quantum, uint64_t extent, uint64_t bytes_each,
                    unsigned roles);

/* Runs a pass to its end, unless it is empty. out may be NULL. */
uniqd_status plan_pass(const struct quantum *quantum, const struct pass *pass, struct outcome *out);

/* Phases and parts of phases that plans share; see rows.c and ranks.c */

/* These two set plan->rows, and refuse offsets that do not rise from 0 to the length. */
phase copy_offsets, check_offsets;

uint64_t marks_bytes(uint64_t length);
/* Scratch for marks, all clear. */
uniqd_status marks_allocate(const struct quantum *quantum, uint64_t length, struct flags *out);
/* Each is the body of a phase. */
uniqd_status marks_set_row_starts(const struct quantum *quantum, struct flags flags, bool marked);
/* *count starts as 0, and ends as the number of marks. */
uniqd_status marks_rank(const struct quantum *quantum, struct flags flags, uint64_t *count);
/* Writes whichever per-row outputs the job has, from ranked marks. */
uniqd_status marks_answer_rows(const struct quantum *quantum, struct flags flags);
