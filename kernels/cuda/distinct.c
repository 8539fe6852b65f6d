/* The GPU's part of distinct: passes over keys and sorts, each run to its end on a lane. */
#include "kernels/cuda/distinct.h"

#include "kernels/cuda/card.h"
#include "proto/error.h"

static uniqd_status enter_lane(struct card *card, unsigned lane, struct launch_site *out,
                               uniqd_error *err) {
    int shared_bytes = 0;
    card_dismiss_lingerers(card);
    TRY(card_enter(card, err));
    TRY_CUDA(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                    card->ordinal),
             "describe itself");
    *out = (struct launch_site){card->lanes[lane].stream, card->multiprocessors,
                                (unsigned)shared_bytes};
    return UNIQD_OK;
}

/* It waits even after a failure, since the caller then frees what was launched on. */
static uniqd_status finish(struct card *card, const struct launch_site *site, cudaError_t launched,
                           const char *doing, uniqd_error *err) {
    const cudaError_t ran = cudaStreamSynchronize(site->stream);
    return card_check(card, ran == cudaSuccess ? launched : ran, doing, err);
}

uniqd_status card_key_pass(struct backend *backend, unsigned lane, const struct key_pass *pass,
                           uniqd_error *err) {
    struct card *card = card_of(backend);
    struct launch_site site;
    TRY(enter_lane(card, lane, &site, err));
    const cudaError_t launched = pass->kind == KEYS_SURVEY  ? launch_survey(&site, pass)
                                 : pass->kind == KEYS_TALLY ? launch_tally(&site, pass)
                                                            : launch_key_items(&site, pass);
    return finish(card, &site, launched, "run a pass over keys", err);
}

uniqd_status card_sort(struct backend *backend, unsigned lane, struct sort *sort,
                       uniqd_error *err) {
    struct card *card = card_of(backend);
    struct launch_site site;
    TRY(enter_lane(card, lane, &site, err));
    return finish(card, &site, launch_sort(&site, sort), "sort", err);
}
