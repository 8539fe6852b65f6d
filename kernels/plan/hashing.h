/* What the plans that hash share: describing keys, sizing a table, and running its passes. */
#pragma once

#include "kernels/backend/hash_pass.h"
#include "kernels/plan/plan.h"

enum { SCATTERED_BYTES = 32 }; /* what a random access costs */

/* All of a key source but its reader. It may upload the parts, to scratch. */
uniqd_status describe_keys(const struct step_context *ctx, enum role role, struct key_source *out);
/* At most, for the parts of the array in that role. */
uint64_t parts_bytes(const struct task *task, enum role role);

uint64_t table_bytes(uint64_t key_count);
/* Sets up the pass for a table of up to so many keys in zeroed memory, and for the job's equality.
 */
uniqd_status open_table(const struct step_context *ctx, void *memory, uint64_t key_count,
                        struct hash_pass *pass);

/* Makes the pass the next chunk of a phase, at the plan's cursor. */
void next_hash_pass(const struct step_context *ctx, struct hash_pass *pass,
                    enum hash_pass_kind kind, uint64_t extent, uint64_t bytes_each, unsigned roles);
/* Runs it, unless it is empty. Unless total is NULL, it waits and gives the pass's. */
uniqd_status run_hash_pass(const struct step_context *ctx, const struct hash_pass *pass,
                           uint64_t *total);

/* Each is the body of a phase. The first is for a pass that stages nothing. */
uniqd_status run_hash_phase(const struct step_context *ctx, struct hash_pass *pass,
                            enum hash_pass_kind kind, uint64_t extent, uint64_t bytes_each);
uniqd_status insert_keys(const struct step_context *ctx, struct hash_pass *pass);
/* The last does nothing for an empty list. */
uniqd_status flag_firsts(const struct step_context *ctx, struct hash_pass *pass);
uniqd_status list_firsts(const struct step_context *ctx, struct hash_pass *pass, uint64_t listed);
