/* Runs the steps of a task. */
#pragma once

#include "kernels/plan/staging.h"

/* Whether the back end's launch() can take the step's slice as it is. */
bool step_can_launch(const struct step *step);

/* Blocks, and leaves in the step what task_merge() takes. */
uniqd_status step_run(struct step *step, unsigned stream, struct staging *staging,
                      uniqd_error *err);
