#include "daemon/util/throttle.h"

#include <stddef.h>

void throttle_init(struct throttle *throttle) {
    *throttle = (struct throttle){0};
    TAILQ_INIT(&throttle->users);
}

static uint64_t spent_us(const struct throttle *throttle, const struct throttle_user *user) {
    return user->tick == throttle->tick ? user->spent_us : 0;
}

void throttle_charge(const struct throttle *throttle, struct throttle_user *user, uint64_t us) {
    user->spent_us = spent_us(throttle, user) + us;
    user->tick = throttle->tick;
}

bool throttle_has_budget(const struct throttle *throttle, const struct throttle_user *user) {
    return spent_us(throttle, user) < TICK_BUDGET_US;
}

bool throttle_admit(struct throttle *throttle, struct throttle_user *user,
                    struct throttle_waiter *waiter) {
    if (waiter->waits_for) return false;
    const bool is_next = !user->waiter_count || waiter == throttle->resumed;
    if (is_next && throttle_has_budget(throttle, user)) return true;
    if (!user->waiter_count++) {
        TAILQ_INIT(&user->waiters);
        TAILQ_INSERT_TAIL(&throttle->users, user, link);
        throttle->user_count++;
    }
    TAILQ_INSERT_TAIL(&user->waiters, waiter, link);
    waiter->waits_for = user;
    return false;
}

void throttle_withdraw(struct throttle *throttle, struct throttle_waiter *waiter) {
    struct throttle_user *user = waiter->waits_for;
    if (!user) return;
    waiter->waits_for = NULL;
    TAILQ_REMOVE(&user->waiters, waiter, link);
    if (--user->waiter_count) return;
    TAILQ_REMOVE(&throttle->users, user, link);
    throttle->user_count--;
}

/* Each round takes the first user afresh, since resume() may end a user's last connection. */
void throttle_tick(struct throttle *throttle) {
    throttle->tick++;
    for (unsigned passed_over = 0; passed_over < throttle->user_count;) {
        struct throttle_user *user = TAILQ_FIRST(&throttle->users);
        TAILQ_REMOVE(&throttle->users, user, link);
        TAILQ_INSERT_TAIL(&throttle->users, user, link);
        if (!throttle_has_budget(throttle, user)) {
            passed_over++;
            continue;
        }
        passed_over = 0;
        struct throttle_waiter *waiter = TAILQ_FIRST(&user->waiters);
        throttle_withdraw(throttle, waiter);
        throttle_charge(throttle, user, 1); /* even if it finds nothing to read */
        throttle->resumed = waiter;
        waiter->resume(waiter);
        throttle->resumed = NULL;
    }
}
