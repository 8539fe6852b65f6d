/* The CUDA driver API calls that device arrays need. libcuda is loaded on first use, so libuniqd
 * builds and runs without it. None of this takes the client's lock, and any thread may call it. */
#pragma once

#include <uniqd/types.h>

#include "proto/model/children.h"
#include "proto/model/device_memory.h"

enum { MAX_GPUS = 64 };

/* What the driver knows of a pointer. */
struct device_pointer {
    void *context;
    int ordinal;        /* of its device, in this process */
    uint64_t buffer_id; /* of its allocation; never reused */
    bool is_on_host;    /* pinned */
    bool is_managed;
    bool is_exportable; /* by CUDA IPC */
    /* Its allocation, or the mapping in that. 0 for a graph's memory, during its capture. */
    char *base;
    uint64_t bytes;
};

/* For a device array that has elements. It refuses one that overruns its allocation, or is not all
 * on one GPU; what names the array in the message. */
uniqd_status driver_locate(const uniqd_array *array, const char *what, struct device_pointer *out,
                           uniqd_error *err);

/* The allocations that a job's leaves were last found in, since a framework cuts many tensors from
 * each. It must not outlast the call, as memory may then be freed. Only count need start as 0. */
struct allocation_cache {
    unsigned count;
    struct device_pointer recent[8];
};

/* As driver_locate(). */
uniqd_status driver_locate_leaf(struct allocation_cache *cache, const struct leaf *leaf,
                                struct device_pointer *out, uniqd_error *err);

struct entered_context {
    uint64_t id; /* never reused, even when a reset keeps the context's address */
    bool was_pushed;
};

/* Makes a context current until driver_leave(). */
uniqd_status driver_enter(void *context, struct entered_context *out, uniqd_error *err);
void driver_leave(struct entered_context entered);

/* Refuses a stream that is being captured, since a wait would invalidate the capture. Its context
 * is current. */
uniqd_status driver_check_may_wait(void *stream, uniqd_error *err);

/* until is a now_us(), or NO_DEADLINE. */
uniqd_status driver_synchronize(void *context, void *stream, uint64_t until, uniqd_error *err);
uniqd_status driver_export(const struct device_pointer *memory, struct exported_memory *out,
                           uniqd_error *err);

/* How much of the context's device is free; 0 if CUDA cannot tell. */
uint64_t driver_free_bytes(void *context);

/* Exportable memory; pairs with driver_free(). */
uniqd_status driver_alloc(void *context, uint64_t bytes, struct device_pointer *out,
                          uniqd_error *err);
/* False once it is freed or its device is reset, even if the address is in use again. */
bool driver_is_allocated(const struct device_pointer *memory);
void driver_free(const struct device_pointer *memory);

/* Between memory of any kind. It blocks on a private stream, so it waits for no other work. */
uniqd_status driver_copy(void *context, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err);
