/* The end of every route: from marked items to the job's outputs. */
#include "kernels/distinct/routes.h"

enum {
    GATHERED = ROLE_BIT(OUTPUT) | ROLE_BIT(COUNTS) | ROLE_BIT(INDICES),
    SCATTERED_BYTES = 32, /* what an access at a random place costs */
};

static phase mark_used_bins, rank, answer_rows, emit, place, look_up_places;

static phase *const marking_bins[] = {mark_used_bins, start_answer, NULL};
static phase *const answering[] = {hold_input, rank,           answer_rows, emit,
                                   place,      look_up_places, NULL};

uniqd_status mark_bins(const struct turn *turn) {
    struct key_pass *pass = &distinct_of(turn)->pass;
    TRY(marks_allocate(turn, pass->bins.count, &pass->marks));
    if (job_array(turn->task->job, ROLE_INVERSE))
        TRY(plan_scratch(turn, pass->bins.count * sizeof *pass->places, false, &pass->places));
    /* From here on, the plan's rows are those of the marks. */
    turn->plan->rows =
        (struct rows){.count = pass->rows.count, .length = pass->bins.count / pass->rows.count};
    return plan_switch(turn->plan, marking_bins);
}

static uniqd_status mark_used_bins(const struct turn *turn) {
    const uint64_t count = distinct_of(turn)->pass.bins.count;
    const struct key_pass pass = next_pass(turn, KEYS_MARK, count, sizeof(uint64_t), 0);
    TRY(run_pass(turn, &pass));
    return plan_progress(turn->plan, pass.length, count);
}

uniqd_status start_answer(const struct turn *turn) {
    struct key_pass *pass = &distinct_of(turn)->pass;
    pass->item_rows = turn->plan->rows;
    return plan_switch(turn->plan, pass->gathers ? answering : answering + 1);
}

static uniqd_status rank(const struct turn *turn) {
    return marks_rank(turn, distinct_of(turn)->pass.marks, &turn->plan->total.count);
}

static uniqd_status answer_rows(const struct turn *turn) {
    turn->plan->has_written = true;
    return marks_answer_rows(turn, distinct_of(turn)->pass.marks);
}

static bool has_more_to_emit(const struct turn *turn) {
    const uniqd_job *job = turn->task->job;
    uint64_t room = 0;
    FOR_EACH_ROLE (role)
        if ((job_roles(job) & GATHERED) >> role & 1) room = MAX(room, job_array(job, role)->length);
    return distinct_of(turn)->pass.first_rank < MIN(room, turn->plan->total.count);
}

static uniqd_status emit(const struct turn *turn) {
    if (!has_more_to_emit(turn)) return plan_next_phase(turn->plan);
    struct key_pass *known = &distinct_of(turn)->pass;
    const uint64_t bytes_each = element_cost(turn) + 2 * sizeof(uint64_t);
    struct key_pass pass = next_pass(turn, KEYS_EMIT, known->marks.length, bytes_each, GATHERED);
    struct writer *const writers[ROLE_COUNT] = {
        [ROLE_OUTPUT] = &pass.output, [ROLE_COUNTS] = &pass.counts, [ROLE_INDICES] = &pass.indices};
    FOR_EACH_ROLE (role)
        if (writers[role])
            TRY(stage_writer(turn->stage, turn->task, role, pass.first_rank, pass.length, false,
                             writers[role], turn->err));
    TRY(run_pass(turn, &pass));

    struct findings findings = {.emitted = turn->plan->total.count};
    if (pass.start + pass.length < pass.marks.length)
        TRY(read_findings(turn, pass.findings, &findings));
    FOR_EACH_ROLE (role)
        if (writers[role])
            TRY(stage_deliver(turn->stage, turn->task, role, pass.first_rank,
                              findings.emitted - pass.first_rank, turn->err));
    known->first_rank = findings.emitted;
    return plan_progress(turn->plan, pass.length, pass.marks.length);
}

static bool wants_inverse(const struct turn *turn) {
    return element_count(turn) && job_array(turn->task->job, ROLE_INVERSE);
}

static uniqd_status place(const struct turn *turn) {
    if (!wants_inverse(turn)) return plan_next_phase(turn->plan);
    const uint64_t items = distinct_of(turn)->pass.marks.length;
    const struct key_pass pass = next_pass(turn, KEYS_PLACE, items, SCATTERED_BYTES, 0);
    TRY(run_pass(turn, &pass));
    return plan_progress(turn->plan, pass.length, items);
}

static uniqd_status look_up_places(const struct turn *turn) {
    if (!wants_inverse(turn)) return plan_next_phase(turn->plan);
    const uint64_t length = element_count(turn);
    const uint64_t bytes_each = element_cost(turn) + 2 * sizeof(uint64_t);
    struct key_pass pass;
    if (distinct_of(turn)->pass.bins.counts)
        TRY(next_input_pass(turn, KEYS_LOOK_UP, bytes_each, ROLE_BIT(INVERSE), &pass));
    else pass = next_pass(turn, KEYS_LOOK_UP, length, bytes_each, ROLE_BIT(INVERSE));
    TRY(stage_writer(turn->stage, turn->task, ROLE_INVERSE, pass.start, pass.length, false,
                     &pass.inverse, turn->err));
    TRY(run_pass(turn, &pass));
    TRY(stage_deliver(turn->stage, turn->task, ROLE_INVERSE, pass.start, pass.length, turn->err));
    return plan_progress(turn->plan, pass.length, length);
}
