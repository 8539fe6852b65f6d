#include "daemon/memory/cache.h"

#include <stdlib.h>

#include "daemon/memory/reservation.h"
#include "proto/util/error.h"

enum { MAX_COPIES = 16384 }; /* on a GPU, since making room walks them all */

static void copy_free(struct copy *copy) {
    buffer_unref(copy->buffer);
    free(copy);
}

static void unlist(struct copy *copy) {
    struct device *gpu = copy->buffer->location;
    TAILQ_REMOVE(&gpu->copies, copy, by_use);
    copy->version->members[copy->member->index].copy = NULL;
    copy->is_evicted = true;
    gpu->copy_evictions++;
    gpu->copy_count--;
    gpu->copy_bytes -= copy->buffer->charge.amount;
}

void copy_evict(struct copy *copy) {
    unlist(copy);
    if (!copy->is_loading) copy_free(copy);
}

/* In a staging buffer's worth at a time, so that other jobs' copies get their turn on the bus. */
static uniqd_status load_chunk(struct copy *copy, uniqd_error *err) {
    struct buffer *buffer = copy->buffer;
    struct backend *gpu = buffer->location->backend;
    const char *from = copy->member->described.array.data;
    if (!buffer->data) TRY(gpu->ops->reserve(gpu, buffer->bytes, (void **)&buffer->data, err));
    const uint64_t end = MIN(copy->loaded_bytes + DISK_CHUNK_BYTES, buffer->bytes);
    while (copy->loaded_bytes < end) {
        const uint64_t at = copy->loaded_bytes, bytes = MIN(end - at, STAGING_BYTES);
        TRY(store_file_verify(copy->version->file, from + at, bytes, err));
        TRY(gpu->ops->copy(gpu, buffer->data + at, from + at, bytes, err));
        copy->loaded_bytes += bytes;
    }
    return store_file_check(copy->version->file, err);
}

/* Whoever waits for a load that fails reads the file instead, and meets the same trouble there. */
static void run_load(struct work_item *item) {
    struct copy *copy = CONTAINER_OF(item, struct copy, load);
    copy->status = load_chunk(copy, &(uniqd_error){0});
}

static void after_load(struct work_item *item) {
    struct copy *copy = CONTAINER_OF(item, struct copy, load);
    struct version *version = copy->version;
    if (copy->status != UNIQD_OK && !copy->is_evicted) unlist(copy);
    if (!copy->is_evicted && copy->loaded_bytes < copy->buffer->bytes) {
        work_start(item, copy->buffer->charge.user, WORK_PIN_OR_DISK);
        return;
    }
    /* One that wakes may evict the copy. */
    LIST_HEAD(, copy_waiter) woken = {0};
    struct copy_waiter *waiter;
    while ((waiter = LIST_FIRST(&copy->waiters))) {
        LIST_REMOVE(waiter, link);
        LIST_INSERT_HEAD(&woken, waiter, link);
    }
    copy->is_loading = false;
    if (copy->is_evicted) copy_free(copy);
    while ((waiter = LIST_FIRST(&woken))) {
        LIST_REMOVE(waiter, link);
        waiter->wake(waiter);
    }
    version_unref(version);
}

struct copy *copy_load(struct buffers *buffers, struct device *gpu, struct user *user,
                       struct version *version, const struct store_member *member) {
    struct charge wanted = charge_for(user, gpu->slot, member->bytes), charge = {0};
    wanted.is_reclaimable = true;
    if (!device_serves(gpu)) return NULL;
    if (version->is_retired || !member->bytes || !reservation_try(gpu, &charge, wanted))
        return NULL;
    struct buffer *buffer;
    if (buffer_new(buffers, gpu, member->bytes, &charge, &buffer, NULL) != UNIQD_OK) return NULL;
    struct copy *copy = malloc(sizeof *copy);
    if (!copy) {
        buffer_unref(buffer);
        return NULL;
    }
    *copy = (struct copy){.version = version_ref(version),
                          .member = member,
                          .buffer = buffer,
                          .used_us = now_us(),
                          .is_loading = true,
                          .load = {.run = run_load, .done = after_load}};
    version->members[member->index].copy = copy;
    TAILQ_INSERT_TAIL(&gpu->copies, copy, by_use);
    gpu->copy_loads++;
    gpu->copy_bytes += buffer->charge.amount;
    if (++gpu->copy_count > MAX_COPIES) copy_evict(TAILQ_FIRST(&gpu->copies));
    work_start(&copy->load, user, WORK_PIN_OR_DISK);
    return copy;
}

