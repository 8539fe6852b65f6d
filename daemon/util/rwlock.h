/* A FIFO reader-writer lock for one thread: it never blocks, but calls back when it is granted. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

struct lock_ticket {
    TAILQ_ENTRY(lock_ticket) link;
    bool writes;
    bool granted;
    void (*on_granted)(struct lock_ticket *ticket); /* must not acquire or release this lock */
    void *owner;
};

TAILQ_HEAD(rwlock, lock_ticket);

/* May grant the ticket before it returns. */
void rwlock_acquire(struct rwlock *queue, struct lock_ticket *ticket);
/* For a lock that readers hold: grants one more at once, ahead of any that wait, with no call. */
void rwlock_join(struct rwlock *queue, struct lock_ticket *ticket);
/* Granted or not. */
void rwlock_release(struct rwlock *queue, struct lock_ticket *ticket);
