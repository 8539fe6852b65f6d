/* The start of a distinct job: a survey of its keys, and the choice of a route. */
#include <stdlib.h>

#include "kernels/distinct/state.h"

enum {
    GLANCE_LENGTH = 2048,
    /* A glance costs about as much as a survey of so many bytes. */
    CPU_GLANCE_BYTES = 512 * KIB,
    GPU_GLANCE_BYTES = 256 * MIB,
    MIN_MARGIN = 32,
    MIN_GUESSED_ROW = 256, /* a shorter one would have more bins than elements */
    /* Empty bins cost next to nothing, up to one for so many elements and up to so many. */
    ELEMENTS_PER_FREE_BIN = 8192,
    MAX_FREE_BINS = 2048,
};

static phase prepare, glance, survey, choose_route;

static phase *const opening[] = {copy_offsets, check_offsets, prepare, NULL};
static phase *const glancing[] = {glance, survey, choose_route, NULL};
static phase *const *const surveying = glancing + 1;

static uniqd_status prepare(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    state->pass.rows = quantum->plan->rows;
    if (!element_count(quantum)) {
        TRY(marks_allocate(quantum, 0, &state->pass.flags));
        return start_answer(quantum);
    }
    /* A histogram of bytes needs no scratch but its bins. */
    if (element_size(&quantum->task->job->input) == 1 &&
        !layout_wants_survey(&state->layout, 0, element_count(quantum)) && suits_histogram(quantum))
        return choose_route(quantum);
    TRY(plan_scratch(quantum, (WORD_FIELDS + 1) * sizeof *state->stats, true, &state->stats));
    state->pass.stats = state->stats + WORD_FIELDS;
    return plan_switch(quantum->plan, glancing);
}

/* Surveys numbers that lie `stride` apart, all at once. */
static uniqd_status survey_sparsely(const struct quantum *quantum, const void *numbers,
                                    int64_t stride, uint64_t length, struct key_field field,
                                    struct key_stats *out) {
    const struct key_pass pass = {.kind = KEYS_RANGE,
                                  .length = length,
                                  .input = {numbers, stride, field.width},
                                  .word = {.fields = {field}, .field_count = 1},
                                  .stats = distinct_of(quantum)->pass.stats};
    TRY(run_pass(quantum, &pass));
    return read_findings(quantum, pass.stats, out);
}

/* Leaves room for the tails that a glance misses. */
static struct key_field guess_range(struct key_field field, uint64_t low, uint64_t high,
                                    uint64_t row_length) {
    const uint64_t free_bins = MIN(row_length / ELEMENTS_PER_FREE_BIN, MAX_FREE_BINS);
    const uint64_t margin = MIN_MARGIN + MAX((high - low) / 8, MIN(2 * (high - low), free_bins));
    field.low = low - MIN(low, margin);
    field.span = high + MIN(field.span - high, margin) - field.low;
    return field;
}

/* A look at a few integers can spare the survey: they may be spread over their whole type, or so
 * close together that a histogram can be tried on a guess. */
static uniqd_status glance(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    struct key_layout *layout = &state->layout;
    struct key_field *field = layout->fields;
    const struct reader *input = &state->pass.input;
    const uint64_t length = element_count(quantum), step = (length / GLANCE_LENGTH - 1) | 1;
    const uint64_t row_length = length / layout->row_count;
    const uint64_t cost = quantum->task->backend->is_gpu ? GPU_GLANCE_BYTES : CPU_GLANCE_BYTES;
    if (layout->field_count > 1 || field->kind != FIELD_INTEGER || field->width == 1 ||
        !input->data || length < cost / field->width || row_length < MIN_GUESSED_ROW)
        return plan_next_phase(quantum->plan);

    struct key_stats seen;
    TRY(survey_sparsely(quantum, input->data, input->stride * (int64_t)step,
                        divide_up(length, step), *field, &seen));
    if (bits_in(seen.high - ~seen.not_low) == 8 * field->width) return choose_route(quantum);
    state->unguessed = *field;
    *field = guess_range(*field, ~seen.not_low, seen.high, row_length);
    state->has_guessed = suits_histogram(quantum);
    if (state->has_guessed) return choose_route(quantum);
    *field = state->unguessed;
    return plan_next_phase(quantum->plan);
}

/* A value outside the guess is clamped to the largest key, of which each row has a bin. */
uniqd_status check_guess(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    if (!state->has_guessed) return plan_next_phase(quantum->plan);
    struct bins *bins = &state->pass.bins;
    struct key_stats counts;
    TRY(survey_sparsely(quantum, bins->counts + state->layout.fields->span,
                        (int64_t)(bins->count / state->layout.row_count * sizeof *bins->counts),
                        state->layout.row_count,
                        (struct key_field){.span = UINT64_MAX, .width = sizeof *bins->counts},
                        &counts));
    if (!counts.high) return plan_next_phase(quantum->plan);
    *bins = (struct bins){0};
    state->pass.flags = (struct flags){0};
    *state->layout.fields = state->unguessed;
    state->has_guessed = false;
    return plan_switch(quantum->plan, surveying);
}

static uniqd_status survey(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    struct key_layout *layout = &state->layout;
    const uint64_t length = element_count(quantum);
    while (state->step < layout->field_count && !layout_wants_survey(layout, state->step, length))
        state->step++;
    if (state->step == layout->field_count) return plan_next_phase(quantum->plan);

    struct key_pass pass;
    TRY(next_input_pass(quantum, KEYS_RANGE, element_cost(quantum), 0, &pass));
    pass.word = (struct key_word){.fields = {layout->fields[state->step]}, .field_count = 1};
    pass.stats = state->stats + state->step;
    TRY(run_pass(quantum, &pass));
    if (pass.start + pass.length < length) return plan_progress(quantum->plan, pass.length, length);

    struct key_stats stats;
    TRY(read_findings(quantum, pass.stats, &stats));
    layout_narrow(layout, state->step++, &stats);
    return plan_switch(quantum->plan, surveying);
}

static uniqd_status choose_route(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    const struct key_layout *layout = &state->layout;
    const uniqd_job *job = quantum->task->job;
    state->step = 0;
    state->word_count = layout_word_count(layout);
    state->pass.word = layout_word(layout, 0);
    state->pass.gathers = job_array(job, ROLE_OUTPUT) &&
                          (job->input.record || layout->has_unusual || state->word_count > 1);
    state->needs_firsts = state->pass.gathers || job_array(job, ROLE_INDICES);
    const bool key_is_value = state->word_count == 1 && !layout_has_lone_nans(layout);
    return key_is_value ? start_tally(quantum) : sort_elements(quantum);
}

/* Enough for any small job; the survey tells what a larger one needs. */
static uint64_t guess_scratch(const uniqd_job *job) {
    return 64 * KIB + MIN(job->input.length * (element_size(&job->input) + 64), 4 * MIB);
}

struct plan *distinct_plan(const struct task *task) {
    const uniqd_job *job = task->job;
    struct distinct *state =
        calloc(1, sizeof *state + array_members(&job->input, NULL) * sizeof *state->fields);
    if (!state) return NULL;
    state->plan.phases = opening;
    state->plan.scratch_wanted = guess_scratch(job);
    state->layout = layout_of(job, state->fields);
    const struct operand *input = &task->operands[ROLE_INPUT];
    if (operand_is_on(input, task->backend))
        state->pass.input = (struct reader){input->data, array_stride(&job->input),
                                            (uint32_t)element_size(&job->input)};
    return &state->plan;
}
