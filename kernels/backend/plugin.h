/* The plug-in: the CUDA back end as a library that libuniqd loads for the stream place.
 *
 * It borrows the caller's context and stream, as a back end that lasts for one job. Any number of
 * threads may each have one. Its stream index is 0, and its memory is the job's allocator's. */
#pragma once

#include "kernels/backend/backend.h"

/* It lies beside libuniqd, whose internal structs it shares, so both must be of one build. */
#define PLUGIN_FILE "libuniqd-cuda.so." UNIQD_VERSION
#define PLUGIN_SYMBOL "uniqd_plugin"

struct borrowed_stream {
    uint64_t context_id; /* cuCtxGetId() of the context, which is current until give_back() */
    int ordinal;
    bool is_private; /* a stream of the plug-in's own stands in for the next */
    void *stream;
    /* The job comes after them; if it is enqueued, they come after it. */
    void *const *others; /* they last until give_back() */
    unsigned other_count;
    const uniqd_allocator *allocator; /* NULL for the stream's pool */
    bool enqueues;                    /* see struct backend */
    bool nosync;                      /* as the job's, if it has only this stream */
    bool has_host_visible;            /* some output is managed or pinned memory */
    uint64_t deadline;                /* for the work that is in those streams already */
};

struct plugin {
    /* UNIQD_E_UNAVAILABLE if it cannot run on this driver or GPU, and UNIQD_E_DEADLINE with no
     * message. No stream is being captured, unless the job is enqueued. */
    uniqd_status (*borrow)(const struct borrowed_stream *stream, struct backend **out,
                           uniqd_error *err);
    /* After the task is closed. Unless the job is enqueued or nosync, its outputs are then
     * complete. One that has failed is waited for even if it is nosync. */
    uniqd_status (*give_back)(struct backend *backend, bool has_failed, uniqd_error *err);
};
