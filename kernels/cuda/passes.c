#include "kernels/cuda/passes.h"

#include "kernels/cuda/persistent.h"
#include "kernels/cuda/precompiled/histogram.h"
#include "kernels/cuda/precompiled/key_passes.h"
#include "kernels/cuda/precompiled/passes.h"
#include "kernels/cuda/precompiled/sort.h"
#include "kernels/cuda/quantum.h"
#include "kernels/passes/outcome.h"

/* Longer passes are synchronized, so that the clock shows when a quantum is over. */
enum { MAX_ASYNC_ITEMS = 1 << 21 };

static uniqd_status begin_pass(struct cuda_device *device, unsigned index,
                               struct launch_context *out, uniqd_error *err) {
    const struct stream_slot *slot = &device->slots[index];
    *out = (struct launch_context){.stream = slot->stream,
                                   .multiprocessors = device->multiprocessors,
                                   .shared_bytes = device->shared_bytes,
                                   .workspace = slot->workspace,
                                   .outcomes = slot->outcomes};
    return persistent_stop_and_select(device, err);
}

/* Waits for the launches, even if one has failed. */
static uniqd_status sync_pass(struct cuda_device *device, const struct launch_context *ctx,
                              cudaError_t launched, uniqd_error *err) {
    const cudaError_t ran = cudaStreamSynchronize(ctx->stream);
    return cuda_check(device, ran == cudaSuccess ? launched : ran, "run a kernel", err);
}

/* Ends a pass that has no result for the host, and so may stay in flight during a quantum. */
static uniqd_status end_pass(struct cuda_device *device, const struct launch_context *ctx,
                             cudaError_t launched, uint64_t items, uniqd_error *err) {
    if (cuda_quantum_stream(device) && items <= MAX_ASYNC_ITEMS)
        return cuda_check(device, launched, "run a kernel", err);
    return sync_pass(device, ctx, launched, err);
}

uniqd_status cuda_pass(struct backend *backend, unsigned index, const struct pass *pass,
                       struct outcome *out, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    struct launch_context ctx;
    TRY(begin_pass(device, index, &ctx, err));
    const cudaError_t launched = launch_pass(pass, &ctx);
    TRY(ctx.outcome_count ? sync_pass(device, &ctx, launched, err)
                          : end_pass(device, &ctx, launched, pass->length, err));
    *out = no_outcome();
    for (unsigned i = 0; i < ctx.outcome_count; i++) outcome_merge(out, &ctx.outcomes[i]);
    return UNIQD_OK;
}

uniqd_status cuda_key_pass(struct backend *backend, unsigned index, const struct key_pass *pass,
                           uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    struct launch_context ctx;
    TRY(begin_pass(device, index, &ctx, err));
    const cudaError_t launched =
        pass->kind == KEYS_COUNT ? launch_histogram(&ctx, pass) : launch_key_pass(&ctx, pass);
    return end_pass(device, &ctx, launched, pass->length, err);
}

uint64_t cuda_count_workspace(struct backend *backend, const struct key_pass *pass) {
    return histogram_workspace(device_of(backend)->shared_bytes, pass);
}

/* Radix-sorts only the top bits, then each group in shared memory. If that gives up, the keys are
 * still in an order from which a full sort is stable. */
static uniqd_status sort_by_groups(struct cuda_device *device, const struct launch_context *ctx,
                                   struct sort *sort, bool *is_sorted, uniqd_error *err) {
    uint64_t *gave_up = &ctx->outcomes->count;
    *gave_up = false;
    cudaError_t launched =
        sort->is_grouped ? cudaSuccess : launch_sort(ctx, sort, sort->group_shift);
    if (launched == cudaSuccess) launched = launch_sort_groups(ctx, sort, gave_up);
    TRY(sync_pass(device, ctx, launched, err));
    *is_sorted = !*gave_up;
    sort->current ^= *is_sorted;
    return UNIQD_OK;
}

uniqd_status cuda_sort(struct backend *backend, unsigned index, struct sort *sort,
                       uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    struct launch_context ctx;
    bool is_sorted = false;
    TRY(begin_pass(device, index, &ctx, err));
    if (sort->group_shift) TRY(sort_by_groups(device, &ctx, sort, &is_sorted, err));
    return is_sorted ? UNIQD_OK
                     : end_pass(device, &ctx, launch_sort(&ctx, sort, 0), sort->length, err);
}
