/* One of every kind of call, for tests that make each step of it fail in turn. */
#pragma once

#include "tests/faults/faults.h"

struct tour {
    const char *address;
    uniqd_place on;
    struct kit kit;
    int32_t stored, attempted; /* versions of its name */
};

struct tour tour_prepare(const struct test_daemon *daemon, enum test_way way, uniqd_place on);
/* Connects if need be, and stops at the first failure. */
uniqd_status tour_make(struct tour *tour);
/* Requires the same client to manage the whole of it now, and then disconnects. */
void tour_recover(struct tour *tour);
void tour_free(struct tour *tour);
