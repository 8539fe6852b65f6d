#include "daemon/memory/buffer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/util/error.h"

/* Below this the driver's own bounce buffer is as fast. */
#define MIN_PINNED_BYTES (256 * KIB)

static int compare_memfds(const struct buffer *a, const struct buffer *b) {
    return a->shared.inode != b->shared.inode
               ? COMPARE_NUMBERS(a->shared.inode, b->shared.inode)
               : COMPARE_NUMBERS(a->shared.filesystem, b->shared.filesystem);
}

TREE_FUNCTIONS(shared_buffers, buffer, shared.of_user, compare_memfds)

void buffer_init(struct buffer *buffer, enum buffer_kind kind, void (*release)(struct buffer *),
                 struct device *location, uint64_t bytes) {
    *buffer = (struct buffer){
        kind, release, .references = 1, .location = location, .bytes = bytes, .writable = true};
    TAILQ_INIT(&buffer->lock);
}

static void free_data(void *object) {
    struct buffer *buffer = object;
    if (buffer_is_set(buffer)) key_set_release(&buffer->set);
    struct backend *backend = buffer->location->backend;
    backend->ops->release(backend, buffer->data, MAX(buffer->bytes, 1));
}

static void release_resident(struct buffer *buffer) {
    if (buffer->host_copy) buffer->drop_host_copy(buffer);
    /* Refunded now, so that a free followed by an allocation of the same size is never refused. */
    charge_release(&buffer->charge);
    struct device *device = buffer->location;
    if (buffer->data)
        defer_free(device->loop, &device->allocator, free_data, buffer, sizeof *buffer);
    free(buffer);
}

uniqd_status buffer_new(struct device *location, uint64_t bytes, struct charge *charge,
                        struct buffer **out, uniqd_error *err) {
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        charge_release(charge);
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another array");
    }
    buffer_init(buffer, BUFFER_RESIDENT, release_resident, location, bytes);
    buffer->charge = charge_move(charge);
    *out = buffer;
    return UNIQD_OK;
}

void buffer_charge_set(struct buffer *buffer) {
    struct charge more =
        charge_for(buffer->charge.user, buffer->charge.account, key_set_bytes(&buffer->set));
    more.amount -= buffer->charge.amount;
    charge_force(&buffer->charge, more);
}

static void unpin(const struct buffer *buffer) {
    struct backend *gpu = buffer->shared.pinner->backend;
    gpu->ops->unpin(gpu, buffer->data);
}

static void unmap(uv_work_t *work) {
    struct buffer *buffer = CONTAINER_OF(work, struct buffer, shared.unmapping);
    if (buffer->shared.pinned) unpin(buffer);
    guard_unmap(&buffer->shared.map);
    if (buffer->shared.memfd >= 0) close(buffer->shared.memfd);
}

static void after_unmap(uv_work_t *work, int status) {
    struct buffer *buffer = CONTAINER_OF(work, struct buffer, shared.unmapping);
    charge_release(&buffer->shared.pinned_bytes);
    if (buffer->shared.pinner) LIST_REMOVE(buffer, shared.of_pinner);
    free(buffer);
}

static void release_shared(struct buffer *buffer) {
    RB_REMOVE(shared_buffers, &buffer->charge.user->shared_buffers, buffer);
    charge_release(&buffer->charge);
    charge_release(&buffer->shared.descriptor);
    uv_queue_work(buffer->location->loop, &buffer->shared.unmapping, unmap, after_unmap);
}

