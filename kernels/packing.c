/* The plan for copying an array that has a stride. */
#include <stdlib.h>

#include "kernels/plan.h"
#include "proto/util/error.h"

static uniqd_status pack(const struct turn *turn) {
    const struct task *task = turn->task;
    struct plan *plan = turn->plan;
    const uint64_t bytes =
        operand_cost(&task->operands[ROLE_INPUT]) + task->operands[ROLE_OUTPUT].size;
    struct pass pass = {
        .kind = PASS_PACK,
        .start = plan->cursor,
        .length = plan_piece(turn, task->length, bytes, ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT))};
    TRY(stage_reader(turn->stage, task, ROLE_INPUT, pass.start, pass.length, false, &pass.copy.from,
                     turn->err));
    TRY(stage_writer(turn->stage, task, ROLE_OUTPUT, pass.start, pass.length, false, &pass.copy.to,
                     turn->err));
    TRY(plan_pass(turn, &pass, NULL));
    TRY(stage_deliver(turn->stage, task, ROLE_OUTPUT, pass.start, pass.length, turn->err));
    plan->total.count += pass.length;
    return plan_progress(plan, pass.length, task->length);
}

struct plan *packing_plan(const struct task *task) {
    static phase *const phases[] = {pack, NULL};
    struct plan *plan = calloc(1, sizeof *plan);
    if (plan) plan->phases = phases;
    return plan;
}
