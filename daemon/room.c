#include "daemon/room.h"

#include "daemon/cache.h"
#include "daemon/user.h"
#include "proto/util/error.h"

/* Small jobs must not wait behind large ones, and they take too little to starve them. */
#define MAX_OVERTAKING_BYTES (16 * MIB)

/* A demand that is over its own quota holds up only its own user. */
static bool must_queue(const struct device *device, struct charge wanted,
                       const struct demand *self) {
    if (wanted.amount <= MAX_OVERTAKING_BYTES) return false;
    const struct demand *ahead = TAILQ_FIRST(&device->demands);
    for (; ahead != self; ahead = TAILQ_NEXT(ahead, in_line))
        if (ahead->wanted.user == wanted.user || charge_shortage(ahead->wanted) != OVER_QUOTA)
            return true;
    return false;
}

static bool take_in_turn(struct device *device, struct charge *charge, struct charge wanted,
                         const struct demand *self) {
    if (must_queue(device, wanted, self) || !cache_make_room(device, wanted, self != NULL))
        return false;
    charge_force(charge, wanted);
    return true;
}

bool room_take(struct device *device, struct charge *charge, struct charge wanted) {
    return take_in_turn(device, charge, wanted, NULL);
}

static struct demand_queue *queue_of(const struct device *device, const struct demand *demand) {
    return &demand->wanted.user->shares[device->slot].demands;
}

uniqd_status room_demand(struct device *device, struct demand *demand, uniqd_error *err) {
    TRY(charge_check_possible(demand->wanted, demand->what, err));
    if (room_take(device, demand->charge, demand->wanted)) return UNIQD_OK;
    if (TAILQ_EMPTY(queue_of(device, demand))) TAILQ_INSERT_TAIL(&device->demands, demand, in_line);
    TAILQ_INSERT_TAIL(queue_of(device, demand), demand, of_user);
    device_note_refund(device); /* the review evicts copies that are in use */
    return UNIQD_E_AGAIN;
}

void room_withdraw(struct device *device, struct demand *demand) {
    if (demand == TAILQ_FIRST(queue_of(device, demand))) {
        struct demand *next = TAILQ_NEXT(demand, of_user);
        TAILQ_REMOVE(&device->demands, demand, in_line);
        if (next) TAILQ_INSERT_TAIL(&device->demands, next, in_line);
    }
    TAILQ_REMOVE(queue_of(device, demand), demand, of_user);
    device_note_refund(device); /* those behind it may now go */
}

static void review(struct device *device, struct demand *demand) {
    uniqd_error error;
    const uniqd_status status = charge_check_possible(demand->wanted, demand->what, &error);
    if (status == UNIQD_OK && !take_in_turn(device, demand->charge, demand->wanted, demand)) return;
    room_withdraw(device, demand);
    demand->answer(demand, status, &error);
}

void room_review(struct device *device) {
    const uint64_t *refunds = &device->ledger->refunds[device->slot];
    while (device->refunds_reviewed != *refunds) {
        device->refunds_reviewed = *refunds;
        for (struct demand *demand = TAILQ_FIRST(&device->demands), *next; demand; demand = next) {
            next = TAILQ_NEXT(demand, in_line);
            review(device, demand);
        }
    }
}

void room_refuse_all(struct device *device, uniqd_status status, const uniqd_error *error) {
    for (struct demand *demand; (demand = TAILQ_FIRST(&device->demands));) {
        room_withdraw(device, demand);
        demand->answer(demand, status, error);
    }
}
