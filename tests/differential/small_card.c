/* Makes each GPU look like the smallest that is supported, by the linker's --wrap. */
#include "kernels/cuda/card.h"
#include "proto/util/base.h"

enum { SHARED_BYTES = 64 * KIB, MULTIPROCESSORS = 14 };

typeof(card_open_lanes) real_open __asm__("__real_card_open_lanes"), small_open
    __asm__("__wrap_card_open_lanes");

uniqd_status small_open(struct card *card, const struct cudaDeviceProp *properties,
                        uniqd_error *err) {
    struct cudaDeviceProp small = *properties;
    small.sharedMemPerBlockOptin = MIN(small.sharedMemPerBlockOptin, SHARED_BYTES);
    small.multiProcessorCount = MIN(small.multiProcessorCount, MULTIPROCESSORS);
    return real_open(card, &small, err);
}
