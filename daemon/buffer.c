#include "daemon/buffer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "proto/error.h"

/* Below this the driver's own bounce buffer is as fast. */
#define MIN_PINNED_BYTES (256 * KIB)

static uniqd_status buffer_new(struct buffers *buffers, struct device *home, uint64_t bytes,
                               struct buffer **out, uniqd_error *err) {
    TRY(device_charge(home, "the array", bytes, err));
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        device_refund(home, bytes);
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another array");
    }
    *buffer = (struct buffer){
        .buffers = buffers, .references = 1, .home = home, .bytes = bytes, .writable = true};
    TAILQ_INIT(&buffer->claims);
    *out = buffer;
    return UNIQD_OK;
}

static struct buffer *buffer_of(uv_work_t *work) { return CONTAINER_OF(work, struct buffer, work); }

/* A back end allocates at least one byte. */
static uint64_t allocated_bytes(const struct buffer *buffer) { return MAX(buffer->bytes, 1); }

static void release_memory(uv_work_t *work) {
    struct buffer *buffer = buffer_of(work);
    struct backend *home = buffer->home->backend;
    if (!buffer->data) return;
    if (buffer->shared.pinned)
        buffer->shared.pinner->ops->unpin(buffer->shared.pinner, buffer->data);
    if (buffer->is_shared) munmap(buffer->data, buffer->bytes);
    else home->ops->release(home, buffer->data, allocated_bytes(buffer));
}

static void after_release(uv_work_t *work, int status) {
    struct buffer *buffer = buffer_of(work);
    if (buffer->shared.pinned) buffer->buffers->pinned_bytes -= buffer->bytes;
    free(buffer);
}

struct buffer *buffer_ref(struct buffer *buffer) {
    buffer->references++;
    return buffer;
}

void buffer_unref(struct buffer *buffer) {
    if (--buffer->references) return;
    /* Refunded now, so that a free followed by an allocation of the same size is never refused. */
    device_refund(buffer->home, buffer->bytes);
    if (buffer->is_shared) LIST_REMOVE(buffer, shared.link);
    uv_queue_work(buffer->buffers->loop, &buffer->work, release_memory, after_release);
}

static void allocate_memory(uv_work_t *work) {
    struct buffer *buffer = buffer_of(work);
    struct allocation *allocation = work->data;
    struct backend *home = buffer->home->backend;
    allocation->status =
        home->ops->alloc(home, allocated_bytes(buffer), (void **)&buffer->data, &allocation->error);
}

static void after_allocate(uv_work_t *work, int status) {
    struct allocation *allocation = work->data;
    if (allocation->status != UNIQD_OK) buffer_unref(allocation->buffer);
    allocation->done(allocation);
}

void buffer_allocate(struct buffers *buffers, struct device *home, uint64_t bytes,
                     struct allocation *allocation) {
    allocation->status = buffer_new(buffers, home, bytes, &allocation->buffer, &allocation->error);
    if (allocation->status != UNIQD_OK) {
        allocation->done(allocation);
        return;
    }
    allocation->buffer->work.data = allocation;
    uv_queue_work(buffers->loop, &allocation->buffer->work, allocate_memory, after_allocate);
}

/* Touching a mapping past its file's end, or a hole in huge pages, would kill the daemon. */
static uniqd_status check_memfd(int memfd, struct stat *facts, bool *writable, uniqd_error *err) {
    const int seals = fcntl(memfd, F_GET_SEALS);
    struct statfs filesystem;
    if (seals < 0 || fstatfs(memfd, &filesystem) != 0 || filesystem.f_type != TMPFS_MAGIC)
        return error_set(err, UNIQD_E_INVALID,
                         "the descriptor is not a sealed memfd of ordinary pages");
    if (!(seals & F_SEAL_SHRINK))
        return error_set(err, UNIQD_E_INVALID,
                         "the memfd is not sealed against shrinking; add F_SEAL_SHRINK");
    /* After the seals, so that the size cannot have shrunk since. */
    if (fstat(memfd, facts) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read the memfd's size");
    const int access = fcntl(memfd, F_GETFL);
    if (access < 0 || (access & O_ACCMODE) == O_WRONLY)
        return error_set(err, UNIQD_E_INVALID, "the memfd is not open for reading");
    *writable = (access & O_ACCMODE) == O_RDWR && !(seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE));
    return UNIQD_OK;
}

