/* Has a GPU give back the freed memory that it keeps for reuse, once none has been freed for a
 * while. Mapping memory anew takes longer than most jobs do. */
#pragma once

#include <uv.h>

#include "kernels/backend/backend.h"

struct trimmer {
    struct backend *backend;
    uv_timer_t timer;
    uv_work_t work;
    bool is_working;
};

/* Its timer keeps no loop running, and is closed with the loop's other handles. */
void trimmer_init(struct trimmer *trimmer, uv_loop_t *loop, struct backend *backend);
void trimmer_postpone(struct trimmer *trimmer);
