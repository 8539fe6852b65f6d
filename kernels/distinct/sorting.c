/* The route that sorts a copy of every key, and the sort of a hash table's slots.
 *
 * Keys of several words take a stable sort for each, from the least significant up. A new value
 * then starts wherever any of the words changes.
 */
#include <inttypes.h>

#include "kernels/distinct/state.h"

static phase allocate, pack_elements, pack_slots, sort_items, sort_next_word, mark_changes,
    compare_next_word;

static phase *const one_word[] = {allocate,     pack_elements, sort_items,
                                  mark_changes, start_answer,  NULL};
static phase *const several_words[] = {allocate, hold_input, sort_next_word, NULL};
static phase *const sorting_word[] = {pack_elements, sort_items, sort_next_word, NULL};
static phase *const comparing_word[] = {pack_elements, mark_changes, compare_next_word, NULL};
static phase *const slots[] = {allocate, pack_slots, sort_items, mark_bins, NULL};

static uint32_t key_size_of(const struct key_word *word) { return word->bits > 32 ? 8 : 4; }

static bool needs_order(const struct quantum *quantum) {
    const struct distinct *state = distinct_of(quantum);
    return state->needs_firsts || state->word_count > 1 || state->pass.bins.table ||
           job_array(quantum->task->job, ROLE_INVERSE);
}

static uint64_t array_room(const struct sort *sort, uint64_t size) {
    return round_up(sort->length * size, SCRATCH_ALIGNMENT);
}

static uint64_t order_room(const struct sort *sort) {
    return array_room(sort, sort->has_order ? sizeof **sort->order : 0);
}

/* Its arrays and workspace, which share a block. */
static uint64_t sort_bytes(const struct sort *sort) {
    return 2 * (array_room(sort, sort->key_size) + order_room(sort)) + sort->workspace_bytes;
}

/* Sizes the sort, and asks for all of its scratch at once. */
static uniqd_status expect(const struct quantum *quantum, uint64_t length) {
    struct distinct *state = distinct_of(quantum);
    struct backend *backend = quantum->task->backend;
    const uint32_t key_size = state->word_count > 1 ? 8 : key_size_of(&state->pass.word);
    state->sort = (struct sort){.length = length,
                                .key_size = key_size,
                                .bits = 8 * key_size,
                                .has_order = needs_order(quantum)};
    TRY(backend->ops->sort(backend, quantum->stream, &state->sort, quantum->err));
    uint64_t bytes = sort_bytes(&state->sort) + marks_bytes(length);
    if (!state->pass.input.data && (state->pass.gathers || state->word_count > 1))
        bytes += array_bytes(&quantum->task->job->input);
    return plan_expect(quantum->plan, bytes);
}

static uniqd_status allocate(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    struct key_pass *pass = &state->pass;
    struct sort *sort = &state->sort;
    if (!sort->keys[0])
        TRY(expect(quantum, pass->bins.table ? pass->bins.count : element_count(quantum)));
    TRY(plan_scratch(quantum, sort_bytes(sort), false, &sort->keys[0]));
    sort->keys[1] = sort->keys[0] + array_room(sort, sort->key_size);
    char *const orders = sort->keys[1] + array_room(sort, sort->key_size);
    for (unsigned i = 0; sort->has_order && i < 2; i++)
        sort->order[i] = (uint32_t *)(orders + i * order_room(sort));
    sort->workspace = orders + 2 * order_room(sort);
    TRY(marks_allocate(quantum, sort->length, &pass->flags));
    pass->keys = sort->keys[0];
    pass->key_size = key_size_of(&pass->word);
    pass->order = sort->order[0];
    pass->starts_order = true;
    return plan_next_phase(quantum->plan);
}

uniqd_status sort_elements(const struct quantum *quantum) {
    if (needs_order(quantum) && element_count(quantum) > UINT32_MAX)
        return error_set(quantum->err, UNIQD_E_LIMIT,
                         "distinct would have to sort %" PRIu64
                         " elements with their indices, past the limit of 2^32 - 1",
                         element_count(quantum));
    const unsigned words = distinct_of(quantum)->word_count;
    quantum->plan->passes_left = 3 * words; /* to pack, to compare, and to pack again or answer */
    return plan_switch(quantum->plan, words > 1 ? several_words : one_word);
}

