#include "proto/model/job.h"

#include "proto/util/base.h"
#include "proto/util/error.h"

#define AS_ROLE_FACTS(tag, field, extent) {#field, EXTENT_##extent},
static const struct {
    const char *name;
    enum extent extent;
} roles[] = {JOB_ROLES(AS_ROLE_FACTS)};

enum {
    COUNTED_ROWS = ROLE_BIT(OFFSETS) | ROLE_BIT(ROW_COUNTS),
    SEARCHED_ROWS = ROLE_BIT(OFFSETS) | ROLE_BIT(ROW_INDICES),
    COMPACTED = COUNTED_ROWS | ROLE_BIT(INDICES) | ROLE_BIT(OUTPUT_OFFSETS),
    GROUPED = COMPACTED | ROLE_BIT(OUTPUT) | ROLE_BIT(COUNTS) | ROLE_BIT(INVERSE),
};

const struct operation_facts all_operation_facts[] = {
    [UNIQD_OP_COUNT] = {SOURCE_ELEMENT, SINK_COUNT, .takes = COUNTED_ROWS | ROLE_BIT(SET)},
    [UNIQD_OP_FIND] = {SOURCE_ELEMENT, SINK_FIRST, .takes = SEARCHED_ROWS | ROLE_BIT(SET)},
    [UNIQD_OP_SELECT] = {SOURCE_ELEMENT, SINK_COMPACT,
                         COMPACTED | ROLE_BIT(OUTPUT) | CARRY_ROLES | ROLE_BIT(SET),
                         .selects = true},
    [UNIQD_OP_EQUAL] = {SOURCE_PAIR, SINK_FIRST, ROLE_BIT(OFFSETS) | ROLE_BIT(ROW_EQUAL),
                        .needs = ROLE_BIT(OTHER), .omits_index = true},
    [UNIQD_OP_MISMATCH] = {SOURCE_PAIR, SINK_FIRST, SEARCHED_ROWS | ROLE_BIT(ROW_EQUAL),
                           .needs = ROLE_BIT(OTHER)},
    [UNIQD_OP_DIFF] = {SOURCE_PAIR, SINK_ERRORS, COMPACTED | PER_ROW_ROLES,
                       .needs = ROLE_BIT(OTHER)},
    [UNIQD_OP_UNIQUE] = {SOURCE_NEIGHBOURS, SINK_COMPACT, GROUPED | CARRY_ROLES, .selects = true,
                         .has_runs = true},
    [UNIQD_OP_UNIQUE_COUNT] = {SOURCE_NEIGHBOURS, SINK_COUNT, COUNTED_ROWS, .has_runs = true},
    [UNIQD_OP_ADJACENT_FIND] = {SOURCE_NEIGHBOURS, SINK_FIRST, SEARCHED_ROWS, .seeks_same = true},
    [UNIQD_OP_DISTINCT] = {SOURCE_ELEMENT, SINK_COMPACT, GROUPED, .lacks_predicate = true,
                           .may_sort = true},
    [UNIQD_OP_ISIN] = {SOURCE_ELEMENT, SINK_COUNT, .needs = ROLE_BIT(SET) | ROLE_BIT(MASK),
                       .lacks_predicate = true},
    [UNIQD_OP_ADD] = {SOURCE_ELEMENT, SINK_COUNT, ROLE_BIT(MASK), .needs = ROLE_BIT(SET),
                      .lacks_predicate = true},
    [UNIQD_OP_BINCOUNT] = {SOURCE_ELEMENT, SINK_COMPACT, ROLE_BIT(OFFSETS),
                           .needs = ROLE_BIT(COUNTS), .lacks_predicate = true},
    /* It counts the elements copied, so its steps may run in any order. */
    [UNIQD_OP_COPY] = {SOURCE_ELEMENT, SINK_COUNT, .needs = ROLE_BIT(OUTPUT),
                       .lacks_predicate = true},
};

const char *role_name(enum role role) { return roles[role].name; }

enum extent role_extent(enum role role) { return roles[role].extent; }

enum extent job_extent(const uniqd_job *job, enum role role) {
    if (!job->whole_rows) return roles[role].extent;
    switch (role) {
    case ROLE_OUTPUT: return EXTENT_KEPT_ELEMENTS;
    case ROLE_OUTPUT_OFFSETS: return EXTENT_KEPT_EDGES;
    case ROLE_INVERSE: return EXTENT_ROWS;
    default: return roles[role].extent;
    }
}

unsigned job_roles(const uniqd_job *job) {
    unsigned present = 0;
    /* A small job asks this five times. Unrolled, a role takes a comparison and an addition. */
#pragma GCC unroll 16
    for (enum role role = ROLE_COUNT; role--;) present = 2 * present + !!job_array(job, role);
    return present;
}

uint64_t job_row_count(const uniqd_job *job) {
    if (job->row_length) return job->input.length / job->row_length;
    return job_array(job, ROLE_OFFSETS) ? job->offsets.length - 1 : 1;
}

uint64_t job_min_capacity(const uniqd_job *job, enum role role) {
    switch (job_extent(job, role)) {
    case EXTENT_KEPT_ELEMENTS:
    case EXTENT_ELEMENTS: return job->input.length;
    case EXTENT_ROWS: return job_row_count(job);
    case EXTENT_KEPT_EDGES:
    case EXTENT_ROW_EDGES: return job_row_count(job) + 1;
    default: return job->operation == UNIQD_OP_COPY && role == ROLE_OUTPUT ? job->input.length : 0;
    }
}

uint64_t job_written(const uniqd_job *job, const uniqd_result *result, enum role role) {
    const uniqd_array *array = job_array(job, role);
    if (!array) return 0;
    switch (job_extent(job, role)) {
    case EXTENT_KEPT: return MIN(result->count, array->length);
    case EXTENT_KEPT_ELEMENTS: return MIN(result->index, array->length);
    case EXTENT_KEPT_EDGES: return MIN(result->count + 1, array->length);
    default: return job_min_capacity(job, role);
    }
}

uniqd_status job_check_stop(const uniqd_job *job, uniqd_error *err) {
    if (!job->should_stop || !job->should_stop(job->stop_context)) return UNIQD_OK;
    return error_set(err, UNIQD_E_CANCELLED, "the caller stopped the job");
}
