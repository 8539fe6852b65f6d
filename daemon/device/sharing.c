#include "daemon/device/sharing.h"

#include <math.h>

#include "proto/util/base.h"

enum {
    TIME_SLICE_US = 2000, /* what the card gives a process at a time */
    SWITCH_US = 300,      /* what others lose when it changes to the daemon and back */
    MPS_WAIT_US = 100,    /* for others' blocks to leave room; a guess */
    LINGER_US = 50,       /* a persistent kernel fills gaps shorter than this */
    MAX_CREDIT_US = 10000,

    SHORTEST_PERIOD_US = 166000, /* over which NVML averages */
    BUSY_PERCENT = 20,           /* of others' work, if NVML lists other processes */
    UNLISTED_BUSY_PERCENT = 50,  /* more than a desktop takes */
    BUSY_SAMPLES = 4,

    LATE_PROBE_LASTS_US = 1000000,
    PROMPT_PROBE_LASTS_US = REMEMBERED_SAMPLES * SAMPLE_INTERVAL_US,
    USE_PER_PROBE_US = 500000, /* with no sign of others */
    MIN_BACKOFF_US = 10000,    /* between probes for late steps, which have other causes too */
    MAX_BACKOFF_US = 100000,
    MAX_HOLD_US = 20000,
};

static double share_of(const struct sharing *sharing) { return *sharing->percent / 100.0; }

static bool is_capped(const struct sharing *sharing) {
    return sharing->is_shared && (sharing->is_contended || sharing->is_under_mps) &&
           *sharing->percent < 100;
}

static double switch_us(const struct sharing *sharing) {
    return sharing->is_under_mps ? 0 : SWITCH_US;
}

/* Accounting */

static double credit_at(const struct sharing *sharing, uint64_t now) {
    const uint64_t since = MAX(sharing->refilled_us, sharing->paused_until_us);
    return fmin(sharing->credit_us + (double)(now - MIN(now, since)) * share_of(sharing),
                MAX_CREDIT_US);
}

static void charge(struct sharing *sharing, double us, uint64_t now) {
    sharing->own_us[0] += us;
    sharing->unprobed_us += us;
    if (!sharing->is_shared || *sharing->percent == 100) return;
    sharing->credit_us = credit_at(sharing, now) - us;
    sharing->refilled_us = now;
    if (sharing->credit_us >= 0) return;
    /* A pause earns a whole time slice, so that a switch is paid for only once. */
    sharing->paused_until_us = MAX(now, sharing->paused_until_us) +
                               (uint64_t)((TIME_SLICE_US - sharing->credit_us) / share_of(sharing));
    sharing->credit_us = TIME_SLICE_US;
}

/* Of a time in which steps were in flight and none ended, what others lost. */
static double own_part_of(const struct sharing *sharing, double us) {
    /* Small kernels' waits must not pass for our work, or they would hide whom they wait for. */
    if (!sharing->is_shared && !sharing->bulk_steps && !sharing->unbounded_steps)
        return fmin(us, (double)sharing->bound_us);
    if (!sharing->is_contended) return us;
    const double round_us = 2 * TIME_SLICE_US + SWITCH_US;
    const double most_us = us * (TIME_SLICE_US + SWITCH_US) / round_us;
    if (sharing->unbounded_steps) return most_us;
    /* One time slice of others' explains the rest. More than that may be a bound that is wrong. */
    const double kernels_us =
        fmax(fmin(us, (double)sharing->bound_us), fmin(us - TIME_SLICE_US - LATE_US, most_us));
    return kernels_us * (TIME_SLICE_US + SWITCH_US) / TIME_SLICE_US;
}

void sharing_begin_step(struct sharing *sharing, struct card_use use, uint64_t now) {
    if (!use.has_kernels) return;
    if (!sharing->steps++) {
        if (sharing->is_shared) charge(sharing, switch_us(sharing), now);
        else if (now < sharing->accounted_us + LINGER_US) sharing->own_us[0] += LINGER_US;
        sharing->accounted_us = now;
    }
    sharing->bulk_steps += use.is_bulk;
    sharing->unbounded_steps += !use.bound_us;
    sharing->bound_us += use.bound_us;
}

static void account(struct sharing *sharing, uint64_t now) {
    if (now <= sharing->accounted_us) return; /* callers read the clock at different times */
    charge(sharing, own_part_of(sharing, (double)(now - sharing->accounted_us)), now);
    sharing->accounted_us = now;
}

void sharing_end_step(struct sharing *sharing, struct card_use use, uint64_t now) {
    if (!use.has_kernels) return;
    if (!sharing->unbounded_steps && now > sharing->accounted_us + sharing->bound_us + LATE_US)
        sharing->has_late_step = true;
    account(sharing, now);
    sharing->steps--;
    sharing->bulk_steps -= use.is_bulk;
    sharing->unbounded_steps -= !use.bound_us;
    sharing->bound_us -= use.bound_us;
}

