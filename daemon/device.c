#include "daemon/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/log.h"
#include "proto/error.h"

/* The rest is left to the programs that share the machine and its cards. */
enum { HOST_MEMORY_DIVISOR = 2, GPU_MEMORY_DIVISOR = 4 };

struct opening {
    struct devices *devices;
    const struct options *options;
    uv_async_t *wake;
};

static uniqd_status add_device(const struct opening *opening, struct backend *backend,
                               uniqd_error *err) {
    const unsigned slot = opening->devices->count++;
    struct device *device = &opening->devices->all[slot];
    const struct pace pace = pace_of(backend);
    if (opening->options->slice_bytes) backend->slice_bytes = opening->options->slice_bytes;
    *device = (struct device){.backend = backend,
                              .slot = slot,
                              .pace = pace,
                              .memory_limit =
                                  backend->memory_bytes /
                                  (backend->is_gpu ? GPU_MEMORY_DIVISOR : HOST_MEMORY_DIVISOR),
                              .lanes = calloc(backend->lanes, sizeof *device->lanes)};
    TAILQ_INIT(&device->waiting);
    trimmer_init(&device->trimmer, opening->wake->loop, backend);
    if (!device->lanes) return error_set(err, UNIQD_E_NOMEM, "no memory for a device's lanes");
    for (unsigned lane = 0; lane < backend->lanes; lane = ++device->lane_count)
        TRY(lane_open(&device->lanes[lane], backend, lane, opening->wake, err));
    if (backend->is_gpu) log_line("gpu %u: %s", backend->gpu, backend->name);
    else log_line("cpu: %s", backend->name);
    return UNIQD_OK;
}

static uniqd_status open_all_gpus(const struct opening *opening, uniqd_error *err) {
    uniqd_error *reason = &opening->devices->no_gpu_reason;
    struct gpu_identity gpus[MAX_GPUS];
    unsigned count = 0;
    if (gpu_list(gpus, &count, reason) != UNIQD_OK) return UNIQD_OK;
    for (unsigned i = 0; i < count; i++) {
        struct backend *backend;
        if (gpu_open(&gpus[i], &backend, reason) == UNIQD_OK)
            TRY(add_device(opening, backend, err));
        else log_line("leaving out gpu %u: %s", gpus[i].number, reason->message);
    }
    return UNIQD_OK;
}

static bool is_called(const struct gpu_identity *gpu, const char *name) {
    char number[16];
    snprintf(number, sizeof number, "%u", gpu->number);
    return strcmp(name, number) == 0 || strcasecmp(name, gpu->uuid) == 0;
}

static uniqd_status open_named_gpus(const struct opening *opening, uniqd_error *err) {
    struct gpu_identity gpus[MAX_GPUS];
    unsigned count = 0;
    bool opened[MAX_GPUS] = {0};
    TRY(gpu_list(gpus, &count, err));
    for (const char *rest = opening->options->gpus, *end; rest; rest = *end ? end + 1 : NULL) {
        char name[sizeof gpus->uuid];
        end = strchrnul(rest, ',');
        snprintf(name, sizeof name, "%.*s", (int)(end - rest), rest);
        const struct gpu_identity *gpu = gpus;
        while (gpu < gpus + count && !is_called(gpu, name)) gpu++;
        if (gpu == gpus + count)
            return error_set(err, UNIQD_E_UNAVAILABLE,
                             "--gpus: there is no GPU '%s'; nvidia-smi -L lists them", name);
        if (opened[gpu - gpus])
            return error_set(err, UNIQD_E_INVALID, "--gpus names GPU %u twice", gpu->number);
        opened[gpu - gpus] = true;
        struct backend *backend;
        TRY(gpu_open(gpu, &backend, err));
        TRY(add_device(opening, backend, err));
    }
    return UNIQD_OK;
}

uniqd_status devices_open(struct devices *devices, const struct options *options, uv_async_t *wake,
                          uniqd_error *err) {
    const struct opening opening = {devices, options, wake};
    struct backend *cpu;
    TRY(cpu_open(options->cpu, &cpu, err));
    TRY(add_device(&opening, cpu, err));

    if (strcmp(options->gpus, "none") == 0)
        error_format(&devices->no_gpu_reason, "uniqd was started with --gpus none");
    else if (strcmp(options->gpus, "all") == 0) TRY(open_all_gpus(&opening, err));
    else TRY(open_named_gpus(&opening, err));

    if (devices->count > 1) devices->no_gpu_reason.message[0] = '\0';
    else log_line("no GPU, so serving from the CPU: %s", devices->no_gpu_reason.message);
    return UNIQD_OK;
}

void devices_close(struct devices *devices) {
    while (devices->count) {
        struct device *device = &devices->all[--devices->count];
        while (device->lane_count) lane_close(&device->lanes[--device->lane_count]);
        free(device->lanes);
        device->backend->ops->close(device->backend);
    }
}

static uint64_t cost_of(uint64_t bytes) { return round_up(MAX(bytes, 1), CHARGE_UNIT); }

uniqd_status device_charge(struct device *device, const char *what, uint64_t bytes,
                           uniqd_error *err) {
    const uint64_t left = device->memory_limit - device->memory_used;
    if (bytes > left || cost_of(bytes) > left)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s needs %" PRIu64 " MiB of %s memory, but the daemon has %" PRIu64
                         " MiB of its %" PRIu64 " MiB left",
                         what, divide_up(bytes, MIB), device->backend->is_gpu ? "GPU" : "host",
                         left / MIB, device->memory_limit / MIB);
    device->memory_used += cost_of(bytes);
    return UNIQD_OK;
}

void device_refund(struct device *device, uint64_t bytes) {
    device->memory_used -= cost_of(bytes);
    trimmer_postpone(&device->trimmer);
}
