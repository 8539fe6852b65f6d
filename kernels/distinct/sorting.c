/* The route that sorts a copy of every key, and the sort of a hash table's slots.
 *
 * Keys of several words take a stable sort for each, from the least significant up. A new value
 * then starts wherever any of the words changes.
 */
#include <inttypes.h>

#include "kernels/distinct/routes.h"

static phase allocate, pack_elements, pack_slots, sort_items, sort_next_word, mark_changes,
    compare_next_word;

static phase *const one_word[] = {allocate,     pack_elements, sort_items,
                                  mark_changes, start_answer,  NULL};
static phase *const several_words[] = {allocate, hold_input, sort_next_word, NULL};
static phase *const sorting_word[] = {pack_elements, sort_items, sort_next_word, NULL};
static phase *const comparing_word[] = {pack_elements, mark_changes, compare_next_word, NULL};
static phase *const slots[] = {allocate, pack_slots, sort_items, mark_bins, NULL};

static uint32_t key_size_of(const struct word *word) { return word->bits > 32 ? 8 : 4; }

static bool needs_order(const struct turn *turn) {
    const struct distinct *state = distinct_of(turn);
    return state->needs_firsts || state->word_count > 1 || state->pass.bins.table ||
           job_array(turn->task->job, ROLE_INVERSE);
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
static uniqd_status expect(const struct turn *turn, uint64_t length) {
    struct distinct *state = distinct_of(turn);
    struct backend *backend = turn->task->backend;
    const uint32_t key_size = state->word_count > 1 ? 8 : key_size_of(&state->pass.word);
    state->sort = (struct sort){.length = length,
                                .key_size = key_size,
                                .bits = 8 * key_size,
                                .has_order = needs_order(turn)};
    TRY(backend->ops->sort(backend, turn->lane, &state->sort, turn->err));
    uint64_t bytes = sort_bytes(&state->sort) + marks_bytes(length);
    if (!state->pass.input.data && (state->pass.gathers || state->word_count > 1))
        bytes += array_bytes(&turn->task->job->input);
    return plan_expect(turn->plan, bytes);
}

static uniqd_status allocate(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    struct key_pass *pass = &state->pass;
    struct sort *sort = &state->sort;
    if (!sort->keys[0])
        TRY(expect(turn, pass->bins.table ? pass->bins.count : element_count(turn)));
    TRY(plan_scratch(turn, sort_bytes(sort), false, &sort->keys[0]));
    sort->keys[1] = sort->keys[0] + array_room(sort, sort->key_size);
    char *const orders = sort->keys[1] + array_room(sort, sort->key_size);
    for (unsigned i = 0; sort->has_order && i < 2; i++)
        sort->order[i] = (uint32_t *)(orders + i * order_room(sort));
    sort->workspace = orders + 2 * order_room(sort);
    TRY(marks_allocate(turn, sort->length, &pass->marks));
    pass->keys = sort->keys[0];
    pass->key_size = key_size_of(&pass->word);
    pass->order = sort->order[0];
    pass->starts_order = true;
    return plan_next_phase(turn->plan);
}

uniqd_status sort_elements(const struct turn *turn) {
    if (needs_order(turn) && element_count(turn) > UINT32_MAX)
        return error_set(turn->err, UNIQD_E_LIMIT,
                         "distinct would have to sort %" PRIu64
                         " elements with their indices, past the limit of 2^32 - 1",
                         element_count(turn));
    const unsigned words = distinct_of(turn)->word_count;
    turn->plan->passes_left = 3 * words; /* to pack, to compare, and to pack again or answer */
    return plan_switch(turn->plan, words > 1 ? several_words : one_word);
}

uniqd_status sort_slots(const struct turn *turn) { return plan_switch(turn->plan, slots); }

static uniqd_status pack_elements(const struct turn *turn) {
    const struct key_pass *known = &distinct_of(turn)->pass;
    const uint64_t read = known->starts_order ? element_cost(turn) : 64;
    struct key_pass pass;
    TRY(next_input_pass(turn, KEYS_PACK, read + known->key_size, 0, &pass));
    TRY(run_pass(turn, &pass));
    return plan_progress(turn->plan, pass.length, element_count(turn));
}

/* An empty slot sorts as the key 0, and its bin leaves it unmarked. */
static uniqd_status pack_slots(const struct turn *turn) {
    const struct bins *bins = &distinct_of(turn)->pass.bins;
    struct key_pass pass = next_pass(turn, KEYS_PACK, bins->count, 16, 0);
    pass.input = (struct reader){(const char *)bins->table, 8, 8};
    pass.word = (struct word){.fields = {{.span = UINT64_MAX, .width = 8}}, .field_count = 1};
    TRY(run_pass(turn, &pass));
    return plan_progress(turn->plan, pass.length, bins->count);
}

static uniqd_status sort_items(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    struct backend *backend = turn->task->backend;
    struct key_pass *pass = &state->pass;
    struct sort *sort = &state->sort;
    sort->key_size = pass->key_size;
    sort->bits = pass->word.bits;
    if (state->word_count == 1 && !pass->bins.table) {
        sort->is_grouped = has_short_rows(turn);
        sort->group_shift = sort->is_grouped ? pass->word.row_shift : state->forecast.group_shift;
    }
    if (sort->bits) TRY(backend->ops->sort(backend, turn->lane, sort, turn->err));
    pass->keys = sort->keys[sort->current];
    pass->order = sort->order[sort->current];
    pass->starts_order = false;
    pass->places = (uint32_t *)sort->keys[!sort->current];
    return plan_next_phase(turn->plan);
}

/* As unique would, which is faster. */
static uniqd_status mark_neighbours(const struct turn *turn, const struct key_pass *pass) {
    struct backend *backend = turn->task->backend;
    const struct slice slice = {.test = {.source = SOURCE_NEIGHBOURS, .width = pass->key_size},
                                .sink = SINK_MARK,
                                .length = pass->length,
                                .a = pass->keys + pass->start * pass->key_size,
                                .has_previous = pass->start > 0,
                                .out = pass->marks.words + pass->start / 64};
    return backend->ops->run(backend, turn->lane, &slice, &(struct summary){0}, turn->err);
}

static uniqd_status mark_changes(const struct turn *turn) {
    const struct key_pass *known = &distinct_of(turn)->pass;
    const struct key_pass pass =
        next_pass(turn, KEYS_MARK, known->marks.length, known->key_size, 0);
    const bool is_plain =
        distinct_of(turn)->word_count == 1 && !layout_has_lone_nans(&distinct_of(turn)->layout);
    TRY(is_plain ? mark_neighbours(turn, &pass) : run_pass(turn, &pass));
    return plan_progress(turn->plan, pass.length, pass.marks.length);
}

static uniqd_status take_word(const struct turn *turn, unsigned index, phase *const *phases) {
    struct distinct *state = distinct_of(turn);
    state->pass.word = layout_word(&state->layout, index);
    state->pass.key_size = key_size_of(&state->pass.word);
    return plan_switch(turn->plan, phases);
}

static uniqd_status sort_next_word(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    if (state->step < state->word_count) return take_word(turn, state->step++, sorting_word);
    state->step--;
    return plan_switch(turn->plan, comparing_word + 1); /* the last word's keys are at hand */
}

static uniqd_status compare_next_word(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    return state->step ? take_word(turn, --state->step, comparing_word) : start_answer(turn);
}
