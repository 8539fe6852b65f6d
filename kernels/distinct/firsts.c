#include "kernels/distinct/firsts.h"

#include <inttypes.h>
#include <limits.h>

#include "kernels/cpu/cpu.h"
#include "kernels/distinct/partitioning.h"
#include "kernels/distinct/text_keys.h"
#include "kernels/distinct/whole_rows.h"

enum {
    MAX_AT_ONCE = 1 << 21,
    /* For a job that the other routes answer with no scatter, if they may look at its keys. */
    MAX_EASY_AT_ONCE = 1 << 17,
    /* With no forecast, which a longer job would rather not bet on. */
    MAX_ENQUEUED = 1 << 24,
    FUSED_BYTES = 56, /* what an element costs in one launch, besides reading it */
    /* Hashing and then sorting beats sorting all, if a key has so many elements on average. */
    MIN_COPIES = 2,
};

static phase run_at_once, allocate_table, insert, check_table, resolve, start_listing, flag, rank,
    write_row_outputs, allocate_lists, list, sort_prefixes, merge, emit, look_up;

static phase *const at_once[] = {copy_input, run_at_once, measure_kept_rows, NULL};
static phase *const checking_offsets[] = {copy_offsets,   check_offsets, copy_input,
                                          allocate_table, insert,        check_table,
                                          resolve,        start_listing, NULL};
static phase *const *const in_steps = checking_offsets + 2;
static phase *const by_partitions[] = {scatter_keys, match_keys,    check_table,
                                       gather_links, start_listing, NULL};
static phase *const of_texts[] = {insert_text_keys, check_table, resolve, start_listing, NULL};
static phase *const listing[] = {flag,
                                 rank,
                                 write_row_outputs,
                                 allocate_lists,
                                 list,
                                 sort_prefixes,
                                 merge,
                                 emit,
                                 look_up,
                                 sum_row_lengths,
                                 measure_kept_rows,
                                 write_kept_offsets,
                                 write_kept_rows,
                                 NULL};

static struct hash_pass *pass_of(const struct step_context *ctx) {
    return &distinct_of(ctx)->hashing;
}

static uint64_t key_count(const struct step_context *ctx) {
    const uniqd_job *job = ctx->task->job;
    return job->whole_rows ? job_row_count(job) : ctx->task->length;
}

/* Choosing it */

static bool has_keys_of_no_row(const uniqd_job *job) {
    return job_has_rows(job) == job->whole_rows;
}

bool firsts_take_one_launch(const struct task *task) {
    return !task->has_text && has_keys_of_no_row(task->job) && task->length <= MAX_EASY_AT_ONCE;
}

static bool can_fuse(const struct step_context *ctx) {
    const struct task *task = ctx->task;
    if (task->texts) return false;
    FOR_EACH_ROLE_IN (role, task->roles & ~ROLE_BIT(INPUT))
        if (!operand_is_on(&task->operands[role], task->backend)) return false;
    return task->backend->fuses_distinct && has_keys_of_no_row(task->job) && key_count(ctx) &&
           task->length * element_cost(ctx) + key_count(ctx) * FUSED_BYTES <=
               task->backend->slice_bytes;
}

bool suits_firsts_at_once(const struct step_context *ctx) {
    const bool is_easy = !wants_inverse(ctx) && !orders_by_first(ctx) && !is_enqueued(ctx);
    return ctx->task->length <= (is_easy ? MAX_EASY_AT_ONCE : MAX_AT_ONCE) && can_fuse(ctx) &&
           operand_is_on(&ctx->task->operands[ROLE_INPUT], ctx->task->backend);
}

bool suits_firsts(const struct step_context *ctx) {
    const struct forecast *forecast = &distinct_of(ctx)->forecast;
    const uint64_t length = ctx->task->length;
    if (!is_plain_distinct(ctx)) return true;
    /* Only an inverse makes a sort scatter as a table does, and a long table misses every cache. */
    if (!wants_inverse(ctx) || !can_fuse(ctx)) return false;
    if (is_enqueued(ctx)) return length <= MAX_ENQUEUED;
    return forecast->has_repeats && forecast->keys <= length / MIN_COPIES;
}

uniqd_status find_firsts(const struct step_context *ctx) {
    const bool whole_rows = ctx->task->job->whole_rows;
    if (key_count(ctx) > MAX_HASHED_KEYS)
        return error_set(ctx->err, UNIQD_E_LIMIT,
                         "distinct would have to hash %" PRIu64 " %s, past the limit of 2^31",
                         key_count(ctx), whole_rows ? "rows" : "elements");
    ctx->plan->passes_left = 6;
    ctx->plan->length = key_count(ctx);
    if (can_fuse(ctx)) return plan_switch(ctx->plan, at_once);
    return plan_switch(ctx->plan, whole_rows && !ctx->task->texts ? checking_offsets : in_steps);
}

