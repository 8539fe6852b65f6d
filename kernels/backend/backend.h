/* The back end interface: the table through which a CPU or a GPU keeps memory and runs slices. */
#pragma once

#include <uniqd/types.h>

#include "kernels/backend/columns.h"
#include "kernels/backend/pass.h"
#include "kernels/backend/slice.h"
#include "proto/model/device_memory.h"

enum {
    SLICE_US = 250,
    GPU_INSTRUCTIONS_PER_BYTE = 4, /* that it runs while reading one; the CPU runs about 1 */
};

struct backend;
struct epilogue;
struct hash_pass;
struct key_pass;
struct segment_table;
struct sort;

struct program_use {
    const struct program *program;
    enum source source;
    unsigned alignment; /* divides the address of every element: 1, 2, 4, 8 or 16 */
    bool packed;        /* each stride is its element's size */
    bool compacts, has_segments;
    unsigned aux;              /* as aux_mask() gives them */
    uniqd_type a_type, b_type; /* for SINK_ERRORS; else none */
    /* With any, alignment is 16 if that divides the start of every column read, and else 1. */
    struct column_layout columns;
};

/* Any thread may call any of these, but a stream runs one slice at a time. */
struct backend_ops {
    void (*close)(struct backend *backend);

    /* Zeroed memory, aligned to and readable in whole 16-byte vectors. bytes is at least 1. */
    uniqd_status (*alloc)(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err);
    /* The same, holding whatever it held before. */
    uniqd_status (*reserve)(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err);
    void (*release)(struct backend *backend, void *memory, uint64_t bytes);
    /* Each side is host memory or this back end's. */
    uniqd_status (*copy)(struct backend *backend, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err);
    /* A copy from host memory that reads `from` at once, and does not wait. A back end that
     * enqueues has it, since its copy() takes no host memory. */
    uniqd_status (*upload)(struct backend *backend, void *to, const void *from, uint64_t bytes,
                           uniqd_error *err);

    /* Runs a slice that lies in this back end's memory to its end. */
    uniqd_status (*run)(struct backend *backend, unsigned stream, const struct slice *slice,
                        struct summary *out, uniqd_error *err);

    /* The same for each segment, whose elements stand in for the slice's; see segments.h. The sink
     * is a count, a search or errors. It need not wait, since the outcomes stay where they are. */
    uniqd_status (*run_segments)(struct backend *backend, unsigned stream,
                                 const struct slice *slice, const struct segment_table *table,
                                 uniqd_error *err);

    uniqd_status (*pass)(struct backend *backend, unsigned stream, const struct pass *pass,
                         struct outcome *out, uniqd_error *err);

    /* For distinct; see key_pass.h. A sort takes as long as it takes. */
    uniqd_status (*key_pass)(struct backend *backend, unsigned stream, const struct key_pass *pass,
                             uniqd_error *err);
    /* The bytes that a KEYS_COUNT needs beside its bins, which may be 0. */
    uint64_t (*count_workspace)(struct backend *backend, const struct key_pass *pass);
    uniqd_status (*sort)(struct backend *backend, unsigned stream, struct sort *sort,
                         uniqd_error *err);

    /* Unless total is NULL, it waits, and gives what the pass's own total then is. */
    uniqd_status (*hash_pass)(struct backend *backend, unsigned stream,
                              const struct hash_pass *pass, uint64_t *total, uniqd_error *err);

    /* The rest is NULL for the CPU. */

    /* Into this GPU's memory from another's. */
    uniqd_status (*copy_peer)(struct backend *backend, void *to, struct backend *peer,
                              const void *from, uint64_t bytes, uniqd_error *err);

    /* Gives the kernel for a program, to be let go with forget(). One that must be compiled takes
     * some tenths of a second or, unless may_compile, is UNIQD_E_AGAIN. Without a compiler it is
     * UNIQD_E_UNAVAILABLE. */
    uniqd_status (*prepare)(struct backend *backend, const struct program_use *use,
                            bool may_compile, const void **kernel, uniqd_error *err);
    void (*forget)(struct backend *backend, const void *kernel);