static uniqd_status map_memfd(struct buffer *buffer, int memfd, uniqd_error *err) {
    if (!buffer->bytes) return UNIQD_OK;
    TRY(charge_take(&buffer->shared.descriptor, charge_for(buffer->charge.user, ACCOUNT_FILES, 1),
                    "the array", err));
    buffer->shared.memfd = fcntl(memfd, F_DUPFD_CLOEXEC, 0);
    if (buffer->shared.memfd < 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot keep the memfd");
    TRY(memfd_map(&buffer->shared.map, memfd, buffer->bytes, buffer->writable, err));
    buffer->data = buffer->shared.map.data;
    return UNIQD_OK;
}

uniqd_status buffer_share(struct device *cpu, struct user *user, int memfd, struct buffer **out,
                          uniqd_error *err) {
    struct stat facts;
    bool writable;
    TRY(memfd_check(memfd, &facts, &writable, err));
    struct buffer sought = {.shared = {.filesystem = facts.st_dev, .inode = facts.st_ino}};
    struct buffer *buffer = RB_FIND(shared_buffers, &user->shared_buffers, &sought);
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
    TRY(buffer_new(cpu, bytes, &charge, &buffer, err));
    buffer->writable = writable;
    buffer->kind = BUFFER_SHARED;
    buffer->release = release_shared;
    buffer->shared.memfd = -1;
    buffer->shared.filesystem = facts.st_dev;
    buffer->shared.inode = facts.st_ino;
    RB_INSERT(shared_buffers, &user->shared_buffers, buffer);
    const uniqd_status status = map_memfd(buffer, memfd, err);
    if (status == UNIQD_OK) *out = buffer;
    else buffer_unref(buffer);
    return status;
}

uniqd_status buffer_check_holes(const struct buffer *buffer, uniqd_error *err) {
    if (buffer->kind != BUFFER_SHARED || !buffer->bytes) return UNIQD_OK;
    TRY(memfd_check_map(&buffer->shared.map, err));
    return memfd_check_pages(buffer->shared.memfd, err);
}

uniqd_status buffer_check_unspoiled(const struct buffer *buffer, unsigned spoil_count,
                                    uniqd_error *err) {
    if (buffer->spoil_count == spoil_count) return UNIQD_OK;
    return error_set(err, UNIQD_E_CANCELLED,
                     "the job in place that this waited for stopped midway, so the array's "
                     "contents are undefined");
}

static void pin_memory(struct work_item *item) {
    struct buffer *buffer = CONTAINER_OF(item, struct buffer, shared.pin);
    struct backend *gpu = buffer->shared.pinner->backend;
    buffer->shared.has_pin_worked = buffer_check_holes(buffer, NULL) == UNIQD_OK &&
                                    gpu->ops->pin(gpu, buffer->data, buffer->bytes);
}

static void unpin_memory(struct work_item *item) {
    struct buffer *buffer = CONTAINER_OF(item, struct buffer, shared.pin);
    unpin(buffer);
    buffer->shared.has_pin_worked = false;
}

static void forget_pinner(struct buffer *buffer) {
    LIST_REMOVE(buffer, shared.of_pinner);
    buffer->shared.pinner = NULL;
}

static void after_change(struct work_item *item) {
    struct buffer *buffer = CONTAINER_OF(item, struct buffer, shared.pin);
    if (buffer->shared.pinned) forget_pinner(buffer); /* it was unpinned, and may be pinned again */
    buffer->shared.is_changing = false;
    buffer->shared.pinned = buffer->shared.has_pin_worked;
    if (!buffer->shared.pinned) charge_release(&buffer->shared.pinned_bytes);
    rwlock_release(&buffer->lock, &buffer->shared.pinning);
    buffer_unref(buffer);
}

static void start_change(struct lock_ticket *ticket) {
    struct buffer *buffer = ticket->owner;
    buffer->shared.pin = (struct work_item){
        .run = buffer->shared.pinned ? unpin_memory : pin_memory, .done = after_change};
    work_start(&buffer->shared.pin, buffer->charge.user, WORK_PIN_OR_DISK);
}

/* As a writer, so that no copy is in flight while the driver changes how it sees the pages. */
static void queue_change(struct buffer *buffer) {
    buffer->shared.is_changing = true;
    buffer->shared.pinning = (struct lock_ticket){
        .writes = true, .on_granted = start_change, .owner = buffer_ref(buffer)};
    rwlock_acquire(&buffer->lock, &buffer->shared.pinning);
}

static struct charge pinning_of(const struct buffer *buffer) {
    return charge_for(buffer->charge.user, ACCOUNT_PINNED, buffer->bytes);
}

bool buffer_can_pin(const struct buffer *buffer) {
    return buffer->kind == BUFFER_SHARED && buffer->writable && !buffer->shared.pinner &&
           buffer->bytes >= MIN_PINNED_BYTES && charge_shortage(pinning_of(buffer)) == NO_SHORTAGE;
}

void buffer_pin_for(struct buffer *buffer, struct device *gpu) {
    if (!device_has_context(gpu) || !buffer_can_pin(buffer) ||
        buffer_check_holes(buffer, NULL) != UNIQD_OK)
        return;
    charge_force(&buffer->shared.pinned_bytes, pinning_of(buffer));
    buffer->shared.pinner = gpu;
    LIST_INSERT_HEAD(&gpu->pinned, buffer, shared.of_pinner);
    queue_change(buffer);
}

bool buffers_unpin_for(struct device *gpu) {
    bool any_left = false;
    for (struct buffer *buffer = LIST_FIRST(&gpu->pinned), *next; buffer; buffer = next) {
        next = LIST_NEXT(buffer, shared.of_pinner);
        const bool is_busy = buffer->shared.is_changing || !buffer->references;
        if (is_busy || buffer->shared.pinned) {
            any_left = true;
            if (!is_busy) queue_change(buffer);
        } else {
            forget_pinner(buffer);
        }
    }
    return any_left;
}
