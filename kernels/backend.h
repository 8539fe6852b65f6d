/* The table behind which a CPU or a GPU keeps memory and runs slices. */
#pragma once

#include <uniqd/types.h>

#include "kernels/slice.h"

struct backend;

/* Any thread may call any of these, but a lane serves one slice at a time. */
struct backend_ops {
    void (*close)(struct backend *backend);

    /* Zeroed memory, aligned to and readable in whole 16-byte vectors. bytes is at least 1. */
    uniqd_status (*alloc)(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err);
    void (*release)(struct backend *backend, void *memory, uint64_t bytes);
    /* Each side is host memory or that of a back end of this kind. */
    uniqd_status (*copy)(struct backend *backend, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err);

    /* Runs a slice that lies in this back end's memory to its end. */
    uniqd_status (*run)(struct backend *backend, unsigned lane, const struct slice *slice,
                        struct summary *out, uniqd_error *err);

    /* The rest is NULL for the CPU. */

    /* run() in parts: launch() and poll() never wait; wait() sleeps, and is what sees a fault. */
    uniqd_status (*launch)(struct backend *backend, unsigned lane, const struct slice *slice,
                           uniqd_error *err);
    bool (*poll)(struct backend *backend, unsigned lane, struct summary *out);
    uniqd_status (*wait)(struct backend *backend, unsigned lane, struct summary *out,
                         uniqd_error *err);

    /* Makes copies to and from whole pages of host memory faster, if it can. */
    bool (*pin)(struct backend *backend, void *memory, uint64_t bytes);
    void (*unpin)(struct backend *backend, void *memory);

    /* Whether an error has left the device useless until the process restarts. */
    bool (*is_broken)(struct backend *backend);
};

struct backend {
    const struct backend_ops *ops;
    bool is_gpu;  /* else its memory is the host's, and any host address will do */
    unsigned gpu; /* nvidia-smi's number */
    char name[96];
    unsigned lanes;
    uint64_t memory_bytes;
    uint64_t slice_bytes; /* what it reads in the time that one slice should take */
};
