/* The GPU's part of distinct: passes over keys and sorts. */
#include "kernels/cuda/distinct.h"

#include "kernels/cuda/card.h"
#include "proto/util/error.h"

uniqd_status card_key_pass(struct backend *backend, unsigned lane, const struct key_pass *pass,
                           uniqd_error *err) {
    struct card *card = card_of(backend);
    struct pass_launch site;
    TRY(card_begin_pass(card, lane, &site, err));
    const cudaError_t launched = pass->kind == KEYS_RANGE   ? launch_survey(&site, pass)
                                 : pass->kind == KEYS_COUNT ? launch_tally(&site, pass)
                                                            : launch_key_items(&site, pass);
    return card_leave_pass(card, &site, launched, pass->length, err);
}

uint64_t card_tally_workspace(struct backend *backend, const struct key_pass *pass) {
    return tally_parts_workspace(card_of(backend)->shared_bytes, pass);
}

/* A radix sort of the top bits alone, and then of each group in shared memory. If that fails, the
 * keys are still in an order from which a full sort is stable. */
static uniqd_status sort_by_groups(struct card *card, const struct pass_launch *site,
                                   struct sort *sort, bool *is_sorted, uniqd_error *err) {
    uint64_t *gave_up = &site->outcomes->count;
    *gave_up = false;
    cudaError_t launched =
        sort->is_grouped ? cudaSuccess : launch_sort(site, sort, sort->group_shift);
    if (launched == cudaSuccess) launched = launch_sort_groups(site, sort, gave_up);
    TRY(card_end_pass(card, site, launched, err));
    *is_sorted = !*gave_up;
    sort->current ^= *is_sorted;
    return UNIQD_OK;
}

uniqd_status card_sort(struct backend *backend, unsigned lane, struct sort *sort,
                       uniqd_error *err) {
    struct card *card = card_of(backend);
    struct pass_launch site;
    bool is_sorted = false;
    TRY(card_begin_pass(card, lane, &site, err));
    if (sort->group_shift) TRY(sort_by_groups(card, &site, sort, &is_sorted, err));
    return is_sorted ? UNIQD_OK
                     : card_leave_pass(card, &site, launch_sort(&site, sort, 0), sort->length, err);
}