/* Setting up */

static bool is_compared_as_bytes(const struct key_source *keys) {
    const struct key_field *field = &keys->field;
    return !keys->parts && (field->kind == FIELD_INTEGER || field->kind == FIELD_FLOAT_BITS) &&
           keys->elements.size == keys->part_count * field->width &&
           keys->elements.stride == keys->elements.size;
}

static uniqd_status describe(const struct step_context *ctx) {
    const struct distinct *state = distinct_of(ctx);
    const uniqd_job *job = ctx->task->job;
    struct hash_pass *pass = pass_of(ctx);
    TRY(describe_keys(ctx, ROLE_INPUT, &pass->keys));
    pass->keys.elements = state->pass.input;
    if (is_compared_as_bytes(&pass->keys)) pass->keys.plain_bytes = array_bytes(&job->input);
    pass->rows = job->whole_rows ? (struct rows){.count = 1} : ctx->plan->rows;
    pass->min_count = job->min_count;
    pass->counts_keys = job_array(job, ROLE_COUNTS) || job->min_count > 1;
    pass->has_inverse = wants_inverse(ctx);
    pass->sorts = !job->unsorted && shows_order(ctx);
    unsigned bits = pass->row_bits = (uint8_t)bits_in(pass->rows.count - 1);
    for (unsigned i = 0; i < state->layout.field_count; i++) bits += 8U * state->fields[i].width;
    if (job->whole_rows) {
        describe_rows(ctx, &pass->keys);
        bits = job->row_length ? (unsigned)MIN(bits * job->row_length, UINT_MAX) : UINT_MAX;
    }
    const struct key_word *word = &state->pass.word;
    if (word->field_count == state->layout.field_count && word->bits < MIN(bits, 65) &&
        !word->has_row) {
        pass->word = *word;
        bits = MAX(word->bits, 1);
    }
    pass->prefix_is_key = bits <= 64;
    pass->prefix_bits = (uint8_t)MIN(bits, 64);
    return UNIQD_OK;
}

/* The table comes first, and then what must start as zero. That includes the second list if keys
 * that change could leave gaps in a merge, which would show another user's memory. */
static void lay_out(const struct step_context *ctx, bool is_fused, struct block_layout *block) {
    struct hash_pass *pass = pass_of(ctx);
    const uint64_t length = key_count(ctx), listed = is_fused && pass->sorts ? length : 0;
    const uint64_t edges = is_fused && has_ragged_keys(ctx) ? length + 1 : 0;
    /* Partitions keep the high halves of their keys there. */
    const bool has_tallies = pass->counts_keys || wants_inverse(ctx) ||
                             (suits_partitions(ctx) && pass->keys.field.width == 8);
    const bool has_table = is_fused || !has_text_keys(ctx);
    if (suits_partitions(ctx)) lay_out_partitions(ctx, block);
    else pass->cleared = carve(block, has_table ? table_bytes(length) : 0);
    pass->links = carve(block, length * sizeof *pass->links);
    pass->has_given_up = carve(block, has_table ? sizeof *pass->has_given_up : 0);
    pass->tallies = carve(block, has_tallies ? length * sizeof *pass->tallies : 0);
    pass->flags.words = carve(block, is_fused ? 0 : flags_bytes(length));
    pass->fused = carve(block, is_fused ? sizeof *pass->fused : 0);
    pass->kept_starts = carve(block, edges * sizeof *pass->kept_starts);
    pass->cleared_bytes = block->bytes;
    if (!is_fused) return;
    pass->lists[1].firsts = carve(block, listed * sizeof(uint32_t));
    pass->lists[1].prefixes = carve(block, listed * sizeof(uint64_t));
    if (!pass->prefix_is_key) pass->cleared_bytes = block->bytes;
    pass->lists[0].prefixes = carve(block, listed * sizeof(uint64_t));
    pass->lists[0].firsts = carve(block, length * sizeof(uint32_t));
    pass->total = carve(block, sizeof *pass->total);
    pass->keys.rows.starts = carve(block, edges * sizeof(uint64_t));
}

