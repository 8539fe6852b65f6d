#include "daemon/device/allocator.h"

#include <inttypes.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

enum { FREEING_POLL_US = 50, FREEING_TIMEOUT_US = 500000 };

static uniqd_status check(const struct headroom *headroom, struct backend *gpu, uint64_t bytes,
                          uniqd_error *err) {
    /* Memory on its way back would else be taken a second time, past the cap. */
    const uint64_t give_up = deadline_after(FREEING_TIMEOUT_US);
    while (headroom->being_freed && gpu->ops->kept_bytes(gpu) < bytes && now_us() < give_up)
        usleep(FREEING_POLL_US);
    const uint64_t wanted = headroom->being_taken, kept = gpu->ops->kept_bytes(gpu);
    if (wanted <= kept) return UNIQD_OK;

    uint64_t unused;
    TRY(gpu->ops->free_bytes(gpu, &unused, err));
    const uint64_t spared = limit_value(headroom->limits, LIMIT_GPU_HEADROOM, gpu->memory_bytes);
    if (unused >= wanted - kept + spared) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM,
                     "GPU %u has no room for %" PRIu64 " MiB more: %" PRIu64
                     " MiB of its memory is free, and the last %" PRIu64
                     " MiB are left to other programs (%s)",
                     gpu->gpu, divide_up(bytes, MIB), unused / MIB, spared / MIB,
                     limit_name(LIMIT_GPU_HEADROOM));
}

static uniqd_status take(struct backend *gpu, uint64_t bytes, bool zeroed, void **out,
                         uniqd_error *err) {
    struct headroom *headroom = CONTAINER_OF(gpu->ops, struct headroom, ops);
    const struct backend_ops *ops = headroom->unguarded;
    headroom->being_taken += bytes;
    uniqd_status status = check(headroom, gpu, bytes, err);
    if (status == UNIQD_OK) status = (zeroed ? ops->alloc : ops->reserve)(gpu, bytes, out, err);
    headroom->being_taken -= bytes;
    return status;
}

static uniqd_status alloc(struct backend *gpu, uint64_t bytes, void **out, uniqd_error *err) {
    return take(gpu, bytes, true, out, err);
}

static uniqd_status reserve(struct backend *gpu, uint64_t bytes, void **out, uniqd_error *err) {
    return take(gpu, bytes, false, out, err);
}

void headroom_guard(struct headroom *headroom, struct backend *gpu, const struct limits *limits) {
    *headroom = (struct headroom){.ops = *gpu->ops, .unguarded = gpu->ops, .limits = limits};
    headroom->ops.alloc = alloc;
    headroom->ops.reserve = reserve;
    gpu->ops = &headroom->ops;
}
