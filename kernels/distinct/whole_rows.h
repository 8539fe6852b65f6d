/* What the route of firsts.h does besides if its keys are whole rows. */
#pragma once

#include "kernels/distinct/state.h"

/* A subtask's texts have no starts, and are never written. */
static inline bool has_ragged_keys(const struct step_context *ctx) {
    return ctx->task->job->whole_rows && !ctx->task->job->row_length && !ctx->task->texts;
}

/* Makes keys of the rows, in place of their elements. */
void describe_rows(const struct step_context *ctx, struct key_source *keys);

/* They follow the list's emission, and do nothing for other keys. The second makes the plan's rows
 * those of the output, and its total's `first` their length. */
phase sum_row_lengths, measure_kept_rows, write_kept_offsets, write_kept_rows;