struct buffer *copy_use(struct copy *copy) {
    struct device *gpu = copy->buffer->location;
    copy->used_us = now_us();
    gpu->copy_uses++;
    TAILQ_REMOVE(&gpu->copies, copy, by_use);
    TAILQ_INSERT_TAIL(&gpu->copies, copy, by_use);
    return buffer_ref(copy->buffer);
}

static bool is_unused(const struct copy *copy) {
    return !copy->is_loading && copy->buffer->references == 1;
}

static bool would_fit_without_unused(const struct device *device, struct charge wanted) {
    uint64_t of_user = 0, of_all = 0;
    const struct copy *copy;
    TAILQ_FOREACH (copy, &device->copies, by_use) {
        const struct charge *charge = &copy->buffer->charge;
        if (is_unused(copy)) of_all += charge->amount;
        if (is_unused(copy) && charge->user == wanted.user) of_user += charge->amount;
    }
    struct charge past_own = wanted, past_all = wanted;
    past_own.amount -= MIN(of_user, wanted.amount);
    past_all.amount -= MIN(of_all, wanted.amount);
    return charge_shortage(past_own) != OVER_QUOTA && charge_shortage(past_all) == NO_SHORTAGE;
}

/* `wanted` shrinks by what will come back later. */
static void evict_for(struct device *device, struct charge *wanted, bool in_use_too) {
    for (struct copy *copy = TAILQ_FIRST(&device->copies), *next; copy; copy = next) {
        next = TAILQ_NEXT(copy, by_use);
        const struct charge *charge = &copy->buffer->charge;
        const enum shortage shortage = charge_shortage(*wanted);
        if (shortage == NO_SHORTAGE) return;
        if (shortage == OVER_QUOTA && charge->user != wanted->user) continue;
        if (!is_unused(copy) && !in_use_too) continue;
        if (!is_unused(copy)) wanted->amount -= MIN(charge->amount, wanted->amount);
        copy_evict(copy);
        /* With the quota met, the copies of others that were passed over come first. */
        if (shortage != charge_shortage(*wanted)) next = TAILQ_FIRST(&device->copies);
    }
}

bool cache_evict_for(struct device *device, struct charge wanted, bool may_wait) {
    if (charge_shortage(wanted) == NO_SHORTAGE) return true;
    struct charge rest = wanted;
    if (would_fit_without_unused(device, wanted)) {
        evict_for(device, &rest, false);
    } else if (may_wait) {
        /* Scratch comes back by itself, so only copies that stand in the way even then must go. */
        const uint64_t most = charge_most(wanted.user, wanted.account);
        if (wanted.amount + cache_bytes(device) > most) evict_for(device, &rest, true);
    }
    return charge_shortage(wanted) == NO_SHORTAGE;
}

bool cache_evict_unused(struct device *device, uint64_t by_us) {
    bool any = false;
    for (struct copy *copy = TAILQ_FIRST(&device->copies), *next; copy; copy = next) {
        next = TAILQ_NEXT(copy, by_use);
        if (!is_unused(copy) || copy->used_us > by_us) continue;
        copy_evict(copy);
        any = true;
    }
    return any;
}

void cache_clear(struct device *device) {
    for (struct copy *copy = TAILQ_FIRST(&device->copies), *next; copy; copy = next) {
        next = TAILQ_NEXT(copy, by_use);
        copy_evict(copy);
    }
}

uint64_t cache_bytes(const struct device *device) { return device->copy_bytes; }
