/* Sending small slices to a persistent kernel. */
#pragma once

#include "kernels/cuda/owned/device.h"

/* Asks the persistent kernels to exit, before work that would wait for them. */
void persistent_stop(struct cuda_device *device);
uniqd_status persistent_stop_and_select(struct cuda_device *device, uniqd_error *err);
/* Whether the slice should go to the slot's persistent kernel. Every launch asks this first. */
bool persistent_accepts(struct cuda_device *device, struct stream_slot *slot,
                        const struct slice *slice, bool in_quantum);
uniqd_status persistent_post(struct cuda_device *device, struct stream_slot *slot,
                             const struct slice *slice, uniqd_error *err);
/* For a slot with no result yet: relaunches a kernel that missed its command. */
void persistent_poll(struct cuda_device *device, struct stream_slot *slot);
