/* The parts a job's arrays play, and the rules that a job must meet before anything runs. */
#pragma once

#include <uniqd/types.h>

/* No machine holds more, and sums of such sizes stay far from overflow. */
#define MAX_ARRAY_BYTES (UINT64_C(1) << 48)

/* tag, the field in uniqd_job and in the protocol's Job, whether the job writes it */
#define JOB_ROLES(X) X(INPUT, input, false) X(OTHER, other, false) X(OUTPUT, output, true)

#define AS_ROLE(tag, field, written) ROLE_##tag,
enum role { JOB_ROLES(AS_ROLE) ROLE_COUNT };

#define FOR_EACH_ROLE(name) for (enum role name = 0; (name) < ROLE_COUNT; (name)++)

const char *role_name(enum role role);
bool role_is_written(enum role role);

/* The array in that role, or NULL if the job has none. */
const uniqd_array *job_array(const uniqd_job *job, enum role role);
/* The field for that role, used or not. */
uniqd_array *job_slot(uniqd_job *job, enum role role);

uint64_t array_bytes(const uniqd_array *array);

/* Checks the type, the size and the alignment; what names the array in the message. */
uniqd_status array_validate(const uniqd_array *array, const char *what, uniqd_error *err);

/* Checks all that can be known without looking at memory or handles. */
uniqd_status job_validate(const uniqd_job *job, uniqd_error *err);

/* Refuses an output that overlaps another array, unless the job is in place. Both this and
 * job_is_in_place() go by handle, data and offset, so each array must have a handle or data. */
uniqd_status job_check_overlap(const uniqd_job *job, uniqd_error *err);
bool job_is_in_place(const uniqd_job *job);

/* How many elements of a written array hold results, once the job has ended with this result. */
uint64_t job_written(const uniqd_job *job, const uniqd_result *result, enum role role);

static inline bool status_has_result(uniqd_status status) {
    return status == UNIQD_OK || status == UNIQD_E_OUTPUT_FULL;
}
