/* One of every kind of call, for tests that make each step of it fail in turn. */
#pragma once

#include "tests/faults/common.h"

struct call_sequence {
    const char *address;
    uniqd_place on;
    struct workload workload;
    int32_t stored, attempted; /* versions of its name */
};

struct call_sequence call_sequence_prepare(const struct test_daemon *daemon,
                                           enum test_transport transport, uniqd_place on);
/* Connects if need be, and stops at the first failure. */
uniqd_status call_sequence_run(struct call_sequence *sequence);
/* Requires the same client to manage the whole of it now, and then disconnects. */
void call_sequence_recover(struct call_sequence *sequence);
void call_sequence_free(struct call_sequence *sequence);
