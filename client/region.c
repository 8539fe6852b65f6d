#include "client/region.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/error.h"

#define MIN_SCRATCH_BYTES (256 * KIB)

/* For the whole process, so that one client never takes another's handle for its own. */
static atomic_uint_least64_t last_own_handle;

/* Nothing can be mapped, or shared, with no bytes. */
static size_t mapped_bytes(const struct region *region) { return MAX(region->bytes, 1); }

static void close_memfd(struct region *region) {
    if (region->memfd >= 0) close(region->memfd);
    region->memfd = -1;
}

static void unmap(struct region *region) {
    if (region->data) munmap(region->data, mapped_bytes(region));
    close_memfd(region);
    free(region);
}

void regions_init(struct regions *regions, struct channel *channel) {
    regions->channel = channel;
    TAILQ_INIT(&regions->all);
    loans_init(&regions->loans, channel);
}

static void sweep(struct regions *regions, bool keep_arrays) {
    struct region *next;
    for (struct region *region = TAILQ_FIRST(&regions->all); region; region = next) {
        next = TAILQ_NEXT(region, entry);
        region->users = region->readers_here = region->writers_here = 0;
        if (keep_arrays && region->kind != REGION_SCRATCH && !region->is_freed) continue;
        TAILQ_REMOVE(&regions->all, region, entry);
        unmap(region);
    }
}

void regions_destroy(struct regions *regions) {
    loans_destroy(&regions->loans);
    sweep(regions, false);
}

void regions_after_fork(struct regions *regions) {
    loans_init(&regions->loans, regions->channel);
    sweep(regions, true);
}

