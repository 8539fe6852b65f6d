/* Shares a pass among a pool's threads. */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "kernels/cpu/parallel.h"
#include "kernels/passes/emit.h"

enum { PART_ELEMENTS = 32 * CHUNK_ELEMENTS, PART_ITEMS = 8192 };

struct passing {
    const struct isa *isa;
    const struct pass *pass;
    uint64_t part_length;
    _Atomic uint64_t taken;
    pthread_mutex_t lock;
    struct outcome total;
};

static void run_parts(void *context) {
    struct passing *all = context;
    const struct pass *pass = all->pass;
    struct outcome outcome = no_outcome();
    for (uint64_t at; (at = atomic_fetch_add(&all->taken, all->part_length)) < pass->length;)
        all->isa->pass(pass, pass->start + at,
                       pass->start + MIN(at + all->part_length, pass->length), &outcome);
    pthread_mutex_lock(&all->lock);
    outcome_merge(&all->total, &outcome);
    pthread_mutex_unlock(&all->lock);
}

/* The parts have left each block's own count in the entry after it. */
static uint64_t add_up_ranks(const struct pass *pass) {
    uint64_t *ranks = pass->flags.ranks + pass->start, rank = pass->rank_at_start;
    ranks[0] = rank;
    for (uint64_t i = 1; i <= pass->length; i++) ranks[i] = rank += ranks[i];
    return rank;
}

struct outcome parallel_pass(const struct engine *engine, const struct pass *pass) {
    struct passing all = {.isa = engine->isa,
                          .pass = pass,
                          .part_length = goes_by_chunks(pass->kind) ? PART_ELEMENTS : PART_ITEMS,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .total = no_outcome()};
    const uint64_t threads = MIN(MAX(pass->length / all.part_length, 1), UINT_MAX);
    pool_run(engine->pool, (unsigned)threads, run_parts, &all);
    if (pass->kind == PASS_RANK) all.total.count = add_up_ranks(pass);
    return all.total;
}
