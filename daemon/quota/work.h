/* Work that blocks, done on libuv's workers: one work item of each kind at a time for each user. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

/* Look-ups of groups have workers of their own, since a directory server can hang. Nothing takes
 * the last few, so freeing does not wait behind work items. */
enum {
    MAX_RUNNING_WORK = 12,
    MAX_RUNNING_LOOKUPS = 4,
    WORKER_THREADS = MAX_RUNNING_WORK + MAX_RUNNING_LOOKUPS + 4,
};

enum work_kind {
    WORK_PIN_OR_DISK,
    WORK_ALLOCATION,
    WORK_IMPORT,
    WORK_PARSE,
    WORK_GROUPS,
    WORK_KINDS
};

struct user;

struct work_item {
    void (*run)(struct work_item *item);  /* on a worker */
    void (*done)(struct work_item *item); /* on the loop; it may free or start the work item */

    struct user *user; /* NULL unless it is queued or running */
    enum work_kind kind;
    TAILQ_ENTRY(work_item) of_user, in_queue;
    uv_work_t work;
};

TAILQ_HEAD(work_queue, work_item);

struct work_pool {
    uv_loop_t *loop;
    struct work_queue line; /* each is its user's first, and waits for a worker */
    unsigned running, max_running;
};

void work_pool_init(struct work_pool *pool, uv_loop_t *loop, unsigned max_running);

/* A user's work items of one kind run in the order in which they were started. */
void work_start(struct work_item *item, struct user *user, enum work_kind kind);
/* Takes back a work item that waits behind another. If it is too late, done() is still to come. */
bool work_withdraw(struct work_item *item);