static uniqd_status make_memfd(struct region *region, uniqd_error *err) {
    region->memfd = memfd_create("uniqd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (region->memfd < 0 || ftruncate(region->memfd, (off_t)mapped_bytes(region)) ||
        fcntl(region->memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make shared memory");
    return UNIQD_OK;
}

static uniqd_status map(struct region *region, enum transport transport, uniqd_error *err) {
    const bool is_private = region->kind == REGION_RESIDENT;
    if (!is_private && (transport == TRANSPORT_LOCAL || transport == TRANSPORT_IPC))
        TRY(make_memfd(region, err));
    const int flags = (is_private ? MAP_PRIVATE : MAP_SHARED) | (region->memfd < 0 ? MAP_ANON : 0);
    void *data = mmap(NULL, mapped_bytes(region), PROT_READ | PROT_WRITE, flags, region->memfd, 0);
    if (data == MAP_FAILED)
        return error_from_errno(err, UNIQD_E_NOMEM, "cannot map %" PRIu64 " bytes", region->bytes);
    region->data = data;
    return UNIQD_OK;
}

uniqd_status region_new(struct regions *regions, enum region_kind kind, uint64_t bytes,
                        struct region **out, uniqd_error *err) {
    struct region *region = malloc(sizeof *region);
    if (!region) return error_set(err, UNIQD_E_NOMEM, "no memory for an array");
    *region = (struct region){.kind = kind, .bytes = bytes, .memfd = -1, .users = 1};
    const uniqd_status status = map(region, regions->channel->transport, err);
    if (status != UNIQD_OK) {
        unmap(region);
        return status;
    }
    if (kind == REGION_RESIDENT) region->own_handle = ++last_own_handle;
    TAILQ_INSERT_TAIL(&regions->all, region, entry);
    *out = region;
    return UNIQD_OK;
}

static bool is_idle_scratch(const struct region *region) {
    return region->kind == REGION_SCRATCH && !region->users;
}

uniqd_status region_take_scratch(struct regions *regions, uint64_t bytes, struct region **out,
                                 uniqd_error *err) {
    struct region *best = NULL;
    struct region *region;
    TAILQ_FOREACH (region, &regions->all, entry) {
        if (!is_idle_scratch(region) || region->bytes < bytes) continue;
        /* A daemon that was given up for lost may yet wake and write to what it had mapped. */
        if (!lease_is_live(regions->channel, region->lease)) continue;
        if (!best || region->bytes <= best->bytes) best = region;
    }
    if (best) {
        best->users = 1;
        *out = best;
        return UNIQD_OK;
    }
    /* Few sizes, so that arrays which keep growing do not each need a new region. */
    uint64_t size = MIN_SCRATCH_BYTES;
    while (size < bytes) size *= 2;
    return region_new(regions, REGION_SCRATCH, size, out, err);
}

static bool holds(const struct region *region, const uniqd_array *array) {
    if (region->is_freed) return false;
    if (array->handle) return array->handle == region->own_handle;
    uniqd_array inside = *array;
    inside.offset = (uintptr_t)array_start(array) - (uintptr_t)region->data;
    return region->kind == REGION_SHARED && inside.offset <= region->bytes &&
           array_fits(&inside, region->bytes);
}

struct region *region_hold(struct regions *regions, const uniqd_array *array) {
    if (array->handle & DAEMON_HANDLE_BIT) return NULL;
    struct region *found = NULL;
    struct region *region;
    /* An empty view may lie at both the end of one region and the start of the next. */
    TAILQ_FOREACH (region, &regions->all, entry)
        if (holds(region, array) && (!found || region->data > found->data)) found = region;
    if (found) found->users++;
    return found;
}

static void discard(struct regions *regions, struct region *region, struct patience patience) {
    const struct lease lease = region->lease;
    TAILQ_REMOVE(&regions->all, region, entry);
    close_memfd(region);
    channel_unlock(regions->channel); /* unmapping a gibibyte takes many milliseconds */
    unmap(region);
    channel_lock(regions->channel);
    lease_end(regions->channel, lease, patience);
}

/* Idle scratch that can never be used, else the oldest if too much is idle, else NULL. */
static struct region *surplus_scratch(const struct regions *regions) {
    struct region *oldest = NULL;
    uint64_t idle_bytes = 0;
    struct region *region;
    TAILQ_FOREACH (region, &regions->all, entry) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE's back pointer
        if (!is_idle_scratch(region)) continue;
        if (!lease_is_live(regions->channel, region->lease)) return region;
        if (!oldest) oldest = region;
        idle_bytes += region->bytes;
    }
    return idle_bytes > SCRATCH_BYTES ? oldest : NULL;
}

void region_let_go(struct regions *regions, struct region *region, struct patience patience) {
    if (!region || --region->users) return;
    if (region->is_freed) {
        discard(regions, region, patience);
    } else if (region->kind == REGION_SCRATCH) {
        TAILQ_REMOVE(&regions->all, region, entry);
        TAILQ_INSERT_TAIL(&regions->all, region, entry);
        while ((region = surplus_scratch(regions))) discard(regions, region, patience);
    }
}

/* The daemon pays for no pages, so it refuses holes. By now it has accepted the size. */
static uniqd_status fill_holes(struct channel *channel, const struct region *region,
                               uniqd_error *err) {
    channel_unlock(channel);
    int failure;
    do failure = posix_fallocate(region->memfd, 0, (off_t)mapped_bytes(region));
    while (failure == EINTR);
    channel_lock(channel);
    errno = failure;
    if (!failure) return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_NOMEM, "cannot get %" PRIu64 " bytes of shared memory",
                            region->bytes);
}

uniqd_status region_share(struct regions *regions, struct region *region, struct patience patience,
                          uniqd_error *err) {
    struct channel *channel = regions->channel;
    if (lease_is_live(channel, region->lease)) return UNIQD_OK;
    struct lease lease;
    TRY(lease_shared(channel, region->memfd, patience, &lease, err));
    const uniqd_status status = fill_holes(channel, region, err);
    /* Another thread may have shared it meanwhile. */
    if (status != UNIQD_OK || lease_is_live(channel, region->lease))
        lease_end(channel, lease, patience);
    else region->lease = lease;
    if (region->kind == REGION_SCRATCH) close_memfd(region);
    return status;
}
