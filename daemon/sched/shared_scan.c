#include "daemon/sched/shared_scan.h"

enum {
    MAX_CANDIDATES = 256, /* of the waiting jobs, for each step */
    /* A shared scan reads its whole slice, where a search alone may end at once. */
    MIN_SEARCHES = 4,
};

static uint64_t highest_key(const struct predicate *predicate) {
    return UINT64_MAX >> (64 - 8 * predicate->width);
}

/* A search that nothing can pass, which no range expresses. */
static bool can_never_match(const struct task *task) {
    return task->sink == SINK_FIRST && task->predicate.negate &&
           task->predicate.range.span >= highest_key(&task->predicate);
}

static bool may_share(const struct task *task) {
    if (task->job->operation == UNIQD_OP_COPY || task->plan || task->staged ||
        task->predicate.program)
        return false;
    return (task->sink == SINK_COUNT || task->sink == SINK_FIRST) && !job_has_rows(task->job) &&
           !can_never_match(task);
}

/* Predicates on one element may differ in their range; the others must be identical. */
static bool is_compatible(const struct slice *slice, const struct slice *leader) {
    const struct predicate *predicate = &slice->predicate, *led = &leader->predicate;
    if (slice->b != leader->b || slice->length != leader->length ||
        predicate->source != led->source || predicate->width != led->width)
        return false;
    if (predicate->source == SOURCE_ELEMENT) return predicate->range.flip == led->range.flip;
    return slice->sink == leader->sink && slice->has_previous == leader->has_previous &&
           predicate->negate == led->negate && predicate->difference.kind == led->difference.kind &&
           predicate->difference.nan_above == led->difference.nan_above &&
           predicate->difference.nans_equal == led->difference.nans_equal;
}

static bool can_join(const struct task *task, const struct slice *leader) {
    if (!may_share(task) || operand_at(&task->operands[ROLE_INPUT], task->next) != leader->a)
        return false;
    const struct slice slice = task_slice(task, task->next, task->sink);
    return is_compatible(&slice, leader);
}

static void find_members(const struct fair_queue *queue, struct executor *executor) {
    unsigned candidates = 0;
    const struct share *share;
    struct job *job;
    TAILQ_FOREACH (share, &queue->waiting, link)
        TAILQ_FOREACH (job, &share->queues[CLASS_BULK], in_queue) {
            if (executor->member_count == COUNT_OF(executor->members) ||
                candidates++ == MAX_CANDIDATES)
                return;
            if (can_join(&job->task, &executor->step.slice))
                executor->members[executor->member_count++].job = job;
        }
}

static bool has_too_few_searches(const struct executor *executor) {
    if (executor->step.slice.predicate.source != SOURCE_ELEMENT ||
        executor->step.slice.sink != SINK_FIRST)
        return false;
    return 1 + executor->member_count < MIN_SEARCHES;
}

/* Keys wrap around, so what lies outside a range is a range too. A count is negated afterwards. */
static void add_to_batch(struct query_batch *batch, const struct slice *slice) {
    struct range range = slice->predicate.range;
    const uint64_t highest = highest_key(&slice->predicate);
    if (slice->sink == SINK_FIRST && slice->predicate.negate)
        range = (struct range){range.flip, (range.low + range.span + 1) & highest,
                               highest - range.span - 1};
    batch->searching |= (unsigned)(slice->sink == SINK_FIRST) << batch->size;
    batch->ranges[batch->size++] = range;
}

void shared_scan_form(struct fair_queue *queue, struct executor *executor) {
    if (!may_share(executor->step.task)) return;
    find_members(queue, executor);
    if (has_too_few_searches(executor)) executor->member_count = 0;
    for (struct batch_member *member = executor->members;
         member < executor->members + executor->member_count; member++) {
        fair_queue_remove(queue, member->job);
        task_take_step(&member->job->task, &member->step);
    }
    struct slice *slice = &executor->step.slice;
    if (!executor->member_count || slice->predicate.source != SOURCE_ELEMENT) return;

    executor->batch = (struct query_batch){0};
    add_to_batch(&executor->batch, slice);
    for (unsigned i = 0; i < executor->member_count; i++)
        add_to_batch(&executor->batch, &executor->members[i].step.slice);
    slice->sink = SINK_BATCH;
    slice->predicate.negate = false;
    slice->batch = &executor->batch;
}

static void take_answer(struct step *step, uint64_t answer) {
    step->summary = (struct summary){.first = NO_HIT};
    if (step->task->sink == SINK_COUNT)
        step->summary.count = step->task->predicate.negate ? step->slice.length - answer : answer;
    else if (answer) step->summary.first = (uint32_t)~answer;
}

void shared_scan_split(struct executor *executor) {
    const bool is_batched = executor->step.slice.sink == SINK_BATCH;
    for (unsigned i = 0; i < executor->member_count; i++)
        if (is_batched) take_answer(&executor->members[i].step, executor->batch.answers[1 + i]);
        else executor->members[i].step.summary = executor->step.summary;
    if (executor->member_count && is_batched)
        take_answer(&executor->step, executor->batch.answers[0]);
}
