#include "daemon/room.h"

#include "daemon/cache.h"
#include "daemon/user.h"
#include "proto/error.h"

/* Small jobs must not wait behind large ones, and they take too little to starve them. */
#define MAX_OVERTAKING_BYTES (16 * MIB)

/* A demand that is over its own quota holds up only its own user. */
static bool must_queue(const struct device *device, struct charge wanted,
                       const struct demand *self) {
    if (wanted.amount <= MAX_OVERTAKING_BYTES) return false;
    const struct demand *ahead = TAILQ_FIRST(&device->demands);
    for (; ahead != self; ahead = TAILQ_NEXT(ahead, link))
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

/* It leaves the queue unless that gives UNIQD_E_AGAIN. */
static uniqd_status try_demand(struct device *device, struct demand *demand, uniqd_error *err) {
    const uniqd_status status = charge_check_possible(demand->wanted, demand->what, err);
    if (status == UNIQD_OK && !take_in_turn(device, demand->charge, demand->wanted, demand))
        return UNIQD_E_AGAIN;
    TAILQ_REMOVE(&device->demands, demand, link);
    return status;
}

uniqd_status room_demand(struct device *device, struct demand *demand, uniqd_error *err) {
    TAILQ_INSERT_TAIL(&device->demands, demand, link);
    return try_demand(device, demand, err);
}

void room_withdraw(struct device *device, struct demand *demand) {
    TAILQ_REMOVE(&device->demands, demand, link);
    device_note_refund(device); /* those behind it may now go */
}

void room_review(struct device *device) {
    const uint64_t *refunds = &device->ledger->refunds[device->slot];
    while (device->refunds_reviewed != *refunds) {
        device->refunds_reviewed = *refunds;
        for (struct demand *demand = TAILQ_FIRST(&device->demands), *next; demand; demand = next) {
            next = TAILQ_NEXT(demand, link);
            uniqd_error error;
            const uniqd_status status = try_demand(device, demand, &error);
            if (status != UNIQD_E_AGAIN) demand->answer(demand, status, &error);
        }
    }
}

void room_refuse_all(struct device *device, uniqd_status status, const uniqd_error *error) {
    for (struct demand *demand; (demand = TAILQ_FIRST(&device->demands));) {
        room_withdraw(device, demand);
        demand->answer(demand, status, error);
    }
}
