/* The end of every route: from marked items to the job's outputs. */
#include "kernels/distinct/state.h"

enum {
    GATHERED = ROLE_BIT(OUTPUT) | ROLE_BIT(COUNTS) | ROLE_BIT(INDICES),
    SCATTERED_BYTES = 32, /* what an access at a random place costs */
};

static phase mark_used_bins, rank, answer_rows, emit, pos, look_up_places;

static phase *const marking_bins[] = {mark_used_bins, start_answer, NULL};
static phase *const answering[] = {hold_input, rank, answer_rows, emit, pos, look_up_places, NULL};

uniqd_status mark_bins(const struct quantum *quantum) {
    struct key_pass *pass = &distinct_of(quantum)->pass;
    TRY(marks_allocate(quantum, pass->bins.count, &pass->flags));
    if (job_array(quantum->task->job, ROLE_INVERSE))
        TRY(plan_scratch(quantum, pass->bins.count * sizeof *pass->positions, false,
                         &pass->positions));
    /* From here on, the plan's rows are those of the marks. */
    quantum->plan->rows =
        (struct rows){.count = pass->rows.count, .length = pass->bins.count / pass->rows.count};
    return plan_switch(quantum->plan, marking_bins);
}

static uniqd_status mark_used_bins(const struct quantum *quantum) {
    const uint64_t count = distinct_of(quantum)->pass.bins.count;
    const struct key_pass pass = next_pass(quantum, KEYS_FLAG, count, sizeof(uint64_t), 0);
    TRY(run_pass(quantum, &pass));
    return plan_progress(quantum->plan, pass.length, count);
}

uniqd_status start_answer(const struct quantum *quantum) {
    struct key_pass *pass = &distinct_of(quantum)->pass;
    pass->item_rows = quantum->plan->rows;
    return plan_switch(quantum->plan, pass->gathers ? answering : answering + 1);
}

static uniqd_status rank(const struct quantum *quantum) {
    return marks_rank(quantum, distinct_of(quantum)->pass.flags, &quantum->plan->total.count);
}

static uniqd_status answer_rows(const struct quantum *quantum) {
    quantum->plan->has_written = true;
    return marks_answer_rows(quantum, distinct_of(quantum)->pass.flags);
}

static bool has_more_to_emit(const struct quantum *quantum) {
    const uniqd_job *job = quantum->task->job;
    uint64_t capacity = 0;
    FOR_EACH_ROLE (role)
        if ((job_roles(job) & GATHERED) >> role & 1)
            capacity = MAX(capacity, job_array(job, role)->length);
    return distinct_of(quantum)->pass.first_rank < MIN(capacity, quantum->plan->total.count);
}

static uniqd_status emit(const struct quantum *quantum) {
    if (!has_more_to_emit(quantum)) return plan_next_phase(quantum->plan);
    struct key_pass *known = &distinct_of(quantum)->pass;
    const uint64_t bytes_each = element_cost(quantum) + 2 * sizeof(uint64_t);
    struct key_pass pass = next_pass(quantum, KEYS_EMIT, known->flags.length, bytes_each, GATHERED);
    struct writer *const writers[ROLE_COUNT] = {
        [ROLE_OUTPUT] = &pass.output, [ROLE_COUNTS] = &pass.counts, [ROLE_INDICES] = &pass.indices};
    FOR_EACH_ROLE (role)
        if (writers[role])
            TRY(stage_writer(quantum->staging, quantum->task, role, pass.first_rank, pass.length,
                             false, writers[role], quantum->err));
    TRY(run_pass(quantum, &pass));

    struct key_stats stats = {.emitted = quantum->plan->total.count};
    if (pass.start + pass.length < pass.flags.length)
        TRY(read_findings(quantum, pass.stats, &stats));
    FOR_EACH_ROLE (role)
        if (writers[role])
            TRY(stage_deliver(quantum->staging, quantum->task, role, pass.first_rank,
                              stats.emitted - pass.first_rank, quantum->err));
    known->first_rank = stats.emitted;
    return plan_progress(quantum->plan, pass.length, pass.flags.length);
}

static bool wants_inverse(const struct quantum *quantum) {
    return element_count(quantum) && job_array(quantum->task->job, ROLE_INVERSE);
}

static uniqd_status pos(const struct quantum *quantum) {
    if (!wants_inverse(quantum)) return plan_next_phase(quantum->plan);
    const uint64_t items = distinct_of(quantum)->pass.flags.length;
    const struct key_pass pass = next_pass(quantum, KEYS_POSITION, items, SCATTERED_BYTES, 0);
    TRY(run_pass(quantum, &pass));
    return plan_progress(quantum->plan, pass.length, items);
}

static uniqd_status look_up_places(const struct quantum *quantum) {
    if (!wants_inverse(quantum)) return plan_next_phase(quantum->plan);
    const uint64_t length = element_count(quantum);
    const uint64_t bytes_each = element_cost(quantum) + 2 * sizeof(uint64_t);
    struct key_pass pass;
    if (distinct_of(quantum)->pass.bins.counts)
        TRY(next_input_pass(quantum, KEYS_LOOK_UP, bytes_each, ROLE_BIT(INVERSE), &pass));
    else pass = next_pass(quantum, KEYS_LOOK_UP, length, bytes_each, ROLE_BIT(INVERSE));
    TRY(stage_writer(quantum->staging, quantum->task, ROLE_INVERSE, pass.start, pass.length, false,
                     &pass.inverse, quantum->err));
    TRY(run_pass(quantum, &pass));
    TRY(stage_deliver(quantum->staging, quantum->task, ROLE_INVERSE, pass.start, pass.length,
                      quantum->err));
    return plan_progress(quantum->plan, pass.length, length);
}
