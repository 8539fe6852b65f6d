#include "client/lib/memory/ipc_export.h"

#include <signal.h>
#include <stdlib.h>

#include "proto/util/error.h"

enum { IDLE_US = 500000, REAP_INTERVAL_US = 250000 };

/* The most that idle exports hold, and the free memory below which a GPU caches none. */
#define MAX_IDLE_BYTES (64 * MIB)
#define MIN_FREE_BYTES GIB
/* Asking CUDA for the free memory at each small job would slow it. */
enum { FREE_MEMORY_CACHE_US = 10000 };

/* An IPC handle exposes whole blocks of this size, so a buffer is rounded up to have its own. */
#define BLOCK_BYTES (2 * MIB)

void ipc_exports_init(struct ipc_exports *exports, struct channel *channel) {
    struct ipc_export *next;
    for (struct ipc_export *ipc = LIST_FIRST(&exports->all); ipc; ipc = next) {
        next = LIST_NEXT(ipc, entry);
        free(ipc);
    }
    *exports = (struct ipc_exports){.channel = channel, .changed = PTHREAD_COND_INITIALIZER};
}

/* Closing */

/* The daemon closes it first: to free memory that another process has open is undefined. */
static void close_export(struct ipc_exports *exports, struct ipc_export *ipc,
                         struct deadline deadline) {
    LIST_REMOVE(ipc, entry);
    exports->closing++;
    remote_release(exports->channel, ipc->remote, deadline);
    if (ipc->is_buffer) {
        channel_unlock(exports->channel);
        driver_free(&ipc->memory);
        channel_lock(exports->channel);
    }
    free(ipc);
    exports->closing--;
    pthread_cond_broadcast(&exports->changed);
}

/* Each close releases the lock, so the search restarts. */
static void close_evicted(struct ipc_exports *exports, struct deadline deadline) {
    for (struct ipc_export *ipc = LIST_FIRST(&exports->all); ipc;) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow LIST_REMOVE's back pointer
        const bool is_due = ipc->is_evicted && !ipc->users;
        if (is_due) close_export(exports, ipc, deadline);
        ipc = is_due ? LIST_FIRST(&exports->all) : LIST_NEXT(ipc, entry);
    }
}

/* It calls CUDA with the lock held, so that the export cannot close meanwhile. */
static bool gpu_has_memory(struct ipc_exports *exports, const struct ipc_export *ipc,
                           uint64_t now) {
    uint64_t *seen_at = &exports->had_memory_at_us[(unsigned)ipc->memory.ordinal % MAX_GPUS];
    if (now - *seen_at < FREE_MEMORY_CACHE_US) return true;
    /* The context is gone if its device was reset. */
    if (!driver_is_allocated(&ipc->memory) ||
        driver_free_bytes(ipc->memory.context) < MIN_FREE_BYTES)
        return false;
    *seen_at = now;
    return true;
}

static void evict_surplus(struct ipc_exports *exports, uint64_t now) {
    uint64_t idle_bytes = 0;
    struct ipc_export *ipc;
    LIST_FOREACH (ipc, &exports->all, entry) {
        if (ipc->users || ipc->is_evicted) continue;
        const uint64_t bytes = round_up(ipc->memory.bytes, BLOCK_BYTES);
        ipc->is_evicted = idle_bytes + bytes > MAX_IDLE_BYTES || !gpu_has_memory(exports, ipc, now);
        if (!ipc->is_evicted) idle_bytes += bytes;
    }
}

static void close_idle(struct ipc_exports *exports, uint64_t idle_us, struct deadline deadline) {
    const uint64_t now = now_us();
    struct ipc_export *ipc;
    LIST_FOREACH (ipc, &exports->all, entry)
        ipc->is_evicted |= !ipc->users && now - ipc->idle_since_us >= idle_us;
    evict_surplus(exports, now);
    close_evicted(exports, deadline);
}

void ipc_exports_evict(struct ipc_exports *exports, const void *address, struct deadline deadline) {
    struct ipc_export *ipc;
    LIST_FOREACH (ipc, &exports->all, entry)
        ipc->is_evicted |=
            !address || (uintptr_t)address - (uintptr_t)ipc->memory.base < ipc->memory.bytes;
    close_evicted(exports, deadline);
    /* The reaper may be closing it. */
    while (exports->closing) pthread_cond_wait(&exports->changed, &exports->channel->lock);
}

void ipc_exports_destroy(struct ipc_exports *exports) {
    const struct deadline deadline = deadline_overdue();
    exports->is_stopping = true;
    pthread_cond_broadcast(&exports->changed);
    /* The reaper waits for the daemon with no deadline, which this probe gives it. */
    if (exports->closing && exports->channel->link)
        rpc_attempt(exports->channel, outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO), deadline, NULL,
                    NULL);
    ipc_exports_evict(exports, NULL, deadline);
    while (exports->has_reaper) pthread_cond_wait(&exports->changed, &exports->channel->lock);
    if (exports->must_join) pthread_join(exports->reaper, NULL);
}

