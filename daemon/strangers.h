/* The TCP connections that have yet to show a good token: few, and none for long. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "proto/net/hosts.h"

enum { MAX_STRANGERS = 1024 };

/* Zeroed, it is on no list. */
struct stranger {
    TAILQ_ENTRY(stranger) link;
    struct strangers *among;
    struct host host;
    uint64_t due_ms;
};

struct strangers {
    TAILQ_HEAD(, stranger) by_age;
    unsigned count, capacity;
    uint64_t patience_ms;
    uv_timer_t timer;
    void (*turn_away)(struct stranger *stranger); /* which has already left the list */
};

/* The owner closes the timer. */
void strangers_init(struct strangers *strangers, uv_loop_t *loop, unsigned patience_seconds,
                    void (*turn_away)(struct stranger *stranger));

/* Turns another away if there is no room, so that those who wait keep no newcomer out. */
void stranger_arrive(struct strangers *strangers, struct stranger *stranger, struct host host);
/* Does nothing the second time. */
void stranger_leave(struct stranger *stranger);
