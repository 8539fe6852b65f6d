#include "tests/differential/job_case.h"

#include <stdlib.h>

#include "tests/support/harness.h"

void job_case_add_array(struct job_case *job_case, enum role role, struct test_dtype dtype,
                        uint64_t length) {
    *job_field(&job_case->job, role) =
        dtype_array(dtype, test_alloc(length * dtype_size(dtype)), length);
}

void job_case_free(struct job_case *job_case) {
    FOR_EACH_ROLE (role) free(job_field(&job_case->job, role)->data);
}
