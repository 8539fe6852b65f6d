/* Runs one step, staging the arrays that its back end cannot reach. */
#pragma once

#include "kernels/task.h"
#include "proto/base.h"

/* The most that a staged step reads: a few hundred microseconds of PCIe. */
#define STAGE_BYTES (8 * MIB)

/* A lane's room in its back end's memory, taken when first needed. */
struct stage {
    char *memory;
};

void stage_release(struct stage *stage, struct backend *backend);

static inline bool operand_is_on(const struct operand *operand, const struct backend *backend) {
    return operand->gpu ? operand->gpu == backend : !backend->is_gpu;
}

/* Whether the back end's launch() can take the step's slice as it is. */
bool step_can_launch(const struct step *step);

/* Blocks, and fills the step's summary. The stage is used only if the task is staged. */
uniqd_status step_run(struct step *step, unsigned lane, struct stage *stage, uniqd_error *err);
