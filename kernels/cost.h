/* The cost model behind auto: about how many microseconds a job takes in each place. */
#pragma once

#include "kernels/task.h"

/* Measured on an H100 behind PCIe 5, beside 16 cores. */
enum {
    LOCAL_TRIP_US = 17,
    NNG_TRIP_US = 105,
    EXECUTOR_WAKE_US = 40, /* to wake it, and for it to wake the loop */
    GPU_PLAN_US = 100,     /* launches, and a wait for their answer */
    COMPILE_US = 130000,

    /* Bytes a microsecond. */
    THREAD_SPEED = 9000,
    NNG_SPEED = 1000,
    PINNING_SPEED = 18000,
    NEW_MEMFD_SPEED = 1400,  /* the first touch of its pages */
    NEW_MEMORY_SPEED = 4500, /* the same in the daemon's own memory, by many threads */
    CHUNKED_SPEED = 39000,   /* through scratch, between the caller's memory and a GPU's */
};

/* How fast a device is. */
struct throughput {
    unsigned threads; /* 0 for a GPU */
    double speed;     /* at which it reads its own memory */
};

struct throughput cpu_throughput(unsigned threads);
/* For a back end whose slice_bytes is still its own. */
struct throughput throughput_of(const struct backend *backend);

/* What a job has to do, wherever it runs. */
struct work {
    double length;
    unsigned roles;           /* those that it has an array in */
    double bytes[ROLE_COUNT]; /* read or written; a guess for what is compacted */
    double instructions;      /* for each element; 0 with a precompiled predicate */
    enum method method;
    bool may_fuse; /* into one launch, on a GPU that has all its arrays */
};

/* For an open task. If its input may be read here and now, a sample tells distinct's method. */
struct work work_of(const struct task *task, bool may_sample);

/* How a device gets at an array: directly, or by copies from or to host memory. */
enum array_access { ACCESS_DIRECT, ACCESS_PINNED, ACCESS_PAGEABLE };

struct cost {
    double latency_us; /* which other jobs can overlap */
    double busy_us;
};

struct cost cost_of_work(const struct work *work, struct throughput throughput,
                         const enum array_access access[ROLE_COUNT]);

static inline double cost_us(struct cost cost) { return cost.latency_us + cost.busy_us; }

/* The jobs lately seen that would gain from something paid for once, such as a compile. */
struct reuse_history {
    struct reuse_entry {
        uint64_t key;
        unsigned reuses;
    } entries[256];
    unsigned oldest;
};

/* Mixes bytes into a key, which starts as 0. */
uint64_t history_key(uint64_t key, const void *bytes, size_t size);

/* Notes a job, and gives its part of the setup: all at first, and half as much at each return. */
double history_share(struct reuse_history *history, uint64_t key, double setup_us);
