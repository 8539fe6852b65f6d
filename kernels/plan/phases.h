/* Phases that plans share: checking rows, ranking flags, per-row outputs and packing. */
#pragma once

#include "kernels/plan/plan.h"

/* These two set plan->rows, and refuse offsets that do not rise from 0 to the length. */
phase copy_offsets, check_offsets;

uint64_t flags_bytes(uint64_t length);
/* Scratch for flags, all clear. */
uniqd_status flags_allocate(const struct step_context *ctx, uint64_t length, struct flags *out);
/* Each is the body of a phase. */
uniqd_status flags_set_row_starts(const struct step_context *ctx, struct flags flags, bool is_set);
/* *count ends as the number of flags or, if the job is enqueued, the most that there can be. */
uniqd_status flags_rank(const struct step_context *ctx, struct flags flags, uint64_t *count);
/* Writes whichever per-row outputs the job has, from ranked flags. */
uniqd_status flags_write_row_outputs(const struct step_context *ctx, struct flags flags);

/* Sets the pointer at `out` to a copy in scratch of some host memory, which it reads at once. */
uniqd_status upload_to_scratch(const struct step_context *ctx, const void *from, uint64_t bytes,
                               void *out);

/* For a diff of records: the same for the members of its two sides. */
uniqd_status upload_member_pairs(const struct step_context *ctx, const uniqd_job *job,
                                 struct member **out);
struct record_pairs record_pairs_of(const uniqd_job *job, const struct member *uploaded);

/* The body of a phase, for passes that read an input in any order. Sets *out to all of it: where it
 * lies or, if the back end cannot access that, packed in *copy. */
uniqd_status make_accessible(const struct step_context *ctx, enum role role, char **copy,
                             struct reader *out);

/* The same, but it always makes the copy. The input is not empty. */
uniqd_status copy_to_scratch(const struct step_context *ctx, enum role role, char **copy,
                             struct reader *out);

/* The plan for copying an array that has a stride, or a zip. */
struct plan *packing_plan(const struct task *task);
