#include "daemon/buffer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/disposal.h"
#include "daemon/import.h"
#include "proto/error.h"

/* Below this the driver's own bounce buffer is as fast. */
#define MIN_PINNED_BYTES (256 * KIB)

uniqd_status buffer_new(struct buffers *buffers, struct device *home, uint64_t bytes,
                        struct charge *charge, struct buffer **out, uniqd_error *err) {
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        charge_release(charge);
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another array");
    }
    *buffer = (struct buffer){.buffers = buffers,
                              .references = 1,
                              .home = home,
                              .charge = charge_move(charge),
                              .bytes = bytes,
                              .writable = true};
    TAILQ_INIT(&buffer->claims);
    *out = buffer;
    return UNIQD_OK;
}

uniqd_status buffer_view(struct buffers *buffers, struct device *cpu, struct user *user,
                         struct stored *stored, const struct store_member *member,
                         struct buffer **out, uniqd_error *err) {
    TRY(buffer_new(buffers, cpu, member->bytes, &(struct charge){0}, out, err));
    (*out)->data = member->described.array.data;
    (*out)->writable = false;
    view_open(&(*out)->view, stored, member, user);
    return UNIQD_OK;
}

static void release_resident(void *thing) {
    const struct buffer *buffer = thing;
    struct backend *home = buffer->home->backend;
    home->ops->release(home, buffer->data, MAX(buffer->bytes, 1));
}

static void unmap(uv_work_t *work) {
    struct buffer *buffer = CONTAINER_OF(work, struct buffer, unmapping);
    if (buffer->shared.pinned)
        buffer->shared.pinner->ops->unpin(buffer->shared.pinner, buffer->data);
    if (buffer->data) munmap(buffer->data, buffer->bytes);
    if (buffer->shared.memfd >= 0) close(buffer->shared.memfd);
}

static void after_unmap(uv_work_t *work, int status) {
    struct buffer *buffer = CONTAINER_OF(work, struct buffer, unmapping);
    charge_release(&buffer->shared.pinned_bytes);
    if (buffer->shared.pinner) LIST_REMOVE(buffer, shared.of_pinner);
    free(buffer);
}

struct buffer *buffer_ref(struct buffer *buffer) {
    buffer->references++;
    return buffer;
}

void buffer_unref(struct buffer *buffer) {
    if (--buffer->references) return;
    uv_loop_t *loop = buffer->buffers->loop;
    /* Refunded now, so that a free followed by an allocation of the same size is never refused. */
    charge_release(&buffer->charge);
    if (buffer->is_shared) {
        charge_release(&buffer->shared.descriptor);
        LIST_REMOVE(buffer, shared.link);
        uv_queue_work(loop, &buffer->unmapping, unmap, after_unmap);
        return;
    }
    if (buffer->view.stored) view_close(&buffer->view);
    else if (buffer->import) import_close(buffer->import);
    else if (buffer->data) dispose(loop, buffer->home, release_resident, buffer, sizeof *buffer);
    free(buffer);
}

