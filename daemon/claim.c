#include "daemon/claim.h"

#include <stddef.h>

/* The granted claims are the front of the queue, so each need only look at the one before it. */
static void grant_from(struct claim *claim) {
    for (; claim && !claim->granted; claim = TAILQ_NEXT(claim, link)) {
        const struct claim *ahead = TAILQ_PREV(claim, claim_queue, link);
        if (ahead && (!ahead->granted || ahead->writes || claim->writes)) return;
        claim->granted = true;
        claim->on_granted(claim);
    }
}

void claim_add(struct claim_queue *queue, struct claim *claim) {
    TAILQ_INSERT_TAIL(queue, claim, link);
    grant_from(claim);
}

void claim_drop(struct claim_queue *queue, struct claim *claim) {
    struct claim *behind = TAILQ_NEXT(claim, link);
    TAILQ_REMOVE(queue, claim, link);
    grant_from(behind);
}
