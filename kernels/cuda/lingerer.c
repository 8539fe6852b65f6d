/* When a lane keeps a kernel waiting for its next small slice, and the host's side of that.
 *
 * It does so only in a burst of small slices, while the GPU has nothing else to do. Our own larger
 * work says so itself. Another process's shows in that our launches wait for their turn.
 */
#include "kernels/cuda/card.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum {
    MAX_SMALL_BYTES = 256 * KIB, /* past this, a launch over the whole GPU is the faster */
    BUSY_US = 1000,              /* after larger work has begun */
    LATE_US = 250,      /* many times what a small slice takes, and less than another's turn */
    SHARED_US = 100000, /* after a second launch was late within as long */
    POLLS_PER_CLOCK = 32,
};

void card_dismiss_lingerers(struct card *card) {
    card->busy_until_us = now_us() + BUSY_US;
    for (struct card_lane *lane = card->lanes; lane < card->lanes + CARD_LANES; lane++)
        if (lane->doorbell) __atomic_store_n(&lane->doorbell->dismissed, 1, __ATOMIC_RELAXED);
}

static bool is_small(const struct slice *slice) {
    return !slice->predicate.program && slice->sink <= SINK_COMPACT &&
           slice->length * slice->predicate.width <= MAX_SMALL_BYTES && !aux_mask(slice);
}

bool card_lingers_for(struct card *card, struct card_lane *lane, const struct slice *slice) {
    lane->launched_us = 0;
    if (!is_small(slice) || card_turn_stream(card)) {
        card_dismiss_lingerers(card);
        return false;
    }
    const uint64_t now = now_us();
    /* An exchange would wait for the stores before it, which miss the cache. */
    const bool is_burst = now < card->last_small_us + LINGER_IDLE_US;
    atomic_store_explicit(&card->last_small_us, now, memory_order_relaxed);
    if (now >= card->busy_until_us) lane->launched_us = now;
    if (__atomic_load_n(&card->backend.may_persist, __ATOMIC_RELAXED) && lane->launched_us &&
        now >= card->shared_until_us &&
        (is_burst || (lane->has_lingerer && !lane->doorbell->departure)))
        return true;
    __atomic_store_n(&lane->doorbell->dismissed, 1, __ATOMIC_RELAXED);
    return false;
}

static uniqd_status launch_lingerer(struct card *card, struct card_lane *lane, uniqd_error *err) {
    lane->has_lingerer = false;
    lane->doorbell->departure = 0;
    __atomic_store_n(&lane->doorbell->dismissed, 0, __ATOMIC_RELAXED);
    TRY(card_enter(card, err));
    TRY_CUDA(cudaLaunchKernel(linger_kernel(), (dim3){1, 1, 1}, (dim3){LINGER_THREADS, 1, 1},
                              (void *[]){&lane->doorbell, &lane->answer, &lane->order_number}, 0,
                              lane->stream),
             "launch a kernel");
    lane->has_lingerer = true;
    return UNIQD_OK;
}

uniqd_status card_post(struct card *card, struct card_lane *lane, const struct slice *slice,
                       uniqd_error *err) {
    const struct predicate *predicate = &slice->predicate;
    union {
        struct order whole;
        uint32_t words[ORDER_WORDS];
    } order = {{.range = predicate->range,
                .a = slice->a,
                .other = slice->sink == SINK_COMPACT ? slice->out : (void *)slice->b,
                .length = (uint32_t)slice->length,
                .capacity = (uint32_t)MIN(slice->capacity, slice->length),
                .source = (uint8_t)predicate->source,
                .width = (uint8_t)predicate->width,
                .negate = predicate->negate,
                .kind = (uint8_t)predicate->difference.kind,
                .nans_equal = predicate->difference.nans_equal,
                .sink = (uint8_t)slice->sink,
                .has_previous = slice->has_previous}};
    if (predicate->source != SOURCE_ELEMENT) order.whole.range.low = predicate->difference.infinity;
    const bool has_left = !lane->has_lingerer || lane->doorbell->departure;
    lane->order_number++;
    atomic_thread_fence(memory_order_release); /* after the answer was cleared */
    for (unsigned i = 0; i < ORDER_WORDS; i++)
        lane->doorbell->words[i] = (uint64_t)lane->order_number << 32 | order.words[i];
    return has_left ? launch_lingerer(card, lane, err) : UNIQD_OK;
}

void card_mind_lingerer(struct card *card, struct card_lane *lane) {
    /* A failure shows when the lane is waited for. */
    if (lane->is_posted && lane->doorbell->departure == (UINT64_C(1) << 32 | lane->order_number))
        (void)launch_lingerer(card, lane, NULL);
    if (!lane->launched_us || ++lane->polls % POLLS_PER_CLOCK) return;
    const uint64_t now = now_us();
    if (now <= lane->launched_us + LATE_US || lane->launched_us < card->busy_until_us ||
        *lane->answer)
        return;
    /* One hitch of the host's makes every lane late, but only once. */
    if (lane->launched_us < card->late_us) return;
    if (now < card->late_us + SHARED_US) card->shared_until_us = now + SHARED_US;
    card->late_us = now;
}
