#include "daemon/device/allocator.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

enum { FREEING_POLL_US = 50, FREEING_TIMEOUT_US = 500000, TRIM_AFTER_MS = 2000 };

/* CUDA counts the page cache as taken, though the kernel would give it up. */
static uniqd_status available_host_bytes(uint64_t *out, uniqd_error *err) {
    FILE *file = fopen("/proc/meminfo", "re");
    if (!file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read /proc/meminfo");
    char line[128];
    const char *kib = NULL;
    while (!kib && fgets(line, sizeof line, file)) kib = after_prefix(line, "MemAvailable:");
    fclose(file);
    if (!kib) return error_set(err, UNIQD_E_SYSTEM, "/proc/meminfo has no MemAvailable");
    *out = strtoull(kib, NULL, 10) * KIB;
    return UNIQD_OK;
}

static uniqd_status check_headroom(const struct allocator *allocator, struct backend *gpu,
                                   uint64_t bytes, uniqd_error *err) {
    /* Memory on its way back would else be taken a second time, past the cap. */
    const uint64_t give_up = deadline_after(FREEING_TIMEOUT_US);
    while (allocator->being_freed && gpu->ops->kept_bytes(gpu) < bytes && now_us() < give_up)
        usleep(FREEING_POLL_US);
    const uint64_t wanted = allocator->being_taken, kept = gpu->ops->kept_bytes(gpu);
    if (wanted <= kept) return UNIQD_OK;

    uint64_t unused = 0;
    TRY(allocator->is_integrated ? available_host_bytes(&unused, err)
                                 : gpu->ops->free_bytes(gpu, &unused, err));
    const uint64_t spared = limit_value(allocator->limits, LIMIT_GPU_HEADROOM, gpu->memory_bytes);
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
    struct allocator *allocator = CONTAINER_OF(gpu->ops, struct allocator, ops);
    const struct backend_ops *ops = allocator->unguarded;
    allocator->being_taken += bytes;
    uniqd_status status = check_headroom(allocator, gpu, bytes, err);
    if (status == UNIQD_OK) status = (zeroed ? ops->alloc : ops->reserve)(gpu, bytes, out, err);
    allocator->being_taken -= bytes;
    return status;
}

static uniqd_status alloc(struct backend *gpu, uint64_t bytes, void **out, uniqd_error *err) {
    return take(gpu, bytes, true, out, err);
}

static uniqd_status reserve(struct backend *gpu, uint64_t bytes, void **out, uniqd_error *err) {
    return take(gpu, bytes, false, out, err);
}

void allocator_init(struct allocator *allocator, uv_loop_t *loop, const struct limits *limits) {
    *allocator = (struct allocator){.limits = limits};
    uv_timer_init(loop, &allocator->trim_timer);
    uv_unref((uv_handle_t *)&allocator->trim_timer);
}

void allocator_attach(struct allocator *allocator, struct backend *backend) {
    allocator->backend = backend;
    if (!backend->is_gpu) return;
    allocator->unguarded = backend->ops;
    allocator->ops = *backend->ops;
    allocator->ops.alloc = alloc;
    allocator->ops.reserve = reserve;
    backend->ops = &allocator->ops;
}

static void trim(uv_work_t *work) {
    struct backend *backend = CONTAINER_OF(work, struct allocator, trim)->backend;
    backend->ops->trim(backend);
}

static void after_trim(uv_work_t *work, int status) {
    CONTAINER_OF(work, struct allocator, trim)->is_trimming = false;
}

static void on_trim_timer(uv_timer_t *timer) {
    struct allocator *allocator = CONTAINER_OF(timer, struct allocator, trim_timer);
    if (allocator->is_trimming) uv_timer_start(timer, on_trim_timer, TRIM_AFTER_MS, 0);
    else uv_queue_work(timer->loop, &allocator->trim, trim, after_trim);
    allocator->is_trimming = true;
}

struct deferred_free {
    uv_work_t work;
    struct allocator *allocator;
    void (*end)(void *object);
    alignas(max_align_t) char object[];
};

static void run_free(uv_work_t *work) {
    struct deferred_free *deferred = CONTAINER_OF(work, struct deferred_free, work);
    deferred->end(deferred->object);
    /* Pairs with check_headroom(), which then finds the memory in the block cache. */
    if (deferred->allocator) deferred->allocator->being_freed--;
}

static void after_free(uv_work_t *work, int status) {
    free(CONTAINER_OF(work, struct deferred_free, work));
}

void defer_free(uv_loop_t *loop, struct allocator *allocator, void (*end)(void *object),
                void *object, size_t size) {
    /* Mapping memory anew takes longer than most jobs, so the block cache is kept for a while. */
    if (allocator && allocator->backend->ops->trim)
        uv_timer_start(&allocator->trim_timer, on_trim_timer, TRIM_AFTER_MS, 0);
    struct deferred_free *deferred = malloc(sizeof *deferred + size);
    if (!deferred) {
        end(object);
        return;
    }
    *deferred = (struct deferred_free){.allocator = allocator, .end = end};
    memcpy(deferred->object, object, size);
    if (allocator) allocator->being_freed++;
    uv_queue_work(loop, &deferred->work, run_free, after_free);
}