/* Evidence */

static void judge(struct sharing *sharing, uint64_t now) {
    sharing->is_shared =
        sharing->busy_samples ||
        (sharing->late_probe_us && now < sharing->late_probe_us + LATE_PROBE_LASTS_US);
    if (!sharing->is_shared) sharing->is_contended = false;
}

/* At worst, two intervals' work lies in one of NVML's periods. Under the cap it is spread out. */
static double own_percent(const struct sharing *sharing) {
    double most_us = 0;
    for (unsigned i = 0; i < REMEMBERED_SAMPLES; i++) most_us = fmax(most_us, sharing->own_us[i]);
    return 100 * most_us / (is_capped(sharing) ? SAMPLE_INTERVAL_US : SHORTEST_PERIOD_US / 2);
}

void sharing_note_sample(struct sharing *sharing, struct gpu_sample sample, uint64_t now) {
    if (sharing->unbounded_steps) account(sharing, now); /* a sort can last many intervals */
    sharing->lists_others = sample.lists_others;
    const double least = sample.lists_others ? BUSY_PERCENT : UNLISTED_BUSY_PERCENT;
    const bool is_refuted = sharing->probed_us > sharing->late_probe_us &&
                            now < sharing->probed_us + PROMPT_PROBE_LASTS_US;
    if (sample.busy_percent >= least + own_percent(sharing) && !is_refuted)
        sharing->busy_samples = BUSY_SAMPLES;
    else if (sharing->busy_samples) sharing->busy_samples--;
    memmove(sharing->own_us + 1, sharing->own_us, sizeof sharing->own_us - sizeof(double));
    sharing->own_us[0] = 0;
    judge(sharing, now);
}

static void put_probe_off(struct sharing *sharing) {
    sharing->has_late_step = false;
    sharing->unprobed_us = 0;
    sharing->holding_since_us = 0;
}

void sharing_note_probe(struct sharing *sharing, bool is_late, uint64_t now) {
    sharing->is_probing = false;
    sharing->is_contended = is_late;
    sharing->probed_us = now;
    if (is_late) {
        sharing->late_probe_us = now;
        sharing->backoff_us = 0;
    } else {
        sharing->busy_samples = 0;
        sharing->backoff_us = MIN(MAX(2 * sharing->backoff_us, MIN_BACKOFF_US), MAX_BACKOFF_US);
        sharing->paused_until_us = 0; /* what was used, nobody else wanted */
    }
    judge(sharing, now);
    if (is_late) charge(sharing, SWITCH_US, now);
    put_probe_off(sharing);
}

/* Decisions */

static bool is_probe_due(const struct sharing *sharing, uint64_t now) {
    if (sharing->is_under_mps) return false;
    const bool is_watchful =
        sharing->is_shared && (*sharing->percent < 100 || !sharing->is_contended);
    if (sharing->unprobed_us >= (is_watchful ? TIME_SLICE_US : USE_PER_PROBE_US)) return true;
    if (sharing->is_contended) return now >= sharing->probed_us + SAMPLE_INTERVAL_US;
    return sharing->has_late_step && now >= sharing->probed_us + sharing->backoff_us;
}

struct gate sharing_gate(struct sharing *sharing, uint64_t now) {
    const bool is_due = !sharing->is_probing && is_probe_due(sharing, now);
    const bool starts_probe = is_due && !sharing->bulk_steps; /* which would make it late */
    sharing->is_probing |= starts_probe;
    if (sharing->is_probing) return (struct gate){true, true, .starts_probe = starts_probe};
    if (is_capped(sharing) && now < sharing->paused_until_us)
        return (struct gate){true, true, .until_us = sharing->paused_until_us};
    if (!is_due) return (struct gate){0};
    if (sharing->is_shared || sharing->lists_others) return (struct gate){.holds_bulk = true};

    /* With no sign of others, it is not worth a long sort's wait. */
    if (!sharing->holding_since_us) sharing->holding_since_us = now;
    const uint64_t until_us = sharing->holding_since_us + MAX_HOLD_US;
    if (now < until_us) return (struct gate){.holds_bulk = true, .until_us = until_us};
    put_probe_off(sharing);
    return (struct gate){0};
}

double sharing_delay_us(const struct sharing *sharing, struct cost cost, double queued_us,
                        uint64_t now) {
    const double round_trips = 1 + floor(cost.latency_us / GPU_PLAN_US);
    const double waits_us = round_trips * (sharing->is_under_mps ? MPS_WAIT_US : TIME_SLICE_US);
    const double work_us = queued_us + cost.busy_us;
    if (*sharing->percent == 100) return waits_us + work_us; /* time-slicing halves its speed */
    const double paused_us =
        (double)(sharing->paused_until_us - MIN(now, sharing->paused_until_us));
    const double owed_us = work_us + round_trips * switch_us(sharing) - credit_at(sharing, now);
    return waits_us + paused_us + fmax(owed_us, 0) / share_of(sharing);
}
