/* Rows on the caller's device memory, each timed as a step of the caller's loop: a small kernel,
 * the call, another small kernel, and a wait for the stream. */
#pragma once

#include "tests/bench/row_state.h"

/* Gives the row's times, net of a step with no call; its floor, but for the bytes; and its target,
 * if it has one of its own. */
uniqd_status measure_step(struct row_state *state, uniqd_error *err);

struct step_call {
    uniqd_status (*run)(void *context, uniqd_error *err); /* may be NULL */
    void *context;
};

/* The same for two calls that wait and have run before. It adds to the floor, and sets no target.
 */
uniqd_status measure_step_pair(struct step_call ours, struct step_call peer, const char *peer_name,
                               unsigned repetitions, struct row_result *out, uniqd_error *err);
