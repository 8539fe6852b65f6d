/* Whether a launch has to wait, as it does for another process's time slice. */
#pragma once

#include "kernels/backend/backend.h"

bool cuda_launch_is_late(struct backend *backend, uint64_t late_us);
