/* The devices that the daemon serves from: the CPU, and each GPU it was given. */
#pragma once

#include <sys/queue.h>

#include "daemon/lane.h"
#include "daemon/options.h"
#include "daemon/trimmer.h"
#include "kernels/cost.h"
#include "kernels/gpu.h"

enum { MAX_DEVICES = MAX_GPUS + 1 };

/* Compiles and bulk steps may fill only some of the lanes, so that a small job never waits. */
enum step_class { CLASS_COMPILE, CLASS_BULK, CLASS_SMALL, STEP_CLASSES };

TAILQ_HEAD(job_queue, job);

/* One user's jobs that have a step ready for one device. */
struct share {
    TAILQ_ENTRY(share) link;
    struct job_queue queues[STEP_CLASSES];
    unsigned running[STEP_CLASSES];
    uint64_t served_us;
};

struct device {
    struct backend *backend;
    unsigned slot; /* its index in struct devices, and in each user's shares */
    uint64_t memory_used, memory_limit;
    uint64_t jobs_done;
    struct pace pace;
    unsigned load_jobs; /* placed on it and not yet ended */
    uint64_t load_us;   /* what they should take */
    struct trimmer trimmer;

    struct lane *lanes;
    unsigned lane_count, busy_lanes, running[STEP_CLASSES];
    TAILQ_HEAD(, share) waiting;
    uint64_t served_us; /* of the share that ran last; an idle user banks no time below it */
};

struct devices {
    struct device all[MAX_DEVICES]; /* the CPU first */
    unsigned count;
    uniqd_error no_gpu_reason;
    struct history history;
};

/* GPUs named in the options must open; with "all", those that do not are logged and left out. */
uniqd_status devices_open(struct devices *devices, const struct options *options, uv_async_t *wake,
                          uniqd_error *err);
/* Copes with a failed devices_open(). */
void devices_close(struct devices *devices);

static inline struct device *devices_cpu(struct devices *devices) { return &devices->all[0]; }

/* Allocators round up, so a million one-byte arrays must not come free. */
#define CHARGE_UNIT (4 * KIB)

/* Counts memory against the device's limit, or refuses. */
uniqd_status device_charge(struct device *device, const char *what, uint64_t bytes,
                           uniqd_error *err);
void device_refund(struct device *device, uint64_t bytes);