    /* Ends an enqueued job, unless its last slice has done all that there is to do. */
    uniqd_status (*finish)(struct backend *backend, const struct epilogue *epilogue,
                           uniqd_error *err);

    /* Between these two, the calling thread's calls take effect in order, on that stream, and those
     * that give no answer may return before they are done. The second waits for them all. */
    void (*begin_quantum)(struct backend *backend, unsigned stream);
    uniqd_status (*end_quantum)(struct backend *backend, uniqd_error *err);

    /* Hands the memory that it has kept for reuse back to the driver. */
    void (*trim)(struct backend *backend);
    uint64_t (*kept_bytes)(struct backend *backend);
    /* What no process on the GPU has taken. */
    uniqd_status (*free_bytes)(struct backend *backend, uint64_t *out, uniqd_error *err);

    /* run() in parts: launch() and poll() never wait; wait() sleeps, and is what sees a fault. */
    uniqd_status (*launch)(struct backend *backend, unsigned stream, const struct slice *slice,
                           uniqd_error *err);
    bool (*poll)(struct backend *backend, unsigned stream, struct summary *out);
    uniqd_status (*wait)(struct backend *backend, unsigned stream, struct summary *out,
                         uniqd_error *err);

    /* Makes copies to and from whole pages of host memory faster, if it can. */
    bool (*pin)(struct backend *backend, void *memory, uint64_t bytes);
    void (*unpin)(struct backend *backend, void *memory);

    /* Opens another process's allocation, at the same address if it is open already. Its size may
     * be any, but pages are mapped whole, so an aligned vector with one byte in it cannot fault. */
    uniqd_status (*import)(struct backend *backend, const uint8_t handle[IPC_HANDLE_BYTES],
                           void **out, uint64_t *bytes, uniqd_error *err);
    void (*unimport)(struct backend *backend, void *memory);

    /* Launches an empty kernel, and gives whether it had still not run after that long. It blocks
     * for a tenth of a second at most, and uses none of the streams. A failure is not late. */
    bool (*launch_is_late)(struct backend *backend, uint64_t late_us);

    /* Whether an error has left the device useless until the process restarts. */
    bool (*is_broken)(struct backend *backend);
};

struct backend {
    const struct backend_ops *ops;
    bool is_gpu;  /* else its memory is the host's, and any host address will do */
    unsigned gpu; /* nvidia-smi's number */
    char name[96];
    uint8_t uuid[GPU_UUID_BYTES];
    bool runs_programs;  /* a GPU needs NVRTC for that */
    bool writes_aux;     /* see slice.h; without that, such jobs take a second pass */
    bool fuses_distinct; /* see HASH_DISTINCT */
    bool may_persist;    /* whether it may leave a persistent kernel running; set it atomically */
    /* Nothing waits, and nothing comes back to the host: run() and pass() give empty answers. The
     * back end keeps a running total of the slices' summaries instead. */
    bool enqueues;
    unsigned streams; /* on a GPU, a later one has at least the priority of an earlier one */
    uint64_t memory_bytes;
    uint64_t slice_bytes;     /* what it reads in the time that one slice should take */
    uint64_t segmented_bytes; /* the same for a segmented slice, if that may be longer */
};

/* Between GPUs and host memory, whose back end is NULL or the CPU. At most one is NULL. */
static inline uniqd_status backend_copy(struct backend *to_backend, void *to,
                                        struct backend *from_backend, const void *from,
                                        uint64_t bytes, uniqd_error *err) {
    const bool to_gpu = to_backend && to_backend->is_gpu,
               from_gpu = from_backend && from_backend->is_gpu;
    if (to_gpu && from_gpu && to_backend != from_backend)
        return to_backend->ops->copy_peer(to_backend, to, from_backend, from, bytes, err);
    struct backend *copier = to_gpu || !from_backend ? to_backend : from_backend;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot know that at most one is NULL
    return copier->ops->copy(copier, to, from, bytes, err);
}
