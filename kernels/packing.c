/* The plan for copying an array that has a stride. */
#include <stdlib.h>

#include "kernels/plan/plan.h"
#include "proto/util/error.h"

static uniqd_status pack(const struct quantum *quantum) {
    const struct task *task = quantum->task;
    struct plan *plan = quantum->plan;
    const uint64_t bytes =
        operand_cost(&task->operands[ROLE_INPUT]) + task->operands[ROLE_OUTPUT].size;
    struct pass pass = {
        .kind = PASS_PACK,
        .start = plan->cursor,
        .length = plan_piece(quantum, task->length, bytes, ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT))};
    TRY(stage_reader(quantum->staging, task, ROLE_INPUT, pass.start, pass.length, false,
                     &pass.copy.from, quantum->err));
    TRY(stage_writer(quantum->staging, task, ROLE_OUTPUT, pass.start, pass.length, false,
                     &pass.copy.to, quantum->err));
    TRY(plan_pass(quantum, &pass, NULL));
    TRY(stage_deliver(quantum->staging, task, ROLE_OUTPUT, pass.start, pass.length, quantum->err));
    plan->total.count += pass.length;
    return plan_progress(plan, pass.length, task->length);
}

struct plan *packing_plan(const struct task *task) {
    static phase *const phases[] = {pack, NULL};
    struct plan *plan = calloc(1, sizeof *plan);
    if (plan) plan->phases = phases;
    return plan;
}
