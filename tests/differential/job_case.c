#include "tests/differential/job_case.h"

#include <stdlib.h>

#include "tests/support/harness.h"

void job_case_add_array(struct job_case *job_case, enum role role, struct test_dtype dtype,
                        uint64_t length) {
    *job_field(&job_case->job, role) =
        dtype_array(dtype, test_alloc(length * dtype_size(dtype)), length);
}

void job_case_free(struct job_case *job_case) {
    FOR_EACH_ROLE (role) {
        free(job_field(&job_case->job, role)->data);
        free((void *)job_field(&job_case->job, role)->children);
    }
    for (unsigned i = 0; i < job_case->part_count; i++) free(job_case->parts[i].array.data);
    free(job_case->pieces);
}

unsigned next_slot(const struct job_case *job_case, unsigned slot) {
    for (; slot < ROLE_COUNT + job_case->part_count; slot++) {
        const unsigned lacking = job_case->in_place | (slot < ROLE_COUNT ? job_case->in_parts : 0);
        if (slot_array(job_case, slot) && !(lacking >> slot_role(job_case, slot) & 1)) return slot;
    }
    return MAX_SLOTS;
}

unsigned job_case_add_part(struct job_case *job_case, enum role role, uniqd_array array) {
    ck_assert_uint_lt(job_case->part_count, MAX_PARTS);
    job_case->in_parts |= 1U << role;
    job_case->parts[job_case->part_count] = (struct case_part){role, .array = array};
    return ROLE_COUNT + job_case->part_count++;
}
