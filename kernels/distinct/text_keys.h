/* Keys that are texts, which seldom all differ. They go into a table that stays in a cache, and
 * into a larger one only if that fills. */
#pragma once

#include "kernels/distinct/state.h"

static inline bool has_text_keys(const struct step_context *ctx) {
    const uniqd_job *job = ctx->task->job;
    if (ctx->task->texts) return true;
    return job->whole_rows && !job->row_length && job->input.type == UNIQD_U8 &&
           job->input.length && !is_enqueued(ctx);
}

/* Once the keys are described and have links. It allocates the table. */
phase insert_text_keys;
