/* The host's side of the persistent kernel: when to use it, and how to send it commands.
 *
 * It is used only during a burst of small slices on an otherwise idle GPU. Our own larger work
 * calls persistent_stop(), and beside another process's the daemon clears may_persist. */
#include "kernels/cuda/owned/persistent.h"

enum {
    MAX_SMALL_BYTES = 256 * KIB, /* beyond this, a full grid is faster */
    BUSY_US = 1000,              /* back-off after larger work has begun */
};

void persistent_stop(struct cuda_device *device) {
    device->busy_until_us = now_us() + BUSY_US;
    for (struct stream_slot *slot = device->slots; slot < device->slots + STREAM_SLOTS; slot++)
        if (slot->control) __atomic_store_n(&slot->control->stop, 1, __ATOMIC_RELAXED);
}

uniqd_status persistent_stop_and_select(struct cuda_device *device, uniqd_error *err) {
    persistent_stop(device);
    return cuda_select(device, err);
}

static bool is_small(const struct slice *slice) {
    return !slice->predicate.program && slice->sink <= SINK_COMPACT &&
           slice->length * slice->predicate.width <= MAX_SMALL_BYTES && !aux_mask(slice);
}

bool persistent_accepts(struct cuda_device *device, struct stream_slot *slot,
                        const struct slice *slice, bool in_quantum) {
    if (!is_small(slice) || in_quantum) {
        persistent_stop(device);
        return false;
    }
    const uint64_t now = now_us();
    /* Not an atomic exchange, which would wait for earlier stores that miss the cache. */
    const bool is_burst = now < device->last_small_us + PERSISTENT_IDLE_US;
    atomic_store_explicit(&device->last_small_us, now, memory_order_relaxed);
    if (__atomic_load_n(&device->backend.may_persist, __ATOMIC_RELAXED) &&
        now >= device->busy_until_us &&
        (is_burst || (slot->has_persistent && !slot->control->exit_flag)))
        return true;
    __atomic_store_n(&slot->control->stop, 1, __ATOMIC_RELAXED);
    return false;
}

static uniqd_status launch_persistent(struct cuda_device *device, struct stream_slot *slot,
                                      uniqd_error *err) {
    slot->has_persistent = false;
    slot->control->exit_flag = 0;
    __atomic_store_n(&slot->control->stop, 0, __ATOMIC_RELAXED);
    /* A leader waits for its followers, so every slot's blocks must fit the GPU at once. */
    const unsigned blocks =
        MIN(MAX(device->context.multiprocessors / STREAM_SLOTS, 1), PERSISTENT_BLOCKS);
    volatile uint64_t *result = &slot->target.host->summary.word;
    TRY(cuda_select(device, err));
    TRY_CUDA(cudaLaunchKernel(
                 persistent_kernel(), (dim3){blocks, 1, 1}, (dim3){PERSISTENT_THREADS, 1, 1},
                 (void *[]){&slot->control, &slot->followers, &result, &slot->sequence}, 0,
                 slot->target.stream),
             "launch a kernel");
    slot->has_persistent = true;
    return UNIQD_OK;
}

uniqd_status persistent_post(struct cuda_device *device, struct stream_slot *slot,
                             const struct slice *slice, uniqd_error *err) {
    const struct predicate *predicate = &slice->predicate;
    union {
        struct persistent_command whole;
        uint32_t words[COMMAND_WORDS];
    } command = {{.range = predicate->range,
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
    if (predicate->source != SOURCE_ELEMENT)
        command.whole.range.low = predicate->difference.nan_above;
    const bool has_exited = !slot->has_persistent || slot->control->exit_flag;
    slot->sequence++;
    slot->target.host->summary.word = 0;
    /* Release: the result is cleared before wait_for_command() can see the command. */
    atomic_thread_fence(memory_order_release);
    for (unsigned i = 0; i < COMMAND_WORDS; i++)
        slot->control->words[i] = (uint64_t)slot->sequence << 32 | command.words[i];
    return has_exited ? launch_persistent(device, slot, err) : UNIQD_OK;
}

void persistent_poll(struct cuda_device *device, struct stream_slot *slot) {
    /* cuda_wait() reports a failure. */
    if (slot->is_posted && slot->control->exit_flag == (UINT64_C(1) << 32 | slot->sequence))
        (void)launch_persistent(device, slot, NULL);
}
