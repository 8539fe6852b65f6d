/* A plan's turn on a lane, and its passes. Waiting for a short pass takes longer than the pass. */
#include "kernels/cuda/card.h"
#include "kernels/passes/outcome.h"
#include "proto/util/error.h"

/* Longer passes are waited for, so that the clock tells when a turn is over. */
enum { MAX_UNAWAITED_ITEMS = 1 << 21 };

static _Thread_local struct {
    struct card *card;
    cudaStream_t stream;
} turn;

void card_begin_turn(struct backend *backend, unsigned lane) {
    turn.card = card_of(backend);
    turn.stream = turn.card->lanes[lane].stream;
    card_dismiss_lingerers(turn.card);
}

uniqd_status card_end_turn(struct backend *backend, uniqd_error *err) {
    const uniqd_status status = card_settle_turn(NULL, err);
    turn.card = NULL;
    return status;
}

cudaStream_t card_turn_stream(const struct card *card) {
    return turn.card == card ? turn.stream : NULL;
}

uniqd_status card_settle_turn(const struct card *unless_on, uniqd_error *err) {
    if (!turn.card || turn.card == unless_on) return UNIQD_OK;
    return card_check(turn.card, cudaStreamSynchronize(turn.stream), "run a kernel", err);
}

uniqd_status card_begin_pass(struct card *card, unsigned index, struct pass_launch *out,
                             uniqd_error *err) {
    const struct card_lane *lane = &card->lanes[index];
    *out = (struct pass_launch){.stream = lane->stream,
                                .multiprocessors = card->multiprocessors,
                                .shared_bytes = card->shared_bytes,
                                .workspace = lane->workspace,
                                .outcomes = lane->outcomes};
    card_dismiss_lingerers(card);
    return card_enter(card, err);
}

uniqd_status card_end_pass(struct card *card, const struct pass_launch *launch,
                           cudaError_t launched, uniqd_error *err) {
    const cudaError_t ran = cudaStreamSynchronize(launch->stream);
    return card_check(card, ran == cudaSuccess ? launched : ran, "run a kernel", err);
}

uniqd_status card_leave_pass(struct card *card, const struct pass_launch *launch,
                             cudaError_t launched, uint64_t items, uniqd_error *err) {
    if (card_turn_stream(card) && items <= MAX_UNAWAITED_ITEMS)
        return card_check(card, launched, "run a kernel", err);
    return card_end_pass(card, launch, launched, err);
}

uniqd_status card_pass(struct backend *backend, unsigned index, const struct pass *pass,
                       struct outcome *out, uniqd_error *err) {
    struct card *card = card_of(backend);
    struct pass_launch launch;
    TRY(card_begin_pass(card, index, &launch, err));
    const cudaError_t launched = launch_pass(pass, &launch);
    TRY(launch.outcome_count ? card_end_pass(card, &launch, launched, err)
                             : card_leave_pass(card, &launch, launched, pass->length, err));
    *out = no_outcome();
    for (unsigned i = 0; i < launch.outcome_count; i++) outcome_merge(out, &launch.outcomes[i]);
    return UNIQD_OK;
}
