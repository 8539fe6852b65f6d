/* The launches behind distinct. Each queues work on a stream, and does not wait for it. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/distinct/key_pass.h"

struct launch_site {
    cudaStream_t stream;
    unsigned multiprocessors;
    unsigned shared_bytes; /* the most that a block may ask for */
};

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t launch_survey(const struct launch_site *site, const struct key_pass *pass);
cudaError_t launch_tally(const struct launch_site *site, const struct key_pass *pass);
/* Any other kind of pass. */
cudaError_t launch_key_items(const struct launch_site *site, const struct key_pass *pass);
cudaError_t launch_sort(const struct launch_site *site, struct sort *sort);

#ifdef __cplusplus
}
#endif
