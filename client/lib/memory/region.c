#include "client/lib/memory/region.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "client/lib/memory/view.h"
#include "proto/util/error.h"

#define MIN_SCRATCH_BYTES (256 * KIB)

/* Random, so that no client or process takes another's handle for its own. */
static uniqd_status make_own_handle(struct region *region, uniqd_error *err) {
    uint64_t bits;
    if (TEMP_FAILURE_RETRY(getrandom(&bits, sizeof bits, 0)) != sizeof bits)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a handle");
    region->own_handle = (bits & ~DAEMON_HANDLE_BIT & ~1ULL) | (region->kind == REGION_SET ? 2 : 1);
    return UNIQD_OK;
}

/* mmap() refuses a length of 0. */
static size_t mapped_bytes(const struct region *region) { return MAX(region->bytes, 1); }

static void close_memfd(struct region *region) {
    if (region->memfd >= 0 && !region->shared) close(region->memfd);
    region->memfd = -1;
}

static void unmap(struct region *region) {
    close_memfd(region);
    key_set_release(&region->set);
    if (region->shared) shared_array_unref(region->shared);
    else if (region->data) munmap(region->data, mapped_bytes(region));
    free(region);
}

/* Regions with no handle are equal if they overlap. */
static int compare_regions(const void *left, const void *right) {
    const struct region *a = left, *b = right;
    if (a->own_handle || b->own_handle)
        return (a->own_handle > b->own_handle) - (a->own_handle < b->own_handle);
    return compare_ranges(a->data, a->bytes, b->data, b->bytes);
}

static struct region *find_equal(const struct regions *regions, const struct region *key) {
    struct region *const *node = tfind(key, &regions->index, compare_regions);
    return node ? *node : NULL;
}

/* It unmaps the region if it fails. */
static uniqd_status enlist(struct regions *regions, struct region *region, uniqd_error *err) {
    if (region->kind != REGION_SCRATCH) {
        struct region **node = tsearch(region, &regions->index, compare_regions);
        if (!node) {
            unmap(region);
            return error_set(err, UNIQD_E_NOMEM, "no memory for an array");
        }
        *node = region; /* in place of any that is freed, but still in use */
    }
    regions->shared_count += region->kind == REGION_SHARED && region->shared;
    TAILQ_INSERT_TAIL(&regions->all, region, entry);
    return UNIQD_OK;
}

static void unlist(struct regions *regions, struct region *region) {
    if (find_equal(regions, region) == region) tdelete(region, &regions->index, compare_regions);
    TAILQ_REMOVE(&regions->all, region, entry);
    regions->shared_count -= region->kind == REGION_SHARED && region->shared;
}

void regions_clear(struct regions *regions, bool keep_arrays) {
    struct region *next;
    for (struct region *region = TAILQ_FIRST(&regions->all); region; region = next) {
        next = TAILQ_NEXT(region, entry);
        region->users = 0;
        const bool is_array = region->kind == REGION_SHARED || region->kind == REGION_RESIDENT;
        if (keep_arrays && is_array && !region->is_freed) continue;
        unlist(regions, region);
        unmap(region);
    }
}

