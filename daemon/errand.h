/* Work that blocks, done on libuv's workers: one errand of each kind at a time for each user. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

/* Look-ups of groups have workers of their own, since a directory server can hang. Nothing takes
 * the last few, so freeing does not wait behind errands. */
enum {
    MAX_RUNNING_ERRANDS = 12,
    MAX_RUNNING_LOOKUPS = 4,
    WORKER_THREADS = MAX_RUNNING_ERRANDS + MAX_RUNNING_LOOKUPS + 4,
};

enum errand_kind {
    ERRAND_PIN_OR_DISK,
    ERRAND_ALLOCATION,
    ERRAND_IMPORT,
    ERRAND_PARSE,
    ERRAND_GROUPS,
    ERRAND_KINDS
};

struct user;

struct errand {
    void (*run)(struct errand *errand);  /* on a worker */
    void (*done)(struct errand *errand); /* on the loop; it may free or start the errand */

    struct user *user; /* NULL unless it is queued or running */
    enum errand_kind kind;
    TAILQ_ENTRY(errand) of_user, in_line;
    uv_work_t work;
};

TAILQ_HEAD(errand_queue, errand);

struct errands {
    uv_loop_t *loop;
    struct errand_queue line; /* each is its user's first, and waits for a worker */
    unsigned running, max_running;
};

void errands_init(struct errands *errands, uv_loop_t *loop, unsigned max_running);

/* A user's errands of one kind run in the order in which they were started. */
void errand_start(struct errand *errand, struct user *user, enum errand_kind kind);
/* Takes back an errand that waits behind another. If it is too late, done() is still to come. */
bool errand_withdraw(struct errand *errand);
