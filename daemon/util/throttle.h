/* Shares a tick's time for reading requests between users, however many connections each has.
 *
 * Once a user has spent its budget, its connections with more to read wait in FIFO order.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum { TICK_BUDGET_US = 300 };

/* A connection's part. It starts zeroed, but for resume(). */
struct throttle_waiter {
    void (*resume)(struct throttle_waiter *waiter); /* reads a few requests, and may wait again */
    struct throttle_user *waits_for;                /* or NULL */
    TAILQ_ENTRY(throttle_waiter) link;
};

/* A user's part. It starts zeroed. */
struct throttle_user {
    uint64_t tick, spent_us;
    unsigned waiter_count;
    TAILQ_HEAD(, throttle_waiter) waiters; /* set up by the first */
    TAILQ_ENTRY(throttle_user) link;
};

struct throttle {
    uint64_t tick;
    unsigned user_count;
    TAILQ_HEAD(, throttle_user) users; /* those with waiters */
    const struct throttle_waiter *resumed;
    struct throttle_user anonymous; /* for all that have shown no token yet */
};

void throttle_init(struct throttle *throttle);

void throttle_charge(const struct throttle *throttle, struct throttle_user *user, uint64_t us);
bool throttle_has_budget(const struct throttle *throttle, const struct throttle_user *user);

/* Whether it may read a request now. If not, it waits, and resume() is called in a later tick. */
bool throttle_admit(struct throttle *throttle, struct throttle_user *user,
                    struct throttle_waiter *waiter);
/* Accepts one that is not waiting. */
void throttle_withdraw(struct throttle *throttle, struct throttle_waiter *waiter);

/* Renews every budget, and spends it on those who wait. */
void throttle_tick(struct throttle *throttle);

/* The loop must not sleep otherwise. */
static inline bool throttle_is_idle(const struct throttle *throttle) {
    return !throttle->user_count;
}
