/* Brings the daemon's GPUs into line with its settings, while it serves.
 *
 * A card that is wanted but cannot be had is tried again. One that is no longer wanted is vacated
 * and closed. Opening and closing block, so they run on a worker, one change at a time.
 */
#pragma once

#include "daemon/device.h"
#include "daemon/probe.h"

struct server;

/* What a worker is given, and what it brings back. */
struct gpu_change {
    uv_work_t work;
    struct gpu_choice choice;
    struct gpu_roster roster;
    unsigned held[MAX_GPUS]; /* how many devices each of the roster's cards has */
    unsigned vacancies;
    struct backend *opened[MAX_GPUS];
    unsigned opened_count;
    uniqd_status status;
    uniqd_error error;

    struct device *leaver;
    struct device_parts parts;
};

struct fleet {
    struct gpu_roster roster;
    uv_timer_t vacating, retry;
    uint64_t retry_ms;
    uniqd_error last_failure;
    bool must_look, is_working, has_stopped;
    struct gpu_change change;
};

/* Blocks until each card has had its first try. With insists, a named one must open. */
uniqd_status fleet_open(struct server *server, bool insists, uniqd_error *err);
/* A change that is under way still ends, as the loop runs. */
void fleet_stop(struct fleet *fleet);

/* Refuses a card that CUDA, if it has started, does not know. */
uniqd_status fleet_check(const struct fleet *fleet, const struct gpu_choice *choice,
                         uniqd_error *err);
/* For when the settings have changed. */
void fleet_review(struct server *server);
