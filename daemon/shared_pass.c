#include "daemon/shared_pass.h"

#include "daemon/fair_queue.h"

enum { MAX_LOOKED_AT = 256 }; /* of the waiting jobs, for each step */

static bool is_plain_count(const struct task *task) {
    return task->job->operation == UNIQD_OP_COUNT && !task->plan && !task->staged &&
           !task->test.program && !job_has_rows(task->job);
}

static bool reads_the_same(const struct task *task, const struct slice *slice) {
    if (!is_plain_count(task) || operand_at(&task->operands[ROLE_INPUT], task->next) != slice->a)
        return false;
    return task->test.width == slice->test.width &&
           task->test.range.flip == slice->test.range.flip &&
           task_slice(task, task->next, SINK_COUNT).length == slice->length;
}

static void find_riders(struct lane *lane) {
    unsigned looked_at = 0;
    const struct share *share;
    struct job *job;
    TAILQ_FOREACH (share, &lane->job->device->waiting, link)
        TAILQ_FOREACH (job, &share->queues[CLASS_BULK], in_queue) {
            if (lane->rider_count == COUNT_OF(lane->riders) || looked_at++ == MAX_LOOKED_AT) return;
            if (reads_the_same(&job->task, &lane->step.slice))
                lane->riders[lane->rider_count++].job = job;
        }
}

void shared_pass_gather(struct lane *lane) {
    if (!is_plain_count(lane->step.task)) return;
    find_riders(lane);
    if (!lane->rider_count) return;

    struct slice *slice = &lane->step.slice;
    lane->company = (struct company){.size = 1 + lane->rider_count, .ranges = {slice->test.range}};
    for (unsigned i = 0; i < lane->rider_count; i++) {
        struct rider *rider = &lane->riders[i];
        fair_queue_remove(rider->job);
        task_take_step(&rider->job->task, &rider->step);
        lane->company.ranges[1 + i] = rider->step.slice.test.range;
    }
    slice->sink = SINK_COUNTS;
    slice->test.negate = false;
    slice->company = &lane->company;
}

static void take_count(struct step *step, uint64_t in_range) {
    const uint64_t count = step->task->test.negate ? step->slice.length - in_range : in_range;
    step->summary = (struct summary){.count = count, .first = NO_HIT};
}

void shared_pass_divide(struct lane *lane) {
    if (!lane->rider_count) return;
    take_count(&lane->step, lane->company.counts[0]);
    for (unsigned i = 0; i < lane->rider_count; i++)
        take_count(&lane->riders[i].step, lane->company.counts[1 + i]);
}
