#include "daemon/util/rwlock.h"

#include <stddef.h>

/* The granted tickets are the front of the queue, so each need only look at the one before it. */
static void grant_from(struct lock_ticket *ticket) {
    for (; ticket && !ticket->granted; ticket = TAILQ_NEXT(ticket, link)) {
        const struct lock_ticket *ahead = TAILQ_PREV(ticket, rwlock, link);
        if (ahead && (!ahead->granted || ahead->writes || ticket->writes)) return;
        ticket->granted = true;
        ticket->on_granted(ticket);
    }
}

void rwlock_acquire(struct rwlock *queue, struct lock_ticket *ticket) {
    TAILQ_INSERT_TAIL(queue, ticket, link);
    grant_from(ticket);
}

void rwlock_join(struct rwlock *queue, struct lock_ticket *ticket) {
    *ticket = (struct lock_ticket){.granted = true};
    TAILQ_INSERT_HEAD(queue, ticket, link);
}

void rwlock_release(struct rwlock *queue, struct lock_ticket *ticket) {
    struct lock_ticket *behind = TAILQ_NEXT(ticket, link);
    TAILQ_REMOVE(queue, ticket, link);
    grant_from(behind);
}
