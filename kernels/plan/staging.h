/* Brings stretches of a task's arrays within its back end's reach, and results back. */
#pragma once

#include "kernels/backend/pass.h"
#include "kernels/task.h"
#include "proto/util/base.h"

/* The most that is staged of one array at a time: a few hundred microseconds of PCIe. */
#define STAGING_BYTES (8 * MIB)

/* A lane's room in its back end's memory, taken when first needed. */
struct staging {
    char *memory;
    uint64_t used;
    char *windows[ROLE_COUNT]; /* of the outputs that are yet to be copied back */
};

void staging_release(struct staging *staging, struct backend *backend);

/* Forgets all readers and writers. */
void stage_clear(struct staging *staging);

/* How many elements, of each of a set of roles at once, the stage has room for: a multiple of 64.
 * Roles that are absent or in reach take no room, unless they are in `forced`. */
uint64_t stage_capacity(const struct task *task, unsigned roles, unsigned forced);

/* Elements [start, start + length) of an input. With has_previous, also the one before. */
uniqd_status stage_reader(struct staging *staging, const struct task *task, enum role role,
                          uint64_t start, uint64_t length, bool has_previous, struct reader *out,
                          uniqd_error *err);

/* Room for up to `length` elements of an output from `start`: less where the array ends. With
 * `forced` it is staged even if it is in reach. */
uniqd_status stage_writer(struct staging *staging, const struct task *task, enum role role,
                          uint64_t start, uint64_t length, bool forced, struct writer *out,
                          uniqd_error *err);
/* Delivers the first `written` elements, or all that the array has room for. */
uniqd_status stage_deliver(struct staging *staging, const struct task *task, enum role role,
                           uint64_t start, uint64_t written, uniqd_error *err);

/* Points a slice from task_slice() at elements that are in reach. */
uniqd_status stage_slice(struct staging *staging, const struct task *task, uint64_t start,
                         struct slice *slice, uniqd_error *err);