uniqd_status memfd_check(int memfd, struct stat *facts, bool *writable, uniqd_error *err) {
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

static struct buffer *find_shared(struct buffers *buffers, const struct user *user,
                                  const struct stat *facts) {
    struct buffer *buffer;
    LIST_FOREACH (buffer, &buffers->shared, shared.link)
        if (buffer->shared.inode == facts->st_ino && buffer->shared.filesystem == facts->st_dev &&
            buffer->charge.user == user)
            return buffer;
    return NULL;
}

static uniqd_status map_memfd(struct buffer *buffer, int memfd, uniqd_error *err) {
    if (!buffer->bytes) return UNIQD_OK;
    TRY(charge_take(&buffer->shared.descriptor, charge_for(buffer->charge.user, ACCOUNT_FILES, 1),
                    "the array", err));
    buffer->shared.memfd = fcntl(memfd, F_DUPFD_CLOEXEC, 0);
    if (buffer->shared.memfd < 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot keep the memfd");
    const int protection = PROT_READ | (buffer->writable ? PROT_WRITE : 0);
    void *data = mmap(NULL, buffer->bytes, protection, MAP_SHARED, memfd, 0);
    if (data == MAP_FAILED) return error_from_errno(err, UNIQD_E_NOMEM, "cannot map the memfd");
    /* Clients' data has no place in the daemon's core dumps. */
    madvise(data, buffer->bytes, MADV_DONTDUMP);
    buffer->data = data;
    return UNIQD_OK;
}

uniqd_status buffer_share(struct buffers *buffers, struct device *cpu, struct user *user, int memfd,
                          struct buffer **out, uniqd_error *err) {
    struct stat facts;
    bool writable;
    TRY(memfd_check(memfd, &facts, &writable, err));
    struct buffer *buffer = find_shared(buffers, user, &facts);
    if (buffer && (buffer->bytes != (uint64_t)facts.st_size || buffer->writable != writable))
        return error_set(err, UNIQD_E_INVALID,
                         "the memfd is already shared with another size or access; release that "
                         "handle first");
    if (buffer) {
        *out = buffer_ref(buffer);
        return UNIQD_OK;
    }

    const uint64_t bytes = (uint64_t)facts.st_size;
    struct charge charge = {0};
    TRY(charge_take(&charge, charge_for(user, ACCOUNT_HOST, bytes), "the array", err));
    TRY(buffer_new(buffers, cpu, bytes, &charge, &buffer, err));
    buffer->writable = writable;
    buffer->is_shared = true;
    buffer->shared.memfd = -1;
    buffer->shared.filesystem = facts.st_dev;
    buffer->shared.inode = facts.st_ino;
    LIST_INSERT_HEAD(&buffers->shared, buffer, shared.link);
    const uniqd_status status = map_memfd(buffer, memfd, err);
    if (status == UNIQD_OK) *out = buffer;
    else buffer_unref(buffer);
    return status;
}

uniqd_status buffer_check_solid(const struct buffer *buffer, uniqd_error *err) {
    struct stat facts;
    if (!buffer->is_shared || !buffer->bytes) return UNIQD_OK;
    if (fstat(buffer->shared.memfd, &facts) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read the memfd's size");
    if (facts.st_blocks * S_BLKSIZE >= facts.st_size) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "the shared memory has holes, whose pages the daemon would have to pay for; "
                     "fallocate() the whole memfd, and punch none");
}

static void pin_memory(struct errand *errand) {
    struct buffer *buffer = CONTAINER_OF(errand, struct buffer, shared.pin);
    struct backend *gpu = buffer->shared.pinner;
    buffer->shared.has_pin_worked = buffer_check_solid(buffer, NULL) == UNIQD_OK &&
                                    gpu->ops->pin(gpu, buffer->data, buffer->bytes);
}

static void unpin_memory(struct errand *errand) {
    struct buffer *buffer = CONTAINER_OF(errand, struct buffer, shared.pin);
    buffer->shared.pinner->ops->unpin(buffer->shared.pinner, buffer->data);
    buffer->shared.has_pin_worked = false;
}

static void after_change(struct errand *errand) {
    struct buffer *buffer = CONTAINER_OF(errand, struct buffer, shared.pin);
    buffer->shared.is_changing = false;
    buffer->shared.pinned = buffer->shared.has_pin_worked;
    if (!buffer->shared.pinned) charge_release(&buffer->shared.pinned_bytes);
    claim_drop(&buffer->claims, &buffer->shared.pinning);
    buffer_unref(buffer);
}

static void start_change(struct claim *claim) {
    struct buffer *buffer = claim->owner;
    buffer->shared.pin = (struct errand){.run = buffer->shared.pinned ? unpin_memory : pin_memory,
                                         .done = after_change};
    errand_start(&buffer->shared.pin, buffer->charge.user, ERRAND_PIN_OR_DISK);
}

/* As a writer, so that no copy is in flight while the driver changes how it sees the pages. */
static void queue_change(struct buffer *buffer) {
    buffer->shared.is_changing = true;
    buffer->shared.pinning =
        (struct claim){.writes = true, .on_granted = start_change, .owner = buffer_ref(buffer)};
    claim_add(&buffer->claims, &buffer->shared.pinning);
}

static struct charge pinning_of(const struct buffer *buffer) {
    return charge_for(buffer->charge.user, ACCOUNT_PINNED, buffer->bytes);
}

bool buffer_can_pin(const struct buffer *buffer) {
    return buffer->is_shared && buffer->writable && !buffer->shared.pinner &&
           buffer->bytes >= MIN_PINNED_BYTES && charge_shortage(pinning_of(buffer)) == NO_SHORTAGE;
}

void buffer_pin_for(struct buffer *buffer, struct backend *gpu) {
    if (!buffer_can_pin(buffer) || buffer_check_solid(buffer, NULL) != UNIQD_OK) return;
    charge_force(&buffer->shared.pinned_bytes, pinning_of(buffer));
    buffer->shared.pinner = gpu;
    LIST_INSERT_HEAD(&buffer->buffers->with_pinner, buffer, shared.of_pinner);
    queue_change(buffer);
}

bool buffers_unpin_for(struct buffers *buffers, const struct backend *gpu) {
    bool any_left = false;
    for (struct buffer *buffer = LIST_FIRST(&buffers->with_pinner), *next; buffer; buffer = next) {
        next = LIST_NEXT(buffer, shared.of_pinner);
        if (buffer->shared.pinner != gpu) continue;
        const bool is_busy = buffer->shared.is_changing || !buffer->references;
        if (is_busy || buffer->shared.pinned) {
            any_left = true;
            if (!is_busy) queue_change(buffer);
        } else {
            LIST_REMOVE(buffer, shared.of_pinner);
            buffer->shared.pinner = NULL;
        }
    }
    return any_left;
}
