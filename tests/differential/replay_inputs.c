#include "tests/differential/replay_inputs.h"

#include <stdlib.h>

#include "tests/differential/aux_outputs.h"
#include "tests/differential/guarded_array.h"
#include "tests/differential/reference.h"

/* A rotation moves the hits, and then a span of copies of its first element changes their number.
 */
struct input_change {
    uint64_t rotation, span_start, span_end;
};

static void change_array(const uniqd_array *array, struct input_change change) {
    const size_t size = element_size(array), bytes = array_bytes(array);
    const size_t head = change.rotation * size;
    char *data = array->data, *before = memcpy(test_alloc(bytes), data, bytes);
    memcpy(data, before + head, bytes - head);
    memcpy(data + bytes - head, before, head);
    free(before);
    for (uint64_t i = change.span_start + 1; i < change.span_end; i++)
        element_copy(data + i * size, data + change.span_start * size, size);
}

static void change_offsets(struct job_case *job_case, struct rng *rng) {
    const uniqd_array *offsets = &job_case->job.offsets;
    const uint64_t length = job_case->job.input.length, rows = offsets->length - 1;
    uint64_t edge = 0;
    for (uint64_t row = 0; row <= rows; row++) {
        element_set(offsets->data, element_size(offsets), row, row < rows ? edge : length);
        edge += rng_below(rng, 2 * divide_up(length, MAX(rows, 1)) + 1);
        edge = MIN(edge, length);
    }
    job_case->refusal[0] = NULL;
    if (rng_one_in(rng, 4)) corrupt_offsets(job_case, rng);
}

static struct input_change any_change(struct rng *rng, uint64_t length) {
    const uint64_t start = rng_below(rng, length);
    return (struct input_change){rng_below(rng, length), start,
                                 rng_between(rng, start, start + (length - start) / 2)};
}

static void change_slot(const struct job_case *job_case, unsigned slot,
                        struct input_change change) {
    change_array(slot_array(job_case, slot), change);
    settle_overlaps(slot_array(job_case, slot), job_case->layouts[slot].spacing);
}

/* A part of other changes as the one of input before it does. */
static void change_parts(const struct job_case *job_case, struct rng *rng) {
    struct input_change change = {0};
    for (unsigned i = 0; i < job_case->part_count; i++) {
        const struct case_part *part = &job_case->parts[i];
        if (part->role == ROLE_INPUT) change = any_change(rng, part->array.length);
        change_slot(job_case, ROLE_COUNT + i, change);
    }
}

void change_inputs(struct job_case *job_case, struct rng *rng) {
    if (job_is_each(&job_case->job)) {
        change_parts(job_case, rng);
        return;
    }
    const struct input_change change = any_change(rng, job_case->job.input.length);
    const unsigned inputs = job_roles(&job_case->job) & ~WRITTEN_ROLES & ~ROLE_BIT(OFFSETS);
    const uint64_t set_length = job_case->job.set.length;
    const struct input_change set_change = {rng_below(rng, set_length), 0, set_length / 3};
    FOR_EACH_ROLE_IN (role, inputs)
        change_slot(job_case, role, role == ROLE_SET ? set_change : change);
    if (job_case->job.offsets.type) change_offsets(job_case, rng);
}
