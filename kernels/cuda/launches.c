#include "kernels/cuda/launches.h"

#include "kernels/cuda/launch_config.h"
#include "kernels/cuda/precompiled/hash_distinct.h"
#include "kernels/cuda/precompiled/hash_passes.h"
#include "kernels/cuda/precompiled/histogram.h"
#include "kernels/cuda/precompiled/key_passes.h"
#include "kernels/cuda/precompiled/passes.h"
#include "kernels/cuda/precompiled/sort.h"
#include "kernels/cuda/precompiled/text_passes.h"
#include "kernels/expr/program.h"
#include "kernels/passes/chunk.h"
#include "kernels/passes/outcome.h"

struct grid_owner grid_owner_of(const struct launch_target *target) {
    return (struct grid_owner){target->grid, &target->host->summary, target->ticket,
                               target->enqueues, target->has_total};
}

struct launch_context launch_context_of(const struct launch_target *target) {
    return (struct launch_context){.stream = target->stream,
                                   .multiprocessors = target->context->multiprocessors,
                                   .shared_bytes = target->context->shared_bytes,
                                   .grid = target->grid,
                                   .enqueues = target->enqueues,
                                   .outcomes = target->host->outcomes};
}

/* Slices */

/* The kernel adds to the rows' counts, so the rows that start in the slice are zeroed first. */
static cudaError_t clear_row_counts(cudaStream_t stream, const struct slice *slice) {
    const struct aux_outputs *aux = &slice->aux;
    const size_t size = aux->row_counts.size;
    const unsigned rows =
        fitting_count(&aux->row_counts, aux->first_row, rows_before(aux, (int64_t)slice->length));
    if (!rows) return cudaSuccess;
    return cudaMemsetAsync(aux->row_counts.data + aux->first_row * size, 0, rows * size, stream);
}

/* The first differing record holds the first differing number, so a mismatch of records can run on
 * their numbers, with vector loads. Has the slice do so if it can; gives how many each has. */
static unsigned by_parts(struct slice *slice) {
    if (!slice->predicate.program || slice->columns || slice->sink != SINK_FIRST ||
        slice->predicate.source != SOURCE_PAIR)
        return 1;
    const struct by_parts *parts = &slice->predicate.program->by_parts;
    if (parts->count < 2 || ((uintptr_t)slice->a | (uintptr_t)slice->b) % parts->predicate.width)
        return 1;
    slice->predicate = parts->predicate;
    slice->length *= parts->count;
    return parts->count;
}

static const void *second_argument(const struct slice *slice) {
    const struct program *program = slice->predicate.program;
    const struct compiled_kernel *kernel = slice->predicate.kernel;
    if (!program) return slice->batch;
    if (kernel->takes_closeness) return &program->closeness;
    /* With no constants the kernel still takes a word, which it does not read. */
    return program->facts.constant_count ? (const void *)program->facts.constants : slice;
}

static void clear_summary(struct host_summary *host, enum sink sink) {
    host->word = 0;
    for (unsigned i = 0; sink == SINK_ERRORS && i < ERROR_WORDS; i++) host->errors[i] = NO_WORD;
}

static bool read_errors(const struct host_summary *host, struct error_stats *out) {
    uint64_t words[ERROR_WORDS];
    for (unsigned i = 0; i < ERROR_WORDS; i++)
        if ((words[i] = host->errors[i]) == NO_WORD) return false;
    memcpy(out, words, sizeof words);
    return true;
}

static cudaError_t launch(const struct launch_target *target, struct kernel_params *params) {
    struct launch_config config;
    TRY_RUNTIME(launch_config_for(target->context, params, &config));
    struct slice_columns columns; /* only a kernel on columns has a third argument */
    if (params->slice.columns) columns = columns_of(&params->slice);
    void *arguments[] = {params, (void *)second_argument(&params->slice), &columns};
    return cudaLaunchKernel(config.kernel, (dim3){config.blocks, 1, 1},
                            (dim3){config.threads, 1, 1}, arguments, config.shared_bytes,
                            target->stream);
}

cudaError_t slice_launch(const struct launch_target *target, const struct slice *slice) {
    struct kernel_params params = {.slice = *slice, .owner = grid_owner_of(target)};
    params.parts = by_parts(&params.slice);
    if (slice->result) params.result = *slice->result;
    if (slice->aux.row_counts.capacity) TRY_RUNTIME(clear_row_counts(target->stream, slice));
    if (!target->enqueues) clear_summary(&target->host->summary, slice->sink);
    return launch(target, &params);
}

