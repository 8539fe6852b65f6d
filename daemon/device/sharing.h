/* Whether other programs are busy on a card, and how much of its time the daemon may then take.
 *
 * NVML tells whether the card is busier than the daemon has made it. That lags, and says nothing
 * while the daemon fills the card, or of a program that only works between our jobs. So the cap
 * goes by probes: the card is time-sliced, and an empty kernel is late only if another process is
 * running. MPS does not time-slice, so there the cap goes by NVML.
 *
 * This is only the policy: its caller reads the clock, polls NVML and probes.
 */
#pragma once

#include "daemon/device/nvml.h"
#include "kernels/cost.h"

enum {
    SAMPLE_INTERVAL_US = 250000,
    REMEMBERED_SAMPLES = 9, /* NVML's period may last a second, and have ended a second ago */
    LATE_US = 500,          /* many times a launch, and a fraction of a time slice */
};

/* Zeroed but for its first two fields, it knows of nobody else. */
struct sharing {
    const unsigned *percent; /* the setting gpu_share */
    bool is_under_mps;

    bool is_shared;    /* others have been busy lately */
    bool is_contended; /* the last probe was late */
    bool lists_others;
    unsigned busy_samples;             /* for how many more NVML's verdict stands */
    double own_us[REMEMBERED_SAMPLES]; /* our use between samples, the present one first */

    unsigned steps, bulk_steps, unbounded_steps; /* in flight */
    uint64_t bound_us, accounted_us;

    double credit_us; /* a token bucket */
    uint64_t refilled_us, paused_until_us;

    bool is_probing, has_late_step;
    double unprobed_us; /* our use since the last probe */
    uint64_t probed_us, late_probe_us, backoff_us, holding_since_us;
};

/* What a step asks of the card. */
struct card_use {
    bool has_kernels; /* else it is a transfer, which takes no time slice and is not counted */
    bool is_bulk;
    uint64_t bound_us; /* the longest that it takes by itself; 0 if that is unknown */
};

void sharing_begin_step(struct sharing *sharing, struct card_use use, uint64_t now);
void sharing_end_step(struct sharing *sharing, struct card_use use, uint64_t now);
void sharing_note_sample(struct sharing *sharing, struct gpu_sample sample, uint64_t now);

struct gate {
    bool holds_small, holds_bulk;
    bool starts_probe; /* the caller must, and ends it with sharing_note_probe() */
    uint64_t until_us; /* when to ask again, though no step or probe has ended; or 0 */
};

/* Which of the steps that wait must go on waiting. */
struct gate sharing_gate(struct sharing *sharing, uint64_t now);
void sharing_note_probe(struct sharing *sharing, bool is_late, uint64_t now);

/* How much later a job ends on a shared card, behind that much of the daemon's own work. */
double sharing_delay_us(const struct sharing *sharing, struct cost cost, double queued_us,
                        uint64_t now);
