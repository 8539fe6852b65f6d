/* Turns at one piece of memory, in arrival order: readers together, a writer alone. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

struct lock_ticket {
    TAILQ_ENTRY(lock_ticket) link;
    bool writes;
    bool granted;
    void (*on_granted)(struct lock_ticket *ticket); /* must not add or drop a claim */
    void *owner;
};

TAILQ_HEAD(rwlock, lock_ticket);

/* May grant the claim before it returns. */
void rwlock_acquire(struct rwlock *queue, struct lock_ticket *ticket);
/* Granted or not. */
void rwlock_release(struct rwlock *queue, struct lock_ticket *ticket);
