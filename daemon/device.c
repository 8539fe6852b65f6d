#include "daemon/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/log.h"
#include "proto/error.h"

struct opening {
    struct devices *devices;
    const struct options *options;
    struct ledger *ledger;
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
                              .ledger = opening->ledger,
                              .lanes = calloc(backend->lanes, sizeof *device->lanes)};
    TAILQ_INIT(&device->waiting);
    TAILQ_INIT(&device->copies);
    TAILQ_INIT(&device->demands);
    opening->ledger->wholes[slot] = backend->memory_bytes;
    backend->may_linger = limit_value(&opening->ledger->limits, LIMIT_LINGERING, 0) != 0;
    if (backend->is_gpu) headroom_guard(&device->headroom, backend, &opening->ledger->limits);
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
    TRY(gpu_list(gpus, &count, err));
    for (unsigned i = 0; i < opening->options->gpus.count; i++) {
        const char *name = opening->options->gpus.names[i];
        const struct gpu_identity *gpu = gpus;
        while (gpu < gpus + count && !is_called(gpu, name)) gpu++;
        if (gpu == gpus + count)
            return error_set(err, UNIQD_E_UNAVAILABLE,
                             "--gpus: there is no GPU '%s'; nvidia-smi -L lists them", name);
        if (opening->devices->count == MAX_DEVICES)
            return error_set(err, UNIQD_E_LIMIT, "--gpus names more than %d GPUs", MAX_GPUS);
        struct backend *backend;
        TRY(gpu_open(gpu, &backend, err));
        TRY(add_device(opening, backend, err));
    }
    return UNIQD_OK;
}

/* A card that is named several times stands for several, which share its memory. */
static void split_repeated_cards(const struct devices *devices, struct ledger *ledger) {
    for (unsigned slot = 1; slot < devices->count; slot++) {
        unsigned times = 1;
        for (unsigned other = 1; other < devices->count; other++)
            times += other != slot &&
                     devices->all[other].backend->gpu == devices->all[slot].backend->gpu;
        ledger->wholes[slot] /= times;
    }
}

uniqd_status devices_open(struct devices *devices, const struct options *options,
                          struct ledger *ledger, uv_async_t *wake, uniqd_error *err) {
    const struct opening opening = {devices, options, ledger, wake};
    struct backend *cpu;
    TRY(cpu_open(options->cpu, &cpu, err));
    TRY(add_device(&opening, cpu, err));

    if (!options->gpus.takes_all && !options->gpus.count)
        error_format(&devices->no_gpu_reason, "uniqd was started with --gpus none");
    else if (options->gpus.takes_all) TRY(open_all_gpus(&opening, err));
    else TRY(open_named_gpus(&opening, err));
    split_repeated_cards(devices, ledger);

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

uint64_t device_room(const struct device *device) {
    const uint64_t cap = ledger_cap(device->ledger, device->slot);
    return cap - MIN(cap, device->ledger->usage[device->slot].lasting);
}

static int64_t spare_on(const struct device *device) {
    const struct ledger *ledger = device->ledger;
    return (int64_t)(ledger_cap(ledger, device->slot) - ledger->usage[device->slot].used);
}

struct device *devices_emptiest_gpu(struct devices *devices) {
    struct device *best = NULL;
    for (struct device *gpu = devices->all + 1; gpu < devices->all + devices->count; gpu++)
        if (!best || spare_on(gpu) > spare_on(best)) best = gpu;
    return best;
}