static uniqd_status make_memfd(struct region *region, uniqd_error *err) {
    region->memfd = memfd_create("uniqd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (region->memfd < 0 || ftruncate(region->memfd, (off_t)mapped_bytes(region)) ||
        fcntl(region->memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make shared memory");
    return UNIQD_OK;
}

static uniqd_status map(struct region *region, const struct channel *channel, uniqd_error *err) {
    if (region->kind == REGION_SET) return make_own_handle(region, err);
    const bool is_private = region->kind == REGION_RESIDENT;
    if (!is_private && channel_shares_memory(channel)) TRY(make_memfd(region, err));
    const int flags = (is_private ? MAP_PRIVATE : MAP_SHARED) | (region->memfd < 0 ? MAP_ANON : 0);
    void *data = mmap(NULL, mapped_bytes(region), PROT_READ | PROT_WRITE, flags, region->memfd, 0);
    if (data == MAP_FAILED)
        return error_from_errno(err, UNIQD_E_NOMEM, "cannot map %" PRIu64 " bytes", region->bytes);
    region->data = data;
    if (is_private) return make_own_handle(region, err);
    if (region->kind != REGION_SHARED || region->memfd < 0) return UNIQD_OK;
    region->shared =
        shared_array_adopt(data, region->bytes, region->memfd, channel_address(channel));
    return region->shared ? UNIQD_OK : error_set(err, UNIQD_E_NOMEM, "no memory for an array");
}

uniqd_status region_new(struct regions *regions, enum region_kind kind, uint64_t bytes,
                        struct region **out, uniqd_error *err) {
    struct region *region = malloc(sizeof *region);
    if (!region) return error_set(err, UNIQD_E_NOMEM, "no memory for an array");
    *region = (struct region){.kind = kind, .bytes = bytes, .memfd = -1, .users = 1};
    const uniqd_status status = map(region, regions->channel, err);
    if (status != UNIQD_OK) {
        unmap(region);
        return status;
    }
    TRY(enlist(regions, region, err));
    *out = region;
    return UNIQD_OK;
}

static bool is_idle_scratch(const struct region *region) {
    return region->kind == REGION_SCRATCH && !region->users;
}

uniqd_status region_acquire_scratch(struct regions *regions, uint64_t bytes,
                                    struct deadline deadline, struct region **out,
                                    uniqd_error *err) {
    struct region *best = NULL;
    struct region *region;
    TAILQ_FOREACH (region, &regions->all, entry) {
        if (!is_idle_scratch(region) || region->bytes < bytes) continue;
        /* A daemon that was declared lost may yet resume, and write to what it had mapped. */
        if (!remote_is_live(regions->channel, region->remote)) continue;
        if (!best || region->bytes <= best->bytes) best = region;
    }
    if (best) {
        best->users = 1;
        *out = best;
        return UNIQD_OK;
    }
    /* Powers of two, so that a growing array seldom needs a new region. */
    uint64_t size = MIN_SCRATCH_BYTES;
    while (size < bytes) size *= 2;
    TRY(region_new(regions, REGION_SCRATCH, size, out, err));
    return region_register(regions, *out, deadline, err);
}

/* The region that has the array's handle or, if all the array lies in it, that address. */
static struct region *find_holder(const struct regions *regions, const uniqd_array *array,
                                  char *address) {
    struct region key; /* the rest is large, and is not compared */
    key.own_handle = array->handle;
    key.data = address;
    key.bytes = 1;
    struct region *region = find_equal(regions, &key);
    if (!region || region->is_freed) return NULL;
    return array->handle || view_lies_in(array, region->data, region->bytes) ? region : NULL;
}

struct region *region_acquire(struct regions *regions, const uniqd_array *array) {
    if (!regions->index || array->handle & DAEMON_HANDLE_BIT) return NULL;
    char *start = view_start(array);
    struct region *found = find_holder(regions, array, start);
    /* An empty view may lie at the end of a region. */
    if (!found && !array->length && start) found = find_holder(regions, array, start - 1);
    if (found) found->users++;
    return found;
}

uniqd_status region_acquire_foreign(struct regions *regions, const uniqd_array *array,
                                    struct region **out, uniqd_error *err) {
    if (shared_array_count == regions->shared_count || !array->length) return UNIQD_OK;
    struct shared_array *shared = shared_array_find(array);
    if (!shared) return UNIQD_OK;
    struct region *region = malloc(sizeof *region);
    if (!region) {
        shared_array_unref(shared);
        return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
    }
    /* Only one daemon can order the jobs on an array. Any other is sent a copy. */
    const bool is_same_daemon = channel_shares_memory(regions->channel) &&
                                regions->channel->address &&
                                strcmp(regions->channel->address, shared->address) == 0;
    const int memfd = is_same_daemon ? shared->memfd : -1;
    *region = (struct region){REGION_FOREIGN, shared->data, shared->bytes,
                              memfd,          .users = 1,   .shared = shared};
    TRY(enlist(regions, region, err));
    *out = region;
    return UNIQD_OK;
}

static void discard(struct regions *regions, struct region *region, struct deadline deadline) {
    const struct remote_handle remote = region->remote;
    unlist(regions, region);
    close_memfd(region);
    channel_unlock(regions->channel); /* unmapping a gibibyte takes many milliseconds */
    unmap(region);
    channel_lock(regions->channel);
    remote_release(regions->channel, remote, deadline);
}

/* Idle scratch that can never be used, else the oldest if too much is idle, else NULL. */
static struct region *surplus_scratch(const struct regions *regions) {
    struct region *oldest = NULL;
    uint64_t idle_bytes = 0;
    struct region *region;
    TAILQ_FOREACH (region, &regions->all, entry) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE's back pointer
        if (!is_idle_scratch(region)) continue;
        if (!remote_is_live(regions->channel, region->remote)) return region;
        if (!oldest) oldest = region;
        idle_bytes += region->bytes;
    }
    return idle_bytes > SCRATCH_POOL_BYTES ? oldest : NULL;
}

void region_release(struct regions *regions, struct region *region, struct deadline deadline) {
    if (!region || --region->users) return;
    if (region->is_freed || region->kind == REGION_FOREIGN) {
        discard(regions, region, deadline);
    } else if (region->kind == REGION_SCRATCH) {
        TAILQ_REMOVE(&regions->all, region, entry);
        TAILQ_INSERT_TAIL(&regions->all, region, entry);
        while ((region = surplus_scratch(regions))) discard(regions, region, deadline);
    }
}

/* The daemon refuses jobs on a sparse file, whose pages it would be charged for. This comes after
 * registration, so that a size past a quota is refused first. */
static uniqd_status preallocate(const struct region *region, uniqd_error *err) {
    int failure;
    do failure = posix_fallocate(region->memfd, 0, (off_t)mapped_bytes(region));
    while (failure == EINTR);
    errno = failure;
    if (!failure) return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_NOMEM, "cannot get %" PRIu64 " bytes of shared memory",
                            region->bytes);
}

uniqd_status region_register(struct regions *regions, struct region *region,
                             struct deadline deadline, uniqd_error *err) {
    struct channel *channel = regions->channel;
    if (remote_is_live(channel, region->remote)) return UNIQD_OK;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_SHARE);
    outgoing.descriptor = region->memfd;
    struct remote_handle remote;
    TRY(remote_open(channel, outgoing, deadline, &remote, err));
    const uniqd_status status = WITHOUT_LOCK(channel, preallocate(region, err));
    /* Another thread may have registered it meanwhile. */
    if (status != UNIQD_OK || remote_is_live(channel, region->remote))
        remote_release(channel, remote, deadline);
    else region->remote = remote;
    if (region->kind == REGION_SCRATCH) close_memfd(region);
    return status;
}
