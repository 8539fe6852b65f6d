/* Opens and closes GPUs to match the daemon's settings, while it serves.
 *
 * A GPU that is wanted but cannot be had is tried again. One that is no longer wanted is drained
 * and closed. An idle one gives its context back, and takes it again on demand. Opening and closing
 * block, so they run on a worker, one change at a time.
 */
#pragma once

#include "daemon/device/probe.h"
#include "daemon/rpc/services.h"

/* What a worker is given, and what it brings back. */
struct gpu_change {
    uv_work_t work;
    struct gpu_choice choice;
    struct gpu_inventory inventory;
    unsigned held[MAX_GPUS]; /* how many devices each of the inventory's GPUs has */
    unsigned vacancies;
    struct backend *opened[MAX_GPUS];
    const struct gpu_identity *identities[MAX_GPUS]; /* of those, in the inventory above */
    unsigned opened_count;
    uniqd_status status;
    uniqd_error error;

    struct device *gpu; /* that is closed, or whose context is given back or taken */
    struct device_parts parts;
};

struct gpu_manager {
    struct services *services;
    struct devices *devices;
    const struct gpu_choice *choice; /* which a reload changes */
    struct gpu_inventory inventory;
    uv_timer_t review_timer, idle_timer, retry;
    uint64_t retry_ms;
    uniqd_error last_failure;
    bool must_probe, is_working, has_stopped;
    struct gpu_change change;
};

/* Blocks until each GPU has had its first try. With is_strict, a named one must open. */
uniqd_status gpu_manager_open(struct gpu_manager *manager, struct services *services,
                              bool is_strict, uniqd_error *err);
/* A change that is under way still ends, as the loop runs. */
void gpu_manager_stop(struct gpu_manager *manager);

/* Refuses a GPU that CUDA, if it has started, does not know. */
uniqd_status gpu_manager_check(const struct gpu_manager *manager, const struct gpu_choice *choice,
                               uniqd_error *err);
/* For when the settings have changed. */
void gpu_manager_review(struct gpu_manager *manager);
