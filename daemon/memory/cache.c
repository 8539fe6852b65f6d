#include "daemon/memory/cache.h"

#include <stdlib.h>

enum { MAX_COPIES = 16384 }; /* on a GPU, since eviction walks them all */

static void copy_free(struct copy *copy) {
    buffer_unref(copy->buffer);
    free(copy);
}

void copy_evict(struct copy *copy) {
    struct device *gpu = copy->buffer->location;
    TAILQ_REMOVE(&gpu->copies, copy, by_use);
    *copy->slot = NULL;
    copy->is_evicted = true;
    gpu->copy_evictions++;
    gpu->copy_count--;
    gpu->copy_bytes -= copy->buffer->charge.amount;
    if (!copy->is_loading) copy_free(copy);
}

struct copy *cache_insert(struct buffer *buffer, struct copy **slot) {
    struct copy *copy = malloc(sizeof *copy);
    if (!copy) {
        buffer_unref(buffer);
        return NULL;
    }
    struct device *gpu = buffer->location;
    *copy = (struct copy){.buffer = buffer, .slot = slot, .used_us = now_us(), .is_loading = true};
    *slot = copy;
    TAILQ_INSERT_TAIL(&gpu->copies, copy, by_use);
    gpu->copy_loads++;
    gpu->copy_bytes += buffer->charge.amount;
    if (++gpu->copy_count > MAX_COPIES) copy_evict(TAILQ_FIRST(&gpu->copies));
    return copy;
}

void copy_end_load(struct copy *copy) {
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
}

struct buffer *copy_use(struct copy *copy) {
    struct device *gpu = copy->buffer->location;
    copy->used_us = now_us();
    gpu->copy_uses++;
    TAILQ_REMOVE(&gpu->copies, copy, by_use);
    TAILQ_INSERT_TAIL(&gpu->copies, copy, by_use);
    return buffer_ref(copy->buffer);
}

void copy_end_use(struct buffer *buffer) {
    device_note_refund(buffer->location); /* it can be evicted now */
    buffer_unref(buffer);
}

static bool is_unused(const struct copy *copy) {
    return !copy->is_loading && copy->buffer->references == 1;
}

static bool would_fit_without_unused(const struct device *device, struct charge wanted) {
    uint64_t of_user = 0, of_all = 0;
    const struct copy *copy;
    TAILQ_FOREACH (copy, &device->copies, by_use) {
        if (of_user >= wanted.amount) break;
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
        if (wanted.amount + device->copy_bytes > most) evict_for(device, &rest, true);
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

bool cache_evict_one(struct device *device, const struct user *user) {
    struct copy *copy;
    TAILQ_FOREACH (copy, &device->copies, by_use)
        if (is_unused(copy) && (!user || copy->buffer->charge.user == user)) break;
    if (copy) copy_evict(copy);
    return copy != NULL;
}

void cache_clear(struct device *device) {
    for (struct copy *copy = TAILQ_FIRST(&device->copies), *next; copy; copy = next) {
        next = TAILQ_NEXT(copy, by_use);
        copy_evict(copy);
    }
}
