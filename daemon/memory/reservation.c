#include "daemon/memory/reservation.h"

#include "daemon/memory/cache.h"
#include "proto/util/error.h"

/* Small jobs must not wait behind large ones, and they take too little to starve them. */
#define MAX_OVERTAKING_BYTES (16 * MIB)

/* A waiter that is over its own quota holds up only its own user. */
static bool must_queue(const struct device *device, struct charge wanted,
                       const struct memory_waiter *self) {
    if (wanted.amount <= MAX_OVERTAKING_BYTES) return false;
    const struct memory_waiter *ahead = TAILQ_FIRST(&device->memory_waiters);
    for (; ahead != self; ahead = TAILQ_NEXT(ahead, in_queue))
        if (ahead->wanted.user == wanted.user || charge_shortage(ahead->wanted) != OVER_QUOTA)
            return true;
    return false;
}

static bool take_in_order(struct device *device, struct charge *charge, struct charge wanted,
                          const struct memory_waiter *self) {
    device->was_used = true;
    if (!device_has_context(device)) {
        device_want_context(device);
        return false;
    }
    if (must_queue(device, wanted, self) || !cache_evict_for(device, wanted, self != NULL))
        return false;
    charge_force(charge, wanted);
    return true;
}

bool reservation_try(struct device *device, struct charge *charge, struct charge wanted) {
    return take_in_order(device, charge, wanted, NULL);
}

struct copy *reservation_try_copy(struct device *device, struct user *user, uint64_t bytes,
                                  struct copy **slot) {
    struct charge wanted = charge_for(user, device->slot, bytes), charge = {0};
    wanted.is_reclaimable = true;
    struct buffer *buffer;
    if (!reservation_try(device, &charge, wanted) ||
        buffer_new(device, bytes, &charge, &buffer, NULL) != UNIQD_OK)
        return NULL;
    return cache_insert(buffer, slot);
}

static struct memory_waiters *queue_of(const struct device *device,
                                       const struct memory_waiter *waiter) {
    return &waiter->wanted.user->shares[device->slot].memory_waiters;
}

uniqd_status reservation_wait(struct device *device, struct memory_waiter *waiter,
                              uniqd_error *err) {
    TRY(charge_check_possible(waiter->wanted, waiter->what, err));
    if (reservation_try(device, waiter->charge, waiter->wanted)) return UNIQD_OK;
    if (TAILQ_EMPTY(queue_of(device, waiter)))
        TAILQ_INSERT_TAIL(&device->memory_waiters, waiter, in_queue);
    TAILQ_INSERT_TAIL(queue_of(device, waiter), waiter, of_user);
    device_note_refund(device); /* the review evicts copies that are in use */
    return UNIQD_E_AGAIN;
}

void reservation_withdraw(struct device *device, struct memory_waiter *waiter) {
    if (waiter == TAILQ_FIRST(queue_of(device, waiter))) {
        struct memory_waiter *next = TAILQ_NEXT(waiter, of_user);
        TAILQ_REMOVE(&device->memory_waiters, waiter, in_queue);
        if (next) TAILQ_INSERT_TAIL(&device->memory_waiters, next, in_queue);
    }
    TAILQ_REMOVE(queue_of(device, waiter), waiter, of_user);
    device_note_refund(device); /* those behind it may now go */
}

static void review(struct device *device, struct memory_waiter *waiter) {
    uniqd_error error;
    const uniqd_status status = charge_check_possible(waiter->wanted, waiter->what, &error);
    if (status == UNIQD_OK && !take_in_order(device, waiter->charge, waiter->wanted, waiter))
        return;
    reservation_withdraw(device, waiter);
    waiter->answer(waiter, status, &error);
}

void reservation_review(struct device *device) {
    const uint64_t *refunds = &device->accounting->refunds[device->slot];
    while (device->refunds_reviewed != *refunds) {
        device->refunds_reviewed = *refunds;
        for (struct memory_waiter *waiter = TAILQ_FIRST(&device->memory_waiters), *next; waiter;
             waiter = next) {
            next = TAILQ_NEXT(waiter, in_queue);
            review(device, waiter);
        }
    }
}

void reservation_refuse_all(struct device *device, uniqd_status status, const uniqd_error *error) {
    for (struct memory_waiter *waiter; (waiter = TAILQ_FIRST(&device->memory_waiters));) {
        reservation_withdraw(device, waiter);
        waiter->answer(waiter, status, error);
    }
}
