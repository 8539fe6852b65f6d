/* Blocking work, run on libuv's thread pool: one item of each kind at a time for each user. */
#pragma once

#include "daemon/quota/user.h"

struct work_item {
    void (*run)(struct work_item *item);  /* on a worker */
    void (*done)(struct work_item *item); /* on the loop; it may free or start the work item */

    struct user *user; /* NULL unless it is queued or running */
    enum work_kind kind;
    TAILQ_ENTRY(work_item) of_user, in_queue;
    uv_work_t work;
};

/* A user's work items of one kind run in the order in which they were started. */
void work_start(struct work_item *item, struct user *user, enum work_kind kind);
/* Takes back a work item that waits behind another. If it is too late, done() is still to come. */
bool work_withdraw(struct work_item *item);
