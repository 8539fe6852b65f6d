/* The state of the current tick, which is one iteration of the event loop. */
#pragma once

#include "daemon/util/throttle.h"
#include "proto/util/base.h"

/* How long a thread busy-polls after a reply or a step. The next one often follows sooner than a
 * sleeping thread would wake. */
enum { BUSY_POLL_US = 100 };

struct tick {
    uint64_t clock_us;       /* the time as last read, for what need not be exact */
    bool may_spin;           /* there are cores to spare for busy-polling */
    bool has_socket_waiting; /* so the tick should stop polling memory */
    uint64_t awake_until_us; /* the loop polls its sockets until then, instead of sleeping */
    struct throttle throttle;
};

static inline uint64_t tick_read_clock(struct tick *tick) { return tick->clock_us = now_us(); }