static struct buffer *find_shared(struct buffers *buffers, uid_t uid, const struct stat *facts) {
    struct buffer *buffer;
    LIST_FOREACH (buffer, &buffers->shared, shared.link)
        if (buffer->shared.inode == facts->st_ino && buffer->shared.filesystem == facts->st_dev &&
            buffer->shared.uid == uid)
            return buffer;
    return NULL;
}

static uniqd_status map_memfd(struct buffer *buffer, int memfd, uniqd_error *err) {
    if (!buffer->bytes) return UNIQD_OK;
    const int protection = PROT_READ | (buffer->writable ? PROT_WRITE : 0);
    void *data = mmap(NULL, buffer->bytes, protection, MAP_SHARED, memfd, 0);
    if (data == MAP_FAILED) return error_from_errno(err, UNIQD_E_NOMEM, "cannot map the memfd");
    /* Clients' data has no place in the daemon's core dumps. */
    madvise(data, buffer->bytes, MADV_DONTDUMP);
    buffer->data = data;
    return UNIQD_OK;
}

uniqd_status buffer_share(struct buffers *buffers, struct device *cpu, uid_t uid, int memfd,
                          struct buffer **out, uniqd_error *err) {
    struct stat facts;
    bool writable;
    TRY(check_memfd(memfd, &facts, &writable, err));
    struct buffer *buffer = find_shared(buffers, uid, &facts);
    if (buffer && (buffer->bytes != (uint64_t)facts.st_size || buffer->writable != writable))
        return error_set(err, UNIQD_E_INVALID,
                         "the memfd is already shared with another size or access; release that "
                         "handle first");
    if (buffer) {
        *out = buffer_ref(buffer);
        return UNIQD_OK;
    }

    TRY(buffer_new(buffers, cpu, (uint64_t)facts.st_size, &buffer, err));
    buffer->writable = writable;
    buffer->is_shared = true;
    buffer->shared.uid = uid;
    buffer->shared.filesystem = facts.st_dev;
    buffer->shared.inode = facts.st_ino;
    LIST_INSERT_HEAD(&buffers->shared, buffer, shared.link);
    const uniqd_status status = map_memfd(buffer, memfd, err);
    if (status == UNIQD_OK) *out = buffer;
    else buffer_unref(buffer);
    return status;
}

static void pin_memory(uv_work_t *work) {
    struct buffer *buffer = buffer_of(work);
    struct backend *gpu = buffer->shared.pinner;
    buffer->shared.pinned = gpu->ops->pin(gpu, buffer->data, buffer->bytes);
}

static void after_pin(uv_work_t *work, int status) {
    struct buffer *buffer = buffer_of(work);
    if (!buffer->shared.pinned) buffer->buffers->pinned_bytes -= buffer->bytes;
    claim_drop(&buffer->claims, &buffer->shared.pinning);
    buffer_unref(buffer);
}

static void start_pinning(struct claim *claim) {
    struct buffer *buffer = claim->owner;
    uv_queue_work(buffer->buffers->loop, &buffer->work, pin_memory, after_pin);
}

bool buffer_can_pin(const struct buffer *buffer) {
    const struct buffers *buffers = buffer->buffers;
    return buffer->is_shared && buffer->writable && !buffer->shared.pinner &&
           buffer->bytes >= MIN_PINNED_BYTES &&
           buffer->bytes <= buffers->pinned_limit - buffers->pinned_bytes;
}

void buffer_pin_for(struct buffer *buffer, struct backend *gpu) {
    struct buffers *buffers = buffer->buffers;
    if (!buffer_can_pin(buffer)) return;
    buffers->pinned_bytes += buffer->bytes;
    buffer->shared.pinner = gpu;
    /* As a writer, so that no copy is in flight while the driver changes how it sees the pages. */
    buffer->shared.pinning =
        (struct claim){.writes = true, .on_granted = start_pinning, .owner = buffer_ref(buffer)};
    claim_add(&buffer->claims, &buffer->shared.pinning);
}
