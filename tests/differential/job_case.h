/* A case: a job with its data, and the storage and layout of each of its arrays. */
#pragma once

#include <uniqd.h>

#include "proto/model/job.h"
#include "tests/differential/dtypes.h"
#include "tests/support/cuda_program.h"

/* IN_CPU and IN_GPU are resident; IN_DEVICE is this process's CUDA memory. */
enum storage { IN_HOST, IN_SHARED, IN_CPU, IN_GPU, IN_DEVICE };

/* Copies of one element, on one side of an array. */
struct guard {
    uint64_t length;
    char element[UNIQD_MAX_RECORD_BYTES];
};

struct array_spacing {
    int64_t stride; /* as in uniqd_array */
    unsigned skew;  /* bytes by which it is misaligned */
};

struct array_layout {
    enum storage storage;
    enum memory_kind memory_kind; /* these two are for IN_DEVICE */
    void *stream;
    struct array_spacing spacing;
    struct guard before, after; /* before.length is also how far the array is misaligned */
};

/* An array that is made of others has its memory in parts. Each is a column of a zip, or else is
 * what some of many arrays are cut from. */
struct case_part {
    enum role role;
    uniqd_array array;        /* packed, with data of its own */
    const uniqd_field *field; /* of a column */
    uniqd_record record;      /* of a column whose field is an array */
};

/* Where one of many arrays lies. That of the other side is in the next part. */
struct piece {
    unsigned part;
    uint64_t start;
};

/* A slot is what may have memory: first each role, and then each part. */
enum { MAX_PARTS = 48, MAX_SLOTS = ROLE_COUNT + MAX_PARTS };

struct job_case {
    char name[160];
    /* Each array is packed and owns its data; those of outputs are for the reference to fill. A zip
     * is here as its records. */
    uniqd_job job;
    uniqd_scalar parameter;
    unsigned in_place; /* the set of outputs that are sent as the same view as their source */
    struct array_layout layouts[MAX_SLOTS];
    unsigned in_parts; /* the set of roles that have their memory in parts */
    unsigned part_count;
    struct case_part parts[MAX_PARTS];
    struct piece *pieces;
    unsigned text_padding;  /* see columns.h */
    const char *refusal[2]; /* if set, the job is invalid, and the message has these in it */
};

/* Gives the array zeroed data. */
void job_case_add_array(struct job_case *job_case, enum role role, struct test_dtype dtype,
                        uint64_t length);
/* Frees the data of its arrays. */
void job_case_free(struct job_case *job_case);

static inline const struct case_part *slot_part(const struct job_case *job_case, unsigned slot) {
    return slot < ROLE_COUNT ? NULL : &job_case->parts[slot - ROLE_COUNT];
}

static inline enum role slot_role(const struct job_case *job_case, unsigned slot) {
    return slot < ROLE_COUNT ? (enum role)slot : slot_part(job_case, slot)->role;
}

static inline const uniqd_array *slot_array(const struct job_case *job_case, unsigned slot) {
    return slot < ROLE_COUNT ? job_array(&job_case->job, slot) : &slot_part(job_case, slot)->array;
}

/* The first from that one on that has memory, and not in place of another; else MAX_SLOTS. */
unsigned next_slot(const struct job_case *job_case, unsigned slot);

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_SLOT(name, job_case)                                                              \
    for (unsigned name = next_slot(job_case, 0); (name) < MAX_SLOTS;                               \
         (name) = next_slot(job_case, (name) + 1))
// NOLINTEND(bugprone-macro-parentheses)

/* Adds a part, which takes over the array's data, and gives its slot. */
unsigned job_case_add_part(struct job_case *job_case, enum role role, uniqd_array array);
