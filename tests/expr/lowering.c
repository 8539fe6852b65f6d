#include "tests/expr/lowering.h"

#include "proto/model/job.h"
#include "proto/model/rules.h"
#include "tests/differential/reference.h"
#include "tests/support/harness.h"

uniqd_status try_lowering(const uniqd_job *job, struct predicate *out, uniqd_error *err) {
    if (job_validate(job, err)) ck_abort_msg("%s", err->message);
    return lower_job(job, job->other.type ? SOURCE_PAIR : SOURCE_ELEMENT, out, err);
}

struct predicate lowered(const uniqd_job *job) {
    struct predicate predicate;
    uniqd_error err;
    if (try_lowering(job, &predicate, &err))
        ck_abort_msg("%.200s: %s", job->predicate.text ? job->predicate.text : "", err.message);
    return predicate;
}

bool is_in_range(const struct predicate *predicate, uint64_t x) {
    const uint64_t ones = UINT64_MAX >> (64 - 8 * predicate->width);
    const uint64_t key = x > ones >> 1 ? x ^ predicate->range.flip : x;
    return (((key - predicate->range.low) & ones) <= predicate->range.span) != predicate->negate;
}

void compute_flags(const uniqd_job *job, const struct predicate *predicate, enum vector_width width,
                   uint64_t *mask) {
    const uniqd_array *a = &job->input, *b = &job->other;
    if (predicate->program) {
        program_evaluate(width, predicate->program, (char *)a->data + a->offset, array_stride(a),
                         b->data, array_stride(b), a->length, mask);
        return;
    }
    if (predicate->source != SOURCE_ELEMENT) ck_abort_msg("a precompiled binary predicate");
    memset(mask, 0, divide_up(a->length, 64) * sizeof *mask);
    for (uint64_t i = 0; i < a->length; i++)
        mask[i / 64] |= (uint64_t)is_in_range(predicate, element_get(a->data, predicate->width, i))
                        << i % 64;
}
