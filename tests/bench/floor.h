/* The speeds of plain copies, from which floors are made. */
#pragma once

#include "tests/bench/peer.h"
#include "tests/bench/settings.h"

/* Of a copy of so many bytes of noise within the device, counting what is read and what is
 * written. It takes memory of its own. */
uniqd_status time_copy(const struct settings *settings, const struct peer_device *device,
                       uint64_t bytes, double *bytes_per_us, uniqd_error *err);

/* Raises the speed to that of a copy on the CPU that reads and writes so many bytes in all, within
 * the memory. The caches make a short one the faster. */
uniqd_status time_short_copy(const struct settings *settings, void *memory, uint64_t bytes,
                             double *bytes_per_us, uniqd_error *err);

/* Of a copy from pinned host memory to the device, counting each byte once. */
uniqd_status time_upload(const struct settings *settings, const struct peer_device *device,
                         uint64_t bytes, double *bytes_per_us, uniqd_error *err);
