/* The launches behind distinct. Each queues work on a stream, and does not wait for it. */
#pragma once

#include "kernels/backend/key_pass.h"
#include "kernels/cuda/pass_launch.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t launch_survey(const struct pass_launch *site, const struct key_pass *pass);
cudaError_t launch_tally(const struct pass_launch *site, const struct key_pass *pass);
/* Any other kind of pass. */
cudaError_t launch_key_items(const struct pass_launch *site, const struct key_pass *pass);

/* What launch_tally_parts() needs, or 0 if the pass is better off without it. */
uint64_t tally_parts_workspace(unsigned shared_bytes, const struct key_pass *pass);
cudaError_t launch_tally_parts(const struct pass_launch *site, const struct key_pass *pass);

/* By the bits from low_bit up. */
cudaError_t launch_sort(const struct pass_launch *site, struct sort *sort, unsigned low_bit);
/* Sorts grouped keys into the twin arrays, or sets *gave_up. It leaves the keys as they are. */
cudaError_t launch_sort_groups(const struct pass_launch *site, const struct sort *sort,
                               uint64_t *gave_up);

#ifdef __cplusplus
}
#endif
