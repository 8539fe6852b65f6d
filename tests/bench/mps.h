/* A private instance of NVIDIA's Multi-Process Service, which ends with this process at the latest.
 */
#pragma once

#include <sys/types.h>
#include <uniqd/types.h>

struct mps {
    char folder[96];
    pid_t supervisor;
    int socket;
};

/* Makes a folder in the parent. Stop it even if this fails. */
uniqd_status mps_start(struct mps *mps, const char *parent, uniqd_error *err);
/* Before a process first uses CUDA. Every other process stays outside MPS. */
void mps_join(const struct mps *mps);
/* Once, after the work: CUDA does without MPS in silence if it cannot reach it. */
uniqd_status mps_check_used(const struct mps *mps, uniqd_error *err);
void mps_stop(struct mps *mps);
