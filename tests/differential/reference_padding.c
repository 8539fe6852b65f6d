#include "tests/differential/reference_padding.h"

#include <string.h>

#include "tests/differential/reference.h"
#include "tests/support/harness.h"

#define MINUS_ONE UINT64_MAX

static uint64_t padding_of(const uniqd_job *job, const uniqd_device_result *options, enum role role,
                           const struct reference_answer *answer) {
    switch (role) {
    case ROLE_OUTPUT:
        return reference_bits(type_part(job->output.type), scalar_value(options->fill_value));
    case ROLE_CARRIED:
        return reference_bits(type_part(job->carried.type),
                              scalar_value(options->carried_fill_value));
    case ROLE_COUNTS: return job->operation == UNIQD_OP_BINCOUNT ? MINUS_ONE : 0;
    case ROLE_OUTPUT_OFFSETS: return answer->written[role] ? answer->result.index : 0;
    case ROLE_ROW_EQUAL: return 0;
    default: return MINUS_ONE;
    }
}

/* From the end of what has been written, to that of what the job may write. */
static void pad(const uniqd_job *job, const uniqd_device_result *options, enum role role,
                struct reference_answer *answer) {
    const uniqd_array *array = job_array(job, role);
    if (!array) return;
    const size_t size = element_size(array);
    const uint64_t end =
        role_extent(role) == EXTENT_KEPT ? array->length : job_min_capacity(job, role);
    const uint64_t bits = array->record ? 0 : padding_of(job, options, role, answer);
    for (uint64_t *index = &answer->written[role]; *index < end; ++*index) {
        char *element = memset((char *)array->data + *index * size, 0, size);
        memcpy(element, &bits, array->record ? 0 : element_alignment(array));
    }
}

static uint64_t least_capacity(const uniqd_job *job) {
    uint64_t least = UINT64_MAX;
    FOR_EACH_ROLE_IN (role, job_roles(job) & job_kept_roles(job))
        least = MIN(least, job_array(job, role)->length);
    return least;
}

/* A row's inverse counts from its start, and each of its kept values has an entry. */
static void cut_inverse(const uniqd_job *job) {
    const size_t size = element_size(&job->inverse);
    const uint64_t capacity = least_capacity(job), none = MINUS_ONE >> (64 - 8 * size);
    uint64_t kept = 0;
    const uint64_t rows = job_row_count(job);
    for (uint64_t row = 0; row < (job->whole_rows ? 1 : rows); row++) {
        const uint64_t before = kept;
        const uint64_t end = job->whole_rows ? rows : reference_row_edge(job, row + 1);
        for (uint64_t i = reference_row_edge(job, row); i < end; i++) {
            const uint64_t place = element_get(job->inverse.data, size, i);
            if (place == none) continue;
            kept = MAX(kept, before + place + 1);
            if (before + place >= capacity) element_set(job->inverse.data, size, i, none);
        }
    }
}

void reference_pad(const uniqd_job *job, const uniqd_device_result *options,
                   struct reference_answer *answer) {
    const bool has_bad_offsets = answer->status == UNIQD_E_INVALID;
    answer->status = UNIQD_OK;
    if (has_bad_offsets) {
        answer->result.count = answer->result.index = MINUS_ONE;
        FOR_EACH_ROLE_IN (role, WRITTEN_ROLES) pad(job, options, role, answer);
    } else if (!options->skips_padding && job->operation != UNIQD_OP_COPY &&
               job->operation != UNIQD_OP_BINCOUNT) {
        FOR_EACH_ROLE_IN (role, COMPACTED_ROLES) pad(job, options, role, answer);
        if (job->whole_rows) pad(job, options, ROLE_OUTPUT_OFFSETS, answer);
        if (job->inverse.type) cut_inverse(job);
    }
}