static void *reap(void *context) {
    struct ipc_exports *exports = context;
    channel_lock(exports->channel);
    while (!exports->is_stopping && !LIST_EMPTY(&exports->all)) {
        const struct timespec wake = timespec_of(now_us() + REAP_INTERVAL_US);
        pthread_cond_clockwait(&exports->changed, &exports->channel->lock, CLOCK_MONOTONIC, &wake);
        if (!exports->is_stopping)
            close_idle(exports, IDLE_US, (struct deadline){.at = NO_DEADLINE});
    }
    exports->has_reaper = false;
    pthread_cond_broadcast(&exports->changed);
    channel_unlock(exports->channel);
    return NULL;
}

/* The thread blocks every signal, which leaves them to the program's own threads. */
static void start_reaper(struct ipc_exports *exports) {
    if (exports->must_join) pthread_join(exports->reaper, NULL);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    exports->has_reaper = exports->must_join =
        pthread_create(&exports->reaper, NULL, reap, exports) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void ipc_export_release(struct ipc_exports *exports, struct ipc_export *ipc,
                        struct deadline deadline) {
    if (!ipc || --ipc->users) return;
    ipc->idle_since_us = now_us();
    LIST_REMOVE(ipc, entry);
    LIST_INSERT_HEAD(&exports->all, ipc, entry);
    evict_surplus(exports, ipc->idle_since_us);
    if (!exports->has_reaper && !ipc->is_evicted) start_reaper(exports);
    ipc->is_evicted |= !exports->has_reaper;
    /* First, or another thread could still be closing it when the program frees the memory. */
    if (ipc->is_evicted) close_export(exports, ipc, deadline);
    close_evicted(exports, deadline);
}

/* Opening */

static uniqd_status add(struct ipc_exports *exports, const struct device_pointer *memory,
                        bool is_buffer, struct ipc_export **out, uniqd_error *err) {
    struct ipc_export *ipc = malloc(sizeof *ipc);
    if (!ipc) return error_set(err, UNIQD_E_NOMEM, "no memory for a device array");
    *ipc = (struct ipc_export){.memory = *memory, .is_buffer = is_buffer, .users = 1};
    struct ipc_export *older;
    LIST_FOREACH (older, &exports->all, entry)
        older->is_evicted |= !older->users && !driver_is_allocated(&older->memory);
    LIST_INSERT_HEAD(&exports->all, ipc, entry);
    *out = ipc;
    return UNIQD_OK;
}

uniqd_status ipc_export_acquire(struct ipc_exports *exports, const struct device_pointer *memory,
                                struct ipc_export **out, uniqd_error *err) {
    struct ipc_export *ipc;
    LIST_FOREACH (ipc, &exports->all, entry) {
        if (ipc->is_evicted || ipc->memory.buffer_id != memory->buffer_id) continue;
        ipc->users++;
        *out = ipc;
        return UNIQD_OK;
    }
    return add(exports, memory, false, out, err);
}

uniqd_status ipc_export_acquire_buffer(struct ipc_exports *exports, void *context, uint64_t bytes,
                                       struct ipc_export **out, uniqd_error *err) {
    bytes = round_up(bytes, BLOCK_BYTES);
    struct ipc_export *ipc;
    LIST_FOREACH (ipc, &exports->all, entry) {
        const struct device_pointer *memory = &ipc->memory;
        if (!ipc->is_buffer || ipc->users || ipc->is_evicted || memory->context != context ||
            memory->bytes < bytes || memory->bytes > 2 * bytes || !driver_is_allocated(memory))
            continue;
        /* A daemon that was declared lost may yet resume, and write to what it had open. */
        if (ipc->remote.id && !remote_is_live(exports->channel, ipc->remote)) continue;
        ipc->users = 1;
        *out = ipc;
        return UNIQD_OK;
    }
    struct device_pointer memory;
    TRY(WITHOUT_LOCK(exports->channel, driver_alloc(context, bytes, &memory, err)));
    const uniqd_status status = add(exports, &memory, true, out, err);
    if (status != UNIQD_OK) driver_free(&memory);
    return status;
}

uniqd_status ipc_export_register(struct ipc_exports *exports, struct ipc_export *ipc,
                                 struct deadline deadline, uniqd_error *err) {
    struct channel *channel = exports->channel;
    if (remote_is_live(channel, ipc->remote)) return UNIQD_OK;
    struct exported_memory exported;
    TRY(WITHOUT_LOCK(channel, driver_export(&ipc->memory, &exported, err)));
    Uniqd__DeviceMemory message = UNIQD__DEVICE_MEMORY__INIT;
    message.gpu_uuid = (ProtobufCBinaryData){sizeof exported.gpu_uuid, exported.gpu_uuid};
    message.ipc_handle = (ProtobufCBinaryData){sizeof exported.handle, exported.handle};
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_IMPORT_MEMORY);
    outgoing.message.import_memory = &message;

    /* CUDA may refuse an allocation while a freed one at its address is still open. */
    close_evicted(exports, deadline);
    struct remote_handle remote;
    uniqd_status status = remote_open(channel, outgoing, deadline, &remote, err);
    if (status == UNIQD_E_LIMIT || status == UNIQD_E_DEVICE) {
        close_idle(exports, 0, deadline);
        status = remote_open(channel, outgoing, deadline, &remote, err);
    }
    if (status != UNIQD_OK) return status;
    /* Another thread may have registered it meanwhile. */
    if (remote_is_live(channel, ipc->remote)) remote_release(channel, remote, deadline);
    else ipc->remote = remote;
    return UNIQD_OK;
}