cudaError_t segments_launch(const struct launch_target *target, const struct slice *slice,
                            const struct segment_table *table) {
    return launch(target, &(struct kernel_params){*slice, grid_owner_of(target), .table = *table});
}

bool slice_poll(const struct launch_target *target, enum sink sink, struct query_batch *batch,
                struct summary *out) {
    const struct host_summary *host = &target->host->summary;
    /* Acquire: pairs with the store in publish_result(), and the fences before it. */
    const uint64_t word = __atomic_load_n(&host->word, __ATOMIC_ACQUIRE);
    if (!word) return false;
    for (unsigned i = 0; sink == SINK_BATCH && i < batch->size; i++)
        batch->answers[i] = host->batch_answers[i];
    const uint32_t count = (uint32_t)word, encoded = (uint32_t)(word >> 32);
    const uint64_t hit = encoded == 1 ? NO_HIT : encoded - 2;
    *out = (struct summary){.count = count,
                            .first = sink == SINK_COMPACT ? NO_HIT : hit,
                            .last = hit,
                            .errors = no_errors()};
    return sink != SINK_ERRORS || read_errors(host, &out->errors);
}

/* Passes and sorts */

cudaError_t pass_launch(const struct launch_target *target, const struct pass *pass,
                        struct outcome *out, bool *has_waited) {
    struct launch_context ctx = launch_context_of(target);
    *out = no_outcome();
    TRY_RUNTIME((is_text_pass(pass->kind) ? launch_text_pass : launch_pass)(pass, &ctx));
    *has_waited = ctx.outcome_count;
    if (*has_waited) TRY_RUNTIME(cudaStreamSynchronize(ctx.stream));
    for (unsigned i = 0; i < ctx.outcome_count; i++) outcome_merge(out, &ctx.outcomes[i]);
    return cudaSuccess;
}

cudaError_t key_pass_launch(const struct launch_target *target, const struct key_pass *pass) {
    const struct launch_context ctx = launch_context_of(target);
    return pass->kind == KEYS_COUNT ? launch_histogram(&ctx, pass) : launch_key_pass(&ctx, pass);
}

#define NO_TOTAL UINT64_MAX

cudaError_t hash_pass_launch(const struct launch_target *target, const struct hash_pass *pass,
                             bool reports_total) {
    const struct launch_context ctx = launch_context_of(target);
    uint64_t *total = reports_total ? &ctx.outcomes->count : NULL;
    if (total) *total = NO_TOTAL;
    if (pass->kind == HASH_DISTINCT) return launch_hash_distinct(&ctx, pass, total);
    const bool hashes_texts =
        pass->keys.texts.offsets && (pass->kind == HASH_INSERT || pass->kind == HASH_CODE);
    TRY_RUNTIME((hashes_texts ? launch_text_hashing : launch_hash_pass)(&ctx, pass));
    if (!total) return cudaSuccess;
    return cudaMemcpyAsync(total, pass->total, sizeof *total, cudaMemcpyDefault, ctx.stream);
}

bool hash_total_poll(const struct launch_target *target, uint64_t *out) {
    *out = __atomic_load_n(&target->host->outcomes->count, __ATOMIC_RELAXED);
    return *out != NO_TOTAL;
}

/* Radix-sorts only the top bits, then each group in shared memory. If that gives up, the keys are
 * still in an order from which a full sort is stable. */
static cudaError_t sort_by_groups(const struct launch_context *ctx, struct sort *sort,
                                  bool *is_sorted) {
    uint64_t *gave_up = &ctx->outcomes->count;
    *gave_up = false;
    if (!sort->is_grouped) TRY_RUNTIME(launch_sort(ctx, sort, sort->group_shift));
    TRY_RUNTIME(launch_sort_groups(ctx, sort, gave_up));
    TRY_RUNTIME(cudaStreamSynchronize(ctx->stream));
    *is_sorted = !*gave_up;
    sort->current ^= *is_sorted;
    return cudaSuccess;
}

cudaError_t sort_launch(const struct launch_target *target, struct sort *sort, bool *has_waited) {
    const struct launch_context ctx = launch_context_of(target);
    *has_waited = false;
    if (sort->group_shift) TRY_RUNTIME(sort_by_groups(&ctx, sort, has_waited));
    /* If that gave up, a full sort follows, and is not waited for. */
    return *has_waited ? cudaSuccess : launch_sort(&ctx, sort, 0);
}