uniqd_status sort_slots(const struct quantum *quantum) { return plan_switch(quantum->plan, slots); }

static uniqd_status pack_elements(const struct quantum *quantum) {
    const struct key_pass *known = &distinct_of(quantum)->pass;
    const uint64_t read = known->starts_order ? element_cost(quantum) : 64;
    struct key_pass pass;
    TRY(next_input_pass(quantum, KEYS_PACK, read + known->key_size, 0, &pass));
    TRY(run_pass(quantum, &pass));
    return plan_progress(quantum->plan, pass.length, element_count(quantum));
}

/* An empty slot sorts as the key 0, and its bin leaves it unmarked. */
static uniqd_status pack_slots(const struct quantum *quantum) {
    const struct bins *bins = &distinct_of(quantum)->pass.bins;
    struct key_pass pass = next_pass(quantum, KEYS_PACK, bins->count, 16, 0);
    pass.input = (struct reader){(const char *)bins->table, 8, 8};
    pass.word = (struct key_word){.fields = {{.span = UINT64_MAX, .width = 8}}, .field_count = 1};
    TRY(run_pass(quantum, &pass));
    return plan_progress(quantum->plan, pass.length, bins->count);
}

static uniqd_status sort_items(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    struct backend *backend = quantum->task->backend;
    struct key_pass *pass = &state->pass;
    struct sort *sort = &state->sort;
    sort->key_size = pass->key_size;
    sort->bits = pass->word.bits;
    if (state->word_count == 1 && !pass->bins.table) {
        sort->is_grouped = has_short_rows(quantum);
        sort->group_shift = sort->is_grouped ? pass->word.row_shift : state->forecast.group_shift;
    }
    if (sort->bits) TRY(backend->ops->sort(backend, quantum->stream, sort, quantum->err));
    pass->keys = sort->keys[sort->current];
    pass->order = sort->order[sort->current];
    pass->starts_order = false;
    pass->positions = (uint32_t *)sort->keys[!sort->current];
    return plan_next_phase(quantum->plan);
}

/* As unique would, which is faster. */
static uniqd_status mark_neighbours(const struct quantum *quantum, const struct key_pass *pass) {
    struct backend *backend = quantum->task->backend;
    const struct slice slice = {.predicate = {.source = SOURCE_NEIGHBOURS, .width = pass->key_size},
                                .sink = SINK_FLAGS,
                                .length = pass->length,
                                .a = pass->keys + pass->start * pass->key_size,
                                .has_previous = pass->start > 0,
                                .out = pass->flags.words + pass->start / 64};
    return backend->ops->run(backend, quantum->stream, &slice, &(struct summary){0}, quantum->err);
}

static uniqd_status mark_changes(const struct quantum *quantum) {
    const struct key_pass *known = &distinct_of(quantum)->pass;
    const struct key_pass pass =
        next_pass(quantum, KEYS_FLAG, known->flags.length, known->key_size, 0);
    const bool is_plain = distinct_of(quantum)->word_count == 1 &&
                          !layout_has_lone_nans(&distinct_of(quantum)->layout);
    TRY(is_plain ? mark_neighbours(quantum, &pass) : run_pass(quantum, &pass));
    return plan_progress(quantum->plan, pass.length, pass.flags.length);
}

static uniqd_status take_word(const struct quantum *quantum, unsigned index, phase *const *phases) {
    struct distinct *state = distinct_of(quantum);
    state->pass.word = layout_word(&state->layout, index);
    state->pass.key_size = key_size_of(&state->pass.word);
    return plan_switch(quantum->plan, phases);
}

static uniqd_status sort_next_word(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    if (state->step < state->word_count) return take_word(quantum, state->step++, sorting_word);
    state->step--;
    return plan_switch(quantum->plan, comparing_word + 1); /* the last word's keys are at hand */
}

static uniqd_status compare_next_word(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    return state->step ? take_word(quantum, --state->step, comparing_word) : start_answer(quantum);
}
