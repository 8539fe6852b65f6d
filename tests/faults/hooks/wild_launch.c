/* Stands between the daemon and each GPU, by the linker's --wrap=gpu_open. */
#include "tests/faults/hooks/wild_launch.h"

#include "kernels/backend/gpu.h"
#include "proto/util/error.h"

typeof(gpu_open) real_gpu_open __asm__("__real_gpu_open"), hooked_open __asm__("__wrap_gpu_open");

static const struct backend_ops *real_ops;
static struct backend_ops hooked_ops;

static struct slice with_wild_pointer(const struct slice *slice) {
    struct slice copy = *slice;
    if (slice->sink == SINK_FIRST && slice->predicate.range.low == FATAL_VALUE) copy.a = NULL;
    return copy;
}

static uniqd_status launch(struct backend *backend, unsigned stream, const struct slice *slice,
                           uniqd_error *err) {
    const struct slice copy = with_wild_pointer(slice);
    return real_ops->launch(backend, stream, &copy, err);
}

static uniqd_status run(struct backend *backend, unsigned stream, const struct slice *slice,
                        struct summary *out, uniqd_error *err) {
    const struct slice copy = with_wild_pointer(slice);
    return real_ops->run(backend, stream, &copy, out, err);
}

uniqd_status hooked_open(const struct gpu_identity *gpu, struct backend **out, uniqd_error *err) {
    TRY(real_gpu_open(gpu, out, err));
    if (!real_ops) {
        real_ops = (*out)->ops;
        hooked_ops = *real_ops;
        hooked_ops.launch = launch;
        hooked_ops.run = run;
    }
    (*out)->ops = &hooked_ops;
    return UNIQD_OK;
}
