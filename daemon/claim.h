/* Turns at one piece of memory, in arrival order: readers together, a writer alone. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

struct claim {
    TAILQ_ENTRY(claim) link;
    bool writes;
    bool granted;
    void (*on_granted)(struct claim *claim); /* must not add or drop a claim */
    void *owner;
};

TAILQ_HEAD(claim_queue, claim);

/* May grant the claim before it returns. */
void claim_add(struct claim_queue *queue, struct claim *claim);
/* Granted or not. */
void claim_drop(struct claim_queue *queue, struct claim *claim);