static uniqd_status allocate_block(const struct step_context *ctx, bool is_fused) {
    struct hash_pass *pass = pass_of(ctx);
    struct block_layout block = {0};
    TRY(describe(ctx));
    lay_out(ctx, is_fused, &block);
    /* A text that is absorbed has neither a link nor a tally. */
    if (!is_fused && has_text_keys(ctx) && !wants_inverse(ctx))
        TRY(plan_sparse_scratch(ctx, block.bytes, &block.memory));
    else TRY(plan_scratch(ctx, block.bytes, !is_fused, &block.memory));
    lay_out(ctx, is_fused, &(struct block_layout){.memory = block.memory});
    return open_table(ctx, pass->cleared, key_count(ctx), pass);
}

static uniqd_status refuse_long_chain(const struct step_context *ctx) {
    return error_set(ctx->err, UNIQD_E_INVALID,
                     "too many keys collided in distinct's hash table, as they can if input "
                     "changes during the job");
}

static uniqd_status run_at_once(const struct step_context *ctx) {
    const struct task *task = ctx->task;
    struct hash_pass *pass = pass_of(ctx);
    TRY(allocate_block(ctx, true));
    pass->kind = HASH_DISTINCT;
    const struct operand *offsets = &task->operands[ROLE_OFFSETS];
    pass->length = key_count(ctx);
    pass->offsets = (struct reader){offsets->data, offsets->stride, offsets->size};
    pass->element_count = task->length;
    pass->output_offsets = task_writer(task, ROLE_OUTPUT_OFFSETS);
    pass->output = task_writer(task, ROLE_OUTPUT);
    pass->counts = task_writer(task, ROLE_COUNTS);
    pass->indices = task_writer(task, ROLE_INDICES);
    pass->inverse = task_writer(task, ROLE_INVERSE);
    ctx->plan->count = pass->total;
    TRY(run_hash_pass(ctx, pass, &ctx->plan->total.count));
    if (ctx->plan->total.count == GAVE_UP) return refuse_long_chain(ctx);
    if (ctx->plan->total.count != BAD_OFFSETS) return plan_next_phase(ctx->plan);
    /* That route says what is wrong with them. */
    *pass = (struct hash_pass){0};
    ctx->plan->total.count = 0;
    return plan_switch(ctx->plan, checking_offsets);
}

/* In steps */

static uniqd_status allocate_table(const struct step_context *ctx) {
    struct hash_pass *pass = pass_of(ctx);
    TRY(allocate_block(ctx, false));
    TRY(flags_allocate(ctx, key_count(ctx), &pass->flags));
    if (has_text_keys(ctx)) return plan_switch(ctx->plan, of_texts);
    return suits_partitions(ctx) ? plan_switch(ctx->plan, by_partitions)
                                 : plan_next_phase(ctx->plan);
}

static uniqd_status insert(const struct step_context *ctx) {
    return insert_keys(ctx, pass_of(ctx));
}

static uniqd_status check_table(const struct step_context *ctx) {
    uint32_t has_given_up = false;
    if (!is_enqueued(ctx) && key_count(ctx) >= MAX_CHAIN)
        TRY(CALL_BACKEND(ctx, copy, &has_given_up, pass_of(ctx)->has_given_up,
                         sizeof has_given_up));
    return has_given_up ? refuse_long_chain(ctx) : plan_next_phase(ctx->plan);
}

static uniqd_status resolve(const struct step_context *ctx) {
    struct hash_pass *pass = pass_of(ctx);
    const uint64_t extent = pass->tallies ? pass->keys.length : 0;
    return run_hash_phase(ctx, pass, HASH_RESOLVE, extent, 2 * SCATTERED_BYTES);
}

static uniqd_status start_listing(const struct step_context *ctx) {
    return plan_switch(ctx->plan, listing);
}

static uniqd_status flag(const struct step_context *ctx) { return flag_firsts(ctx, pass_of(ctx)); }

static uniqd_status rank(const struct step_context *ctx) {
    TRY(flags_rank(ctx, pass_of(ctx)->flags, &ctx->plan->total.count));
    pass_of(ctx)->total = ctx->plan->count;
    return UNIQD_OK;
}

static uniqd_status write_row_outputs(const struct step_context *ctx) {
    if (ctx->task->job->whole_rows) return plan_next_phase(ctx->plan);
    return flags_write_row_outputs(ctx, pass_of(ctx)->flags);
}

/* The list's length or, if the job is enqueued, the most that it can be. */
static uint64_t listed(const struct step_context *ctx) {
    return shows_order(ctx) || has_ragged_keys(ctx) ? ctx->plan->total.count : 0;
}

