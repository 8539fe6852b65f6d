/* The little of CUDA's driver that device arrays need. It is loaded on first use, so libuniqd
 * builds and runs without it. None of this takes the client's lock, and any thread may call it. */
#pragma once

#include <uniqd/types.h>

#include "proto/model/device_memory.h"

enum { MAX_CARDS = 64 };

/* What the driver knows of a pointer. */
struct device_pointer {
    void *context;
    int card;           /* CUDA's number for it, in this process */
    uint64_t buffer_id; /* of its allocation; never used again */
    bool has_handle;    /* for CUDA IPC; only then are the next two known */
    char *base;
    uint64_t bytes;
};

/* what names the array in the message. */
uniqd_status driver_describe(const void *pointer, const char *what, struct device_pointer *out,
                             uniqd_error *err);
/* deadline is a now_us(), or NO_DEADLINE. */
uniqd_status driver_await(void *context, void *stream, uint64_t deadline, uniqd_error *err);
uniqd_status driver_export(const struct device_pointer *memory, struct exported_memory *out,
                           uniqd_error *err);

/* How much of the context's card is free; 0 if CUDA cannot tell. */
uint64_t driver_free_bytes(void *context);

/* Memory that has a handle. */
uniqd_status driver_alloc(void *context, uint64_t bytes, struct device_pointer *out,
                          uniqd_error *err);
/* False once it is freed or its device is reset, even if the address is in use again. */
bool driver_still_has(const struct device_pointer *memory);
void driver_free(const struct device_pointer *memory);

/* Between memory of any kind. It waits for itself, and for no work of the caller's. */
uniqd_status driver_copy(void *context, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err);
