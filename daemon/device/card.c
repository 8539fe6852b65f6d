#include "daemon/device/card.h"

#include <unistd.h>

#include "proto/util/base.h"

enum {
    FREQUENT_SAMPLES = 20,
    SELDOM_MS = 2000,
    PROBE_GAP_US = 200, /* in which the card changes to whoever waits */
};

/* Samples */

static void take_sample(uv_work_t *work) {
    struct card *card = CONTAINER_OF(work, struct card, sampling);
    card->sample = nvml_sample(card->nvml);
}

static void after_sample(uv_work_t *work, int status) {
    struct card *card = CONTAINER_OF(work, struct card, sampling);
    card->is_sampling = false;
    sharing_note_sample(&card->sharing, card->sample, now_us());
}

static void on_timer(uv_timer_t *timer) {
    struct card *card = CONTAINER_OF(timer, struct card, timer);
    const bool has_nvml = card->nvml && card->contexts;
    if (has_nvml && !card->is_sampling) {
        card->is_sampling = true;
        uv_queue_work(timer->loop, &card->sampling, take_sample, after_sample);
    } else {
        sharing_note_sample(&card->sharing, (struct gpu_sample){0}, now_us());
    }
    if (card->frequent_samples) card->frequent_samples--;
    if (card->frequent_samples) uv_timer_start(timer, on_timer, SAMPLE_INTERVAL_US / 1000, 0);
    else if (has_nvml || card->sharing.is_shared) uv_timer_start(timer, on_timer, SELDOM_MS, 0);
}

void card_watch(struct card *card) {
    if (!card->frequent_samples) uv_timer_start(&card->timer, on_timer, 0, 0);
    card->frequent_samples = FREQUENT_SAMPLES;
}

void card_init(struct card *card, uv_loop_t *loop, const struct gpu_identity *identity,
               const unsigned *percent) {
    if (card->timer.loop) return;
    *card = (struct card){
        *identity, {percent, .is_under_mps = identity->is_under_mps}, .nvml = nvml_find(identity)};
    uv_timer_init(loop, &card->timer);
    uv_timer_init(loop, &card->alarm);
    uv_unref((uv_handle_t *)&card->timer);
    uv_unref((uv_handle_t *)&card->alarm);
}

/* Probes */

/* A desktop is busy now and then, and a training loop has gaps, so one launch decides only if it is
 * late on a shared card. */
static void probe(uv_work_t *work) {
    struct card *card = CONTAINER_OF(work, struct card, probing);
    unsigned late_needed = card->was_shared ? 1 : 2, prompt_needed = card->was_shared ? 3 : 2;
    while (late_needed && prompt_needed) {
        usleep(PROBE_GAP_US);
        if (card->probed->ops->launch_is_late(card->probed, LATE_US)) late_needed--;
        else prompt_needed--;
    }
    card->was_late = !late_needed;
}

static void after_probe(uv_work_t *work, int status) {
    struct card *card = CONTAINER_OF(work, struct card, probing);
    sharing_note_probe(&card->sharing, card->was_late, now_us());
}

static void do_nothing_on_alarm(uv_timer_t *alarm) {}

struct gate card_gate(struct card *card, struct backend *backend, uint64_t now) {
    card_watch(card);
    const struct gate gate = sharing_gate(&card->sharing, now);
    if (gate.starts_probe) {
        card->probed = backend;
        card->was_shared = card->sharing.is_shared;
        uv_queue_work(card->timer.loop, &card->probing, probe, after_probe);
    }
    if (gate.until_us)
        uv_timer_start(&card->alarm, do_nothing_on_alarm, divide_up(gate.until_us - now, 1000), 0);
    return gate;
}
