/* The routes that count elements in bins: a histogram, and a hash table for few keys far apart. */
#include "kernels/distinct/state.h"

enum {
    /* Beyond these, bins no longer stay in a cache and a sort is faster. */
    MAX_BINS = 1 << 22,
    MAX_TABLE_BITS = 22,
    FEW_BINS = 64, /* cost nothing, however short the input */
    MIN_TABLE_BITS = 10,
    FIRST_TABLE_BITS = 13, /* without a forecast */
    TABLE_GROWTH_BITS = 4,
    /* A table that turns out too small has then cost little beside the sort that follows. */
    ELEMENTS_PER_SLOT = 16,
    BYTE_BINS = 1 << 8,
    CACHED_BINS = 1 << 17, /* past about so many, a tally costs more than reading its input */
};

static phase allocate_bins, tally;

static phase *const counting[] = {allocate_bins, tally, check_guess, mark_bins, NULL};
static phase *const hashing[] = {allocate_bins, tally, sort_slots, NULL};

/* Starts, or starts again, with a larger table, if there is one worth trying. */
static uniqd_status try_table(const struct quantum *quantum) {
    struct bins *bins = &distinct_of(quantum)->pass.bins;
    const uint64_t keys = distinct_of(quantum)->forecast.keys;
    const unsigned tried = bins->table_bits;
    const unsigned first = keys ? MAX(bits_in(3 * keys), MIN_TABLE_BITS) : FIRST_TABLE_BITS;
    unsigned bits = MIN(tried ? tried + TABLE_GROWTH_BITS : first, MAX_TABLE_BITS);
    while (bits && element_count(quantum) / ELEMENTS_PER_SLOT >> bits == 0) bits--;
    *bins = (struct bins){0};
    if (bits <= tried || bits < MIN_TABLE_BITS || 2 * keys >> bits) return sort_elements(quantum);
    *bins = (struct bins){.count = (1U << bits) + 1, .table_bits = bits};
    return plan_switch(quantum->plan, hashing);
}

bool suits_histogram(const struct quantum *quantum) {
    const struct key_layout *layout = &distinct_of(quantum)->layout;
    const struct key_word word = layout_word(layout, 0);
    return layout_word_count(layout) == 1 &&
           layout_largest_key(layout, &word) < MIN(MAX(element_count(quantum), FEW_BINS), MAX_BINS);
}

uniqd_status start_tally(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    const struct key_word *word = &state->pass.word;
    if (suits_histogram(quantum)) {
        state->pass.bins.count = (uint32_t)layout_largest_key(&state->layout, word) + 1;
        return plan_switch(quantum->plan, counting);
    }
    if (!has_short_rows(quantum)) TRY(take_sample(quantum));
    /* Rows of slots would have no fixed edges. */
    return word->has_row ? sort_elements(quantum) : try_table(quantum);
}

static uniqd_status allocate_bins(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    struct bins *bins = &state->pass.bins;
    const uint64_t count = bins->count, arrays = 1 + state->needs_firsts + (bins->table_bits != 0);
    /* A histogram's marks come in the same block, since each block takes time to get. */
    const uint64_t own_bytes =
        round_up(arrays * count * sizeof(uint64_t) + sizeof(struct key_stats), SCRATCH_ALIGNMENT);
    TRY(plan_scratch(quantum, own_bytes + (bins->table_bits ? 0 : marks_bytes(count)), true,
                     &bins->counts));
    if (!bins->table_bits) state->pass.flags.words = bins->counts + own_bytes / sizeof(uint64_t);
    if (state->needs_firsts) bins->not_firsts = bins->counts + count;
    if (bins->table_bits) bins->table = bins->counts + (arrays - 1) * count;
    state->pass.stats = (struct key_stats *)(bins->counts + arrays * count);
    return plan_next_phase(quantum->plan);
}

/* What an element costs, as a plain read of so many bytes. Only a GPU counts bytes that fast. */
static uint64_t tally_cost(const struct quantum *quantum) {
    const uint32_t bins = distinct_of(quantum)->pass.bins.count;
    if (bins <= BYTE_BINS && quantum->task->backend->is_gpu) return element_cost(quantum);
    return MAX(element_cost(quantum), 4) + (bins > CACHED_BINS ? 4 : 0);
}

static uniqd_status offer_workspace(const struct quantum *quantum, struct key_pass *pass) {
    struct backend *backend = quantum->task->backend;
    struct distinct *state = distinct_of(quantum);
    const uint64_t bytes = backend->ops->count_workspace(backend, pass);
    /* A tally's first piece is its longest, so only a new start can want more. */
    if (bytes > state->workspace_bytes) {
        state->pass.workspace = NULL;
        TRY(plan_scratch(quantum, bytes, false, &state->pass.workspace));
        state->workspace_bytes = bytes;
    }
    pass->workspace = state->pass.workspace;
    return UNIQD_OK;
}

static uniqd_status tally(const struct quantum *quantum) {
    struct key_pass pass;
    TRY(next_input_pass(quantum, KEYS_COUNT, tally_cost(quantum), 0, &pass));
    TRY(offer_workspace(quantum, &pass));
    TRY(run_pass(quantum, &pass));
    struct key_stats stats = {0};
    if (pass.bins.table) TRY(read_findings(quantum, pass.stats, &stats));
    if (stats.table_is_full) return try_table(quantum);
    return plan_progress(quantum->plan, pass.length, element_count(quantum));
}
