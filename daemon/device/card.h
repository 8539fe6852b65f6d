/* A physical GPU, which several devices may stand for. It keeps its `sharing` informed, by polling
 * NVML and running probes on workers. */
#pragma once

#include <uv.h>

#include "daemon/device/sharing.h"

struct card {
    struct gpu_identity identity;
    struct sharing sharing;
    unsigned contexts; /* its devices that have one */

    void *nvml;                /* or NULL */
    uv_timer_t timer;          /* for the next sample */
    uv_timer_t alarm;          /* wakes the loop when held steps may go */
    unsigned frequent_samples; /* how many more are taken at the short interval */
    bool is_sampling;
    uv_work_t sampling, probing;
    struct gpu_sample sample;
    struct backend *probed;
    bool was_shared, was_late; /* the probe's question and answer */
};

/* Does nothing the second time. The percentage is read whenever it is needed. */
void card_init(struct card *card, uv_loop_t *loop, const struct gpu_identity *identity,
               const unsigned *percent);

/* For when a job might go to it. It is sampled often for a while, and then seldom. */
void card_watch(struct card *card);

/* sharing_gate(), with its probe and its alarm seen to. The back end must stay open while
 * sharing.is_probing. */
struct gate card_gate(struct card *card, struct backend *backend, uint64_t now);
