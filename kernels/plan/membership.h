/* Jobs with a set: a hash table of its elements, which the input's then probe. */
#pragma once

#include "kernels/plan/hashing.h"
#include "kernels/plan/key_set.h"

struct membership {
    struct hash_pass pass;
    char *set_copy;
};

/* Whether a key_set's table would do: if its keys are in reach, and hash as the job's must. */
bool kept_table_serves(const struct task *task, const struct backend *backend);

/* In this order, for a plan that has a membership. Without one they do nothing. */
phase copy_set, allocate_set_table, insert_set;
/* The body of a phase: writes the job's mask, if any, and these flags, unless they have no words.
 * Without flags it sets the plan's count. */
uniqd_status probe_set(const struct step_context *ctx, struct flags flags);

/* What those take. */
uint64_t membership_scratch(const struct task *task);

/* The plan for isin, and for a count with no rows. They need no flags. */
struct plan *membership_plan(const struct task *task);
