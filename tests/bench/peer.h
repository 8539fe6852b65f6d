/* What uniqd is measured against: libraries that run in this process, and the devices they use. */
#pragma once

#include <uniqd/types.h>

#include "tests/bench/calls.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A job, and what a program that was written for this one job would know. */
struct peer_query {
    enum bench_call call;
    uniqd_job job;
    int divisor;     /* in the expression */
    uint32_t keys;   /* distinct: how many different values there can be */
    bool keys_dense; /* and whether they are the numbers from 0 */
};

/* What diff gives besides its count. */
struct peer_errors {
    uint64_t first, max_abs_index, max_rel_index;
    double max_abs, max_rel;
};

struct peer_answer {
    uint64_t number; /* the count, the index, or 1 for equal */
    struct peer_errors errors;
};

struct peer_library {
    const char *name;
    const char *(*version)(void);
    /* Returns once the host has the answer. The job's arrays are in the device's memory.
     * UNIQD_E_UNAVAILABLE means that this library has no such call. */
    uniqd_status (*run)(const struct peer_query *query, struct peer_answer *answer,
                        uniqd_error *err);
    bool all_threads; /* of the CPU */
};

/* A plain copy that has ended when it returns. */
typedef uniqd_status peer_copy(void *to, const void *from, size_t bytes, uniqd_error *err);

struct peer_device {
    const struct peer_library *peers; /* the likely best first; ends with a NULL name */
    uniqd_status (*allocate)(size_t bytes, void **out, uniqd_error *err);
    void (*release)(void *memory, size_t bytes);
    peer_copy *copy;            /* within the device, or to or from the host */
    peer_copy *copy_past_cache; /* of whole pages; may be the faster, or NULL */
    /* Makes host memory fast to copy, for the life of the process; NULL if there is no need. */
    uniqd_status (*pin)(void *memory, size_t bytes, uniqd_error *err);
};

extern const struct peer_device host_device;

extern const bool peers_have_cuda;

struct peer_gpu {
    const struct peer_device *device; /* host_device in a build without CUDA */
    int ordinal;                      /* CUDA's number for the GPU; -1 in such a build */
};

/* Opens the GPU with nvidia-smi's number, with scratch for arrays of up to largest_bytes. */
uniqd_status peer_gpu_open(uint32_t number, size_t largest_bytes, struct peer_gpu *out,
                           uniqd_error *err);

const char *cub_version(void); /* Thrust's too */

const char *std_version(void);
uniqd_status std_run(const struct peer_query *query, struct peer_answer *out, uniqd_error *err);

const char *std_parallel_version(void);
uniqd_status std_parallel_run(const struct peer_query *query, struct peer_answer *out,
                              uniqd_error *err);
/* By threads that are already there, so that starting them is no part of the floor. */
peer_copy std_parallel_copy, std_parallel_copy_past_cache;

#ifdef __cplusplus
}
#endif
