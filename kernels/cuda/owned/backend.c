/* Opening a GPU as a back end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backend/gpu.h"
#include "kernels/cuda/kernel_cache.h"
#include "kernels/cuda/owned/lateness.h"
#include "kernels/cuda/owned/memory.h"
#include "kernels/cuda/owned/passes.h"
#include "kernels/cuda/owned/persistent.h"
#include "kernels/cuda/owned/quantum.h"
#include "kernels/cuda/owned/stream.h"

/* By ordinal. The back ends of one device share its primary context. */
static atomic_uint open_backends[MAX_GPUS];

static void cuda_close(struct backend *backend) {
    struct cuda_device *device = device_of(backend);
    const bool is_last = --open_backends[device->ordinal] == 0;
    if (cuda_select(device, NULL) == UNIQD_OK) {
        cuda_close_streams(device);
        kernels_unload(&device->context);
        cuda_close_memory(device);
        if (is_last) (void)cudaDeviceReset();
    }
    free(device);
}

static bool cuda_is_broken(struct backend *backend) { return device_of(backend)->broken; }

static uniqd_status cuda_prepare(struct backend *backend, const struct program_use *use,
                                 bool may_compile, const void **kernel, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    if (!backend->runs_programs)
        return error_set(err, UNIQD_E_UNAVAILABLE, "on a GPU this job needs NVRTC, but %s",
                         device->no_compiler_reason.message);
    if ((*kernel = kernel_find(&device->context, use))) return UNIQD_OK;
    if (!may_compile) return UNIQD_E_AGAIN;
    struct kernel_image image;
    TRY(cuda_select(device, err));
    TRY(kernel_build(&device->context, use, compile_kernel, &image, err));
    persistent_stop(device);
    return cuda_check(device, kernel_load(&device->context, use, image, kernel), "load a kernel",
                      err);
}

static void cuda_forget(struct backend *backend, const void *kernel) {
    kernel_forget(&device_of(backend)->context, kernel);
}

static const struct backend_ops cuda_ops = {
    .close = cuda_close,
    .alloc = cuda_alloc,
    .reserve = cuda_reserve,
    .release = cuda_release,
    .copy = cuda_copy,
    .copy_peer = cuda_copy_peer,
    .run = cuda_run,
    .run_segments = cuda_run_segments,
    .pass = cuda_pass,
    .key_pass = cuda_key_pass,
    .hash_pass = cuda_hash_pass,
    .sort = cuda_sort,
    .count_workspace = cuda_count_workspace,
    .prepare = cuda_prepare,
    .forget = cuda_forget,
    .begin_quantum = cuda_begin_quantum,
    .end_quantum = cuda_end_quantum,
    .trim = cuda_trim,
    .kept_bytes = cuda_kept_bytes,
    .free_bytes = cuda_free_bytes,
    .launch = cuda_launch,
    .poll = cuda_poll,
    .wait = cuda_wait,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .import = cuda_import,
    .unimport = cuda_unimport,
    .launch_is_late = cuda_launch_is_late,
    .is_broken = cuda_is_broken,
};

static uniqd_status initialize(struct cuda_device *device, uniqd_error *err) {
    struct cudaDeviceProp properties;
    int memory_khz = 0;
    TRY(cuda_select(device, err));
    TRY_CUDA(cudaGetDeviceProperties(&properties, device->ordinal), "describe itself");
    TRY_CUDA(cudaDeviceGetAttribute(&memory_khz, cudaDevAttrMemoryClockRate, device->ordinal),
             "describe itself");

    struct backend *backend = &device->backend;
    (void)snprintf(backend->name, sizeof backend->name, "%.*s", (int)sizeof backend->name - 1,
                   properties.name);
    memcpy(backend->uuid, properties.uuid.bytes, sizeof backend->uuid);
    backend->fuses_distinct = true;
    backend->memory_bytes = properties.totalGlobalMem;
    /* Double data rate: two transfers for each clock. */
    const uint64_t bytes_per_ms =
        2 * (uint64_t)memory_khz * (uint64_t)properties.memoryBusWidth / 8;
    backend->slice_bytes = MIN(MAX(bytes_per_ms * SLICE_US / 1000, 16 * MIB), 2048 * MIB);

    TRY_CUDA(context_open(&device->context, device->ordinal), "describe itself");
    backend->runs_programs =
        compiler_probe(device->context.architecture, &device->no_compiler_reason) == UNIQD_OK;
    TRY(cuda_open_memory(device, err));
    return cuda_open_streams(device, err);
}

uniqd_status gpu_open(const struct gpu_identity *gpu, struct backend **out, uniqd_error *err) {
    struct cuda_device *device = calloc(1, sizeof *device);
    if (!device) return error_set(err, UNIQD_E_NOMEM, "out of memory");
    device->backend = (struct backend){.ops = &cuda_ops,
                                       .is_gpu = true,
                                       .gpu = gpu->number,
                                       .writes_aux = true,
                                       .streams = STREAM_SLOTS};
    device->ordinal = gpu->ordinal;
    open_backends[device->ordinal]++;
    const uniqd_status status = initialize(device, err);
    if (status == UNIQD_OK) *out = &device->backend;
    else cuda_close(&device->backend);
    return status;
}