static uniqd_status allocate_lists(const struct step_context *ctx) {
    struct hash_pass *pass = pass_of(ctx);
    struct sort *sort = &distinct_of(ctx)->sort;
    if (has_ragged_keys(ctx))
        TRY(plan_scratch(ctx, (listed(ctx) + 1) * sizeof(uint64_t), true, &pass->kept_starts));
    if (!listed(ctx)) return plan_next_phase(ctx->plan);
    if (!pass->sorts) {
        /* Partitions have written all the links, which from here on only an inverse reads. */
        if (suits_partitions(ctx) && !wants_inverse(ctx)) pass->lists->firsts = pass->links;
        TRY(plan_scratch(ctx, listed(ctx) * sizeof(uint32_t), false, &pass->lists->firsts));
        return plan_next_phase(ctx->plan);
    }
    *sort = (struct sort){.length = listed(ctx), .key_size = 8, .has_order = true};
    TRY(allocate_sort(ctx, 0, !pass->prefix_is_key && ctx->task->backend->is_gpu));
    for (unsigned i = 0; i < 2; i++)
        pass->lists[i] = (struct key_list){(uint64_t *)sort->keys[i], sort->order[i]};
    return plan_next_phase(ctx->plan);
}

static uniqd_status list(const struct step_context *ctx) {
    return list_firsts(ctx, pass_of(ctx), listed(ctx));
}

/* A radix sort needs the length on the host. It leaves only ties, which a GPU merges. */
static uniqd_status sort_prefixes(const struct step_context *ctx) {
    struct hash_pass *pass = pass_of(ctx);
    struct sort *sort = &distinct_of(ctx)->sort;
    pass->run_length = pass->sorts ? 1 : MAX_HASHED_KEYS;
    if (!pass->sorts || !listed(ctx) || is_enqueued(ctx)) return plan_next_phase(ctx->plan);
    sort->bits = pass->prefix_bits;
    if (!pass->keys.columns) TRY(CALL_BACKEND(ctx, sort, ctx->stream, sort));
    pass->current = sort->current;
    struct backend *backend = ctx->task->backend;
    if (!pass->prefix_is_key && !backend->is_gpu) cpu_settle_ties(backend, pass, sort);
    if (pass->prefix_is_key || !backend->is_gpu) pass->run_length = MAX_HASHED_KEYS;
    return plan_next_phase(ctx->plan);
}

static uniqd_status merge(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    struct hash_pass *pass = pass_of(ctx);
    if (pass->run_length >= listed(ctx)) return plan_next_phase(plan);
    const uint64_t comparisons = (uint64_t)MERGE_WAYS * bits_in(pass->run_length);
    const uint64_t key_cost = pass->keys.mean_length * element_cost(ctx);
    next_hash_pass(ctx, pass, HASH_MERGE, listed(ctx), comparisons * (key_cost + 8), 0);
    TRY(run_hash_pass(ctx, pass, NULL));
    if (pass->start + pass->length < listed(ctx))
        return plan_progress(plan, pass->length, listed(ctx));
    pass->current ^= 1;
    pass->run_length = (uint32_t)MIN((uint64_t)MERGE_WAYS * pass->run_length, MAX_HASHED_KEYS);
    return plan_switch(plan, plan->phases);
}

static uniqd_status emit(const struct step_context *ctx) {
    struct hash_pass *pass = pass_of(ctx);
    const unsigned roles = ctx->task->roles & job_kept_roles(ctx->task->job);
    struct writer *const writers[ROLE_COUNT] = {[ROLE_OUTPUT] = &pass->output,
                                                [ROLE_COUNTS] = &pass->counts,
                                                [ROLE_INDICES] = &pass->indices};
    next_hash_pass(ctx, pass, HASH_EMIT, listed(ctx), 2 * (element_cost(ctx) + SCATTERED_BYTES),
                   roles);
    FOR_EACH_ROLE_IN (role, roles)
        TRY(staging_writer(ctx, role, pass->start, pass->length, false, writers[role]));
    TRY(run_hash_pass(ctx, pass, NULL));
    FOR_EACH_ROLE_IN (role, roles) TRY(staging_deliver(ctx, role, pass->start, pass->length));
    return plan_progress(ctx->plan, pass->length, listed(ctx));
}

static uniqd_status look_up(const struct step_context *ctx) {
    struct hash_pass *pass = pass_of(ctx);
    const uint64_t length = wants_inverse(ctx) ? key_count(ctx) : 0;
    next_hash_pass(ctx, pass, HASH_LOOK_UP, length, SCATTERED_BYTES, ROLE_BIT(INVERSE));
    TRY(staging_writer(ctx, ROLE_INVERSE, pass->start, pass->length, false, &pass->inverse));
    TRY(run_hash_pass(ctx, pass, NULL));
    TRY(staging_deliver(ctx, ROLE_INVERSE, pass->start, pass->length));
    return plan_progress(ctx->plan, pass->length, length);
}
