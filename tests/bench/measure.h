/* Times one row on both sides, and holds our answers against the peers'. */
#pragma once

#include "tests/bench/rig.h"

struct peer_time {
    const char *name;
    double us; /* 0: this peer is missing here */
};

enum { MAX_PEERS = 3 };

struct measurement {
    double ours_us, floor_us;
    double limit_us; /* a target that is fixed, or 0 */
    struct peer_time peers[MAX_PEERS];
    size_t peer_count;
    struct peer_time fastest; /* zero for a ping, or if every peer is missing */
    bool writes;
    uniqd_place ran_on;
    uniqd_error wrong; /* how the first wrong answer differed; empty if none did */
};

/* Fills as much of *out as it came to know, even when it fails. */
uniqd_status measure(struct rig *rig, const struct row *row, struct measurement *out,
                     uniqd_error *err);

/* Unless it is fixed: twice the peer's speed, or close to the floor. */
double measurement_target_us(const struct measurement *measurement);
