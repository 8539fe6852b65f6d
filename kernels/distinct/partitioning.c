#include "kernels/distinct/partitioning.h"

#include "kernels/passes/hash_reading.h"

enum {
    MIN_KEYS = 1 << 20,
    PARTITION_KEYS = 16384, /* at most, unless that takes too many partitions */
    SLOTS_PER_KEY = 2,
    MAX_TABLES = 64,
    PARTITIONS_PER_TABLE = 4,
};

bool suits_partitions(const struct step_context *ctx) {
    const struct hash_pass *pass = &distinct_of(ctx)->hashing;
    return !ctx->task->backend->is_gpu && pass->keys.length >= MIN_KEYS &&
           plain_width(pass, &pass->keys) >= 4;
}

static uint64_t tile_count(const struct step_context *ctx) {
    return divide_up(ctx->task->length, TILE_KEYS);
}

void lay_out_partitions(const struct step_context *ctx, struct block_layout *block) {
    struct partitions *all = &distinct_of(ctx)->hashing.partitions;
    const uint64_t length = ctx->task->length;
    all->bits = bits_in(MIN((length - 1) / PARTITION_KEYS, MAX_PARTITIONS - 1));
    all->table_bits = bits_in(((length - 1) >> all->bits) * SLOTS_PER_KEY);
    all->table_count = MIN((1U << all->bits) / PARTITIONS_PER_TABLE, MAX_TABLES);
    all->sources = carve(block, length * sizeof *all->sources);
    all->edges = carve(block, tile_count(ctx) * ((1U << all->bits) + 1) * sizeof *all->edges);
    /* Once a thread's table is done with, it puts a tile's results in order there. */
    const uint64_t own_bytes =
        MAX(sizeof *all->tables << all->table_bits, TILE_KEYS * sizeof *all->keys);
    all->tables = carve(block, all->table_count * own_bytes);
    all->keys = (union partitioned_key *)all->tables;
}

/* An item is a thread's work, so a chunk may have fewer than plan_chunk() would give it. */
static uniqd_status run_items(const struct step_context *ctx, enum hash_pass_kind kind,
                              uint64_t extent) {
    struct hash_pass *pass = &distinct_of(ctx)->hashing;
    const uint64_t bytes_each = ctx->task->length / extent * SCATTERED_BYTES;
    pass->kind = kind;
    pass->start = ctx->plan->cursor;
    pass->length =
        MIN(divide_up(ctx->task->backend->slice_bytes, bytes_each), extent - pass->start);
    TRY(run_hash_pass(ctx, pass, NULL));
    return plan_progress(ctx->plan, pass->length, extent);
}

uniqd_status scatter_keys(const struct step_context *ctx) {
    return run_items(ctx, HASH_SCATTER, tile_count(ctx));
}

uniqd_status match_keys(const struct step_context *ctx) {
    return run_items(ctx, HASH_MATCH, UINT64_C(1) << distinct_of(ctx)->hashing.partitions.bits);
}

uniqd_status gather_links(const struct step_context *ctx) {
    return run_items(ctx, HASH_GATHER, tile_count(ctx));
}
