/* The state of the coding plan, which its phases share. */
#pragma once

#include "kernels/plan/hashing.h"
#include "proto/model/columns.h"
#include "proto/util/error.h"

/* A column of one of the job's zips or, with ROLE_COUNT, the literals of its expression. */
struct text_column {
    enum role role;
    struct logical_column fields;
    struct operand bytes, offsets;
    uint64_t byte_count;
    uint64_t count;       /* of the texts that the job visits */
    uint64_t first, last; /* their outer offsets, once those are read */
    uint32_t *codes;      /* on the back end; NULL if they are all 0 */
};

/* Neighbouring columns as one, end to end, where the back end can read them. */
struct text_group {
    struct text_column *columns;
    uint32_t column_count;
    bool heeds_missing; /* of its only column */

    uint64_t count;
    struct texts texts;
    /* In scratch, unless they can be read where they lie. */
    char *bytes_copy;
    uint64_t *offsets_copy;
    uint8_t *missing_copy;
};

struct coding {
    struct plan plan;
    struct subtask subtask;

    /* The literals, then the input's columns, then those of `other` or the set. */
    struct text_column *columns;
    uint32_t input_end, column_count;
    uint32_t next; /* the first that has no codes yet */
    uint32_t *codes, *zero_code;

    struct text_group groups[2];
    struct text_loading {
        struct text_group *group;
        phase *const *then;
        uint32_t column;     /* the one that is being copied */
        uint64_t rows, size; /* of those before it */
    } loading;
    struct hash_pass probing;

    /* For a distinct that needs no codes. */
    struct key_column *key_columns;

    /* For the job on the codes. */
    uniqd_array *children;
    struct backend **child_gpus;
};

static inline struct coding *coding_of(const struct step_context *ctx) {
    return CONTAINER_OF(ctx->plan, struct coding, plan);
}

/* What an operand in the plan's scratch has for its GPU. */
static inline struct backend *scratch_gpu(const struct step_context *ctx) {
    return ctx->task->backend->is_gpu ? ctx->task->backend : NULL;
}

/* At least 1. */
static inline uint64_t mean_text_length(const struct text_group *group) {
    return MAX(group->texts.size / MAX(group->count, 1), 1);
}
