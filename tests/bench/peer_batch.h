/* The peer for jobs in flight: many counts on one stream, then one wait. */
#pragma once

#include <uniqd/types.h>

enum { BATCH_JOBS = 64 };

/* After peer_gpu_open(). The job counts one value among i32 in the device's memory. */
#ifdef __cplusplus
extern "C"
#endif
    uniqd_status
    peer_count_batch(const uniqd_job *job, uint64_t counts[BATCH_JOBS], uniqd_error *err);
