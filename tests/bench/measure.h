/* Times one row on both sides, and holds our answers against the peers'. */
#pragma once

#include "tests/bench/rig.h"

struct measurement {
    double ours_us, peer_us, floor_us;
    const char *peer; /* the fastest; NULL for a ping */
    bool writes;
    uniqd_place ran_on;
    uniqd_error wrong; /* how an answer differed from the peer's; empty if none did */
};

/* Fills as much of *out as it came to know, even when it fails. */
uniqd_status measure(struct rig *rig, const struct row *row, struct measurement *out,
                     uniqd_error *err);

/* Twice the peer's speed, or close to the floor. */
double measurement_target_us(const struct measurement *measurement);
