/* The start of a distinct job: a survey of its keys, and the choice of a route. */
#include <stdlib.h>

#include "kernels/distinct/routes.h"

/* A first piece this short shows whether integers are spread over their whole type. */
enum { GLANCE_LENGTH = 4096 };

static phase prepare, survey, choose_route;

static phase *const opening[] = {copy_offsets, check_offsets, prepare, NULL};
static phase *const surveying[] = {survey, choose_route, NULL};

static uniqd_status prepare(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    state->pass.rows = turn->plan->rows;
    if (!element_count(turn)) {
        TRY(marks_allocate(turn, 0, &state->pass.marks));
        return start_answer(turn);
    }
    TRY(plan_scratch(turn, (WORD_FIELDS + 1) * sizeof *state->findings, true, &state->findings));
    state->pass.findings = state->findings + WORD_FIELDS;
    return plan_switch(turn->plan, surveying);
}

static uniqd_status survey(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    struct layout *layout = &state->layout;
    const uint64_t length = element_count(turn);
    while (state->step < layout->field_count && !layout_wants_survey(layout, state->step, length))
        state->step++;
    if (state->step == layout->field_count) return plan_next_phase(turn->plan);

    struct key_pass pass;
    TRY(next_input_pass(turn, KEYS_SURVEY, element_cost(turn), 0, &pass));
    pass.word = (struct word){.fields = {layout->fields[state->step]}, .field_count = 1};
    pass.findings = state->findings + state->step;
    const bool glances =
        !pass.start && pass.length < length && pass.word.fields[0].kind == FIELD_INTEGER;
    if (glances) pass.length = MIN(pass.length, GLANCE_LENGTH);
    TRY(run_pass(turn, &pass));
    const bool is_done = pass.start + pass.length == length;
    if (!is_done && !glances) return plan_progress(turn->plan, pass.length, length);

    struct findings findings;
    TRY(read_findings(turn, pass.findings, &findings));
    if (is_done) layout_narrow(layout, state->step, &findings);
    else if (bits_in(findings.high - ~findings.not_low) < 8 * pass.word.fields[0].width)
        return plan_progress(turn->plan, pass.length, length);
    state->step++;
    return plan_switch(turn->plan, surveying);
}

static uniqd_status choose_route(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    const struct layout *layout = &state->layout;
    const uniqd_job *job = turn->task->job;
    state->step = 0;
    state->word_count = layout_word_count(layout);
    state->pass.word = layout_word(layout, 0);
    state->pass.gathers = job_array(job, ROLE_OUTPUT) &&
                          (job->input.record || layout->has_unusual || state->word_count > 1);
    state->needs_firsts = state->pass.gathers || job_array(job, ROLE_INDICES);
    const bool key_is_value = state->word_count == 1 && !layout_has_lone_nans(layout);
    return key_is_value ? start_tally(turn) : sort_elements(turn);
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
