#include "kernels/cuda/owned/passes.h"

#include "kernels/backend/hash_pass.h"
#include "kernels/cuda/owned/persistent.h"
#include "kernels/cuda/owned/quantum.h"
#include "kernels/cuda/precompiled/histogram.h"

/* Longer passes are synchronized, so that the clock shows when a quantum is over. */
enum { MAX_ASYNC_ITEMS = 1 << 21 };

/* A short pass may stay in flight in a quantum. A failed job releases its arrays, so it waits. */
static uniqd_status end_pass(struct cuda_device *device, unsigned index, cudaError_t launched,
                             bool has_waited, uint64_t items, uniqd_error *err) {
    const bool may_go_on = has_waited || (cuda_quantum_stream(device) && items <= MAX_ASYNC_ITEMS);
    if (launched == cudaSuccess && may_go_on) return UNIQD_OK;
    const cudaError_t ran = cudaStreamSynchronize(device->slots[index].target.stream);
    return cuda_check(device, ran == cudaSuccess ? launched : ran, "run a kernel", err);
}

uniqd_status cuda_pass(struct backend *backend, unsigned index, const struct pass *pass,
                       struct outcome *out, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    bool has_waited = false;
    TRY(persistent_stop_and_select(device, err));
    const cudaError_t launched = pass_launch(&device->slots[index].target, pass, out, &has_waited);
    return end_pass(device, index, launched, has_waited, pass->length, err);
}

uniqd_status cuda_run_segments(struct backend *backend, unsigned index, const struct slice *slice,
                               const struct segment_table *table, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    TRY(persistent_stop_and_select(device, err));
    const cudaError_t launched = segments_launch(&device->slots[index].target, slice, table);
    return end_pass(device, index, launched, false, (uint64_t)table->units * table->unit_length,
                    err);
}

uniqd_status cuda_key_pass(struct backend *backend, unsigned index, const struct key_pass *pass,
                           uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    TRY(persistent_stop_and_select(device, err));
    const cudaError_t launched = key_pass_launch(&device->slots[index].target, pass);
    return end_pass(device, index, launched, false, pass->length, err);
}

uniqd_status cuda_hash_pass(struct backend *backend, unsigned index, const struct hash_pass *pass,
                            uint64_t *total, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    TRY(persistent_stop_and_select(device, err));
    const struct launch_target *target = &device->slots[index].target;
    const cudaError_t launched = hash_pass_launch(target, pass, total);
    TRY(end_pass(device, index, launched, false, total ? UINT64_MAX : pass->length, err));
    if (total) hash_total_poll(target, total);
    return UNIQD_OK;
}

uint64_t cuda_count_workspace(struct backend *backend, const struct key_pass *pass) {
    return histogram_workspace(device_of(backend)->context.shared_bytes, pass);
}

uniqd_status cuda_sort(struct backend *backend, unsigned index, struct sort *sort,
                       uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    bool has_waited;
    TRY(persistent_stop_and_select(device, err));
    const cudaError_t launched = sort_launch(&device->slots[index].target, sort, &has_waited);
    return end_pass(device, index, launched, has_waited, sort->length, err);
}
