/* The roles of a job's arrays, the table of operations, and what follows from them. */
#pragma once

#include "proto/model/array.h"

/* What decides how many elements of an array a job reads or writes. */
enum extent {
    EXTENT_READ,     /* it is an input */
    EXTENT_KEPT,     /* the result's count, or as many as fit */
    EXTENT_ELEMENTS, /* input's length */
    EXTENT_ROWS,
    EXTENT_ROW_EDGES, /* one more */
    /* Only with whole_rows; see job_extent(). */
    EXTENT_KEPT_ELEMENTS, /* the result's index, in room for input's length */
    EXTENT_KEPT_EDGES,    /* one more than the result's count, in room for every row */
};

/* tag, the field in uniqd_job and in the protocol's Job, its extent; in the protocol's order */
#define JOB_ROLES(X)                                                                               \
    X(INPUT, input, READ)                                                                          \
    X(OTHER, other, READ)                                                                          \
    X(OUTPUT, output, KEPT)                                                                        \
    X(CARRY, carry, READ)                                                                          \
    X(CARRIED, carried, KEPT)                                                                      \
    X(COUNTS, counts, KEPT)                                                                        \
    X(INDICES, indices, KEPT)                                                                      \
    X(INVERSE, inverse, ELEMENTS)                                                                  \
    X(OFFSETS, offsets, READ)                                                                      \
    X(OUTPUT_OFFSETS, output_offsets, ROW_EDGES)                                                   \
    X(ROW_COUNTS, row_counts, ROWS)                                                                \
    X(ROW_INDICES, row_indices, ROWS)                                                              \
    X(ROW_EQUAL, row_equal, ROWS)                                                                  \
    X(SET, set, READ)                                                                              \
    X(MASK, mask, ELEMENTS)                                                                        \
    X(RESULTS, results, ELEMENTS)

#define AS_ROLE(tag, field, extent) ROLE_##tag,
enum role { JOB_ROLES(AS_ROLE) ROLE_COUNT };

#define FOR_EACH_ROLE(name) for (enum role name = 0; (name) < ROLE_COUNT; (name)++)

/* A set of roles is these, or-ed. */
#define ROLE_BIT(tag) (1U << ROLE_##tag)

#define FOR_EACH_ROLE_IN(name, set)                                                                \
    for (unsigned name##s_left = (set), name;                                                      \
         name##s_left && ((name) = (unsigned)__builtin_ctz(name##s_left), true);                   \
         name##s_left &= name##s_left - 1)

#define PER_ROW_ROLES                                                                              \
    (ROLE_BIT(OUTPUT_OFFSETS) | ROLE_BIT(ROW_COUNTS) | ROLE_BIT(ROW_INDICES) | ROLE_BIT(ROW_EQUAL))

#define CARRY_ROLES (ROLE_BIT(CARRY) | ROLE_BIT(CARRIED))

#define AS_WRITTEN_BIT(tag, field, extent) | (EXTENT_##extent == EXTENT_READ ? 0 : ROLE_BIT(tag))
#define AS_KEPT_BIT(tag, field, extent) | (EXTENT_##extent == EXTENT_KEPT ? ROLE_BIT(tag) : 0)
enum { WRITTEN_ROLES = 0 JOB_ROLES(AS_WRITTEN_BIT), COMPACTED_ROLES = 0 JOB_ROLES(AS_KEPT_BIT) };

static inline bool role_is_written(enum role role) { return WRITTEN_ROLES >> role & 1; }

/* The usual extent of a role, and the one that it has in a job. */
enum extent role_extent(enum role role);
enum extent job_extent(const uniqd_job *job, enum role role);
const char *role_name(enum role role);

/* A hash table's slot has 32 bits for an index. */
#define MAX_HASHED_KEYS (UINT64_C(1) << 31)
/* Of all rows together. */
#define MAX_BINCOUNT_BINS (UINT64_C(1) << 26)

/* What an operation takes and does. The table is in job.c. */
struct operation_facts {
    enum source source;
    enum sink sink;
    unsigned takes, needs; /* the optional and the required roles, besides input */
    bool lacks_predicate;
    bool selects;  /* a stream compaction of its input: it needs an output, which may be in place */
    bool has_runs; /* so it takes min_length */
    bool seeks_same;  /* a hit is two neighbours that are the same, at the index of the first */
    bool omits_index; /* so that different lengths are an answer by themselves */
    bool may_sort;
};

extern const struct operation_facts all_operation_facts[];

/* For a job whose operation is known. */
static inline const struct operation_facts *operation_of(const uniqd_job *job) {
    return &all_operation_facts[job->operation];
}

/* The field for that role, used or not. */
static inline uniqd_array *job_field(uniqd_job *job, enum role role) {
#define AS_OFFSET(tag, field, extent) offsetof(uniqd_job, field),
    static const uint16_t offsets[] = {JOB_ROLES(AS_OFFSET)};
    return (uniqd_array *)((char *)job + offsets[role]);
}

/* The array in that role, or NULL if the job has none. */
static inline const uniqd_array *job_array(const uniqd_job *job, enum role role) {
    const uniqd_array *array = job_field((uniqd_job *)job, role);
    return array->type == UNIQD_NO_TYPE ? NULL : array;
}

/* The set of roles that the job has an array in. */
unsigned job_roles(const uniqd_job *job);

static inline bool job_has_rows(const uniqd_job *job) {
    return job->row_length || job_array(job, ROLE_OFFSETS);
}

/* Whether it is over many arrays, from uniqd_each(). */
static inline bool job_is_each(const uniqd_job *job) { return job->input.type == UNIQD_EACH; }

/* The roles that get an element for each one of the result's count. */
static inline unsigned job_kept_roles(const uniqd_job *job) {
    return COMPACTED_ROLES & ~(job->whole_rows ? ROLE_BIT(OUTPUT) : 0);
}

/* 1 for a job without rows. */
uint64_t job_row_count(const uniqd_job *job);

/* The capacity that a written array needs; 0 if any number will do. */
uint64_t job_min_capacity(const uniqd_job *job, enum role role);

/* How many elements of a written array hold results, once the job has ended with this result. */
uint64_t job_written(const uniqd_job *job, const uniqd_result *result, enum role role);

static inline bool status_has_result(uniqd_status status) {
    return status == UNIQD_OK || status == UNIQD_E_OUTPUT_FULL;
}

/* UNIQD_E_CANCELLED if the job's should_stop() says so. */
uniqd_status job_check_stop(const uniqd_job *job, uniqd_error *err);
