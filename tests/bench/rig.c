#include "tests/bench/rig.h"

#include <sys/mman.h>
#include <unistd.h>

#include "proto/base.h"
#include "proto/error.h"
#include "tests/bench/data.h"
#include "tests/bench/timing.h"

static uniqd_status connect_over(struct rig *rig, enum transport transport, const char *address,
                                 uniqd_error *err) {
    const uniqd_options options = {.size = sizeof options,
                                   .address = address,
                                   .token = transport == OVER_TCP ? rig->daemon.token : NULL,
                                   .timeout_us = JOB_TIMEOUT_US};
    return uniqd_connect(&options, &rig->clients[transport], err);
}

static uniqd_status connect_clients(struct rig *rig, uniqd_error *err) {
    if (rig->settings.address) return connect_over(rig, OVER_UNIX, rig->settings.address, err);
    TRY(private_daemon_start(&rig->daemon, rig->settings.daemon, err));
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        TRY(connect_over(rig, transport, rig->daemon.addresses[transport], err));
    return UNIQD_OK;
}

const uniqd_array *rig_source(const struct rig *rig) { return &rig->shared[OVER_UNIX]; }

static uniqd_status map_expected(struct rig *rig, uniqd_error *err) {
    const uint64_t bytes = rig->settings.arena_bytes;
    const int fd = memfd_create("expected", MFD_CLOEXEC);
    void *memory = fd >= 0 && ftruncate(fd, (off_t)bytes) == 0
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED) {
        error_format_errno(err, "cannot map memory for the peers' outputs");
        if (fd >= 0) close(fd);
        return UNIQD_E_NOMEM;
    }
    rig->expected = memory;
    rig->expected_fd = fd;
    return UNIQD_OK;
}

const uniqd_device_report *first_card(const uniqd_report *report) {
    for (uint32_t i = 0; i < report->device_count; i++)
        if (report->devices[i].place == UNIQD_ON_GPU) return &report->devices[i];
    return NULL;
}

uniqd_status rig_open(struct rig *rig, uniqd_error *err) {
    const uint64_t bytes = rig->settings.arena_bytes;
    TRY(connect_clients(rig, err));
    TRY(uniqd_get_report(rig->clients[OVER_UNIX], &rig->report, err));
    rig->card = first_card(&rig->report);
    if (rig->card)
        TRY(peer_gpu_open(rig->card->gpu, rig->settings.large_bytes, &rig->peer_gpu, err));
    rig->cpu.device = &host_device;
    rig->gpu.device = rig->peer_gpu.device;
    TRY(uniqd_alloc_shared(rig->clients[OVER_UNIX], UNIQD_U8, bytes, &rig->shared[OVER_UNIX], err));
    return map_expected(rig, err);
}

void rig_close(struct rig *rig) {
    const uint64_t bytes = rig->settings.arena_bytes;
    torch_stop(&rig->torch);
    if (rig->gpu.arena) rig->gpu.device->release(rig->gpu.arena, bytes);
    if (rig->cpu.arena) host_device.release(rig->cpu.arena, bytes);
    if (rig->expected) {
        munmap(rig->expected, bytes);
        close(rig->expected_fd);
    }
    if (rig->host.data) host_device.release(rig->host.data, bytes);
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        uniqd_close(rig->clients[transport]);
    private_daemon_stop(&rig->daemon);
}

const char *rig_obstacle(const struct rig *rig, const struct route *route) {
    if (!rig->clients[route->transport]) return "they need a private daemon";
    return route->on == UNIQD_ON_GPU && !rig->card ? rig->report.no_gpu_reason : NULL;
}

uniqd_place rig_place(const struct rig *rig, const struct route *route) {
    if (route->on != UNIQD_ON_AUTO) return route->on;
    return rig->card ? UNIQD_ON_GPU : UNIQD_ON_CPU;
}

uniqd_status rig_arena(struct rig *rig, const struct route *route, uniqd_array *out,
                       uniqd_error *err) {
    const uint64_t bytes = rig->settings.arena_bytes;
    if (route->memory == IN_HOST) {
        if (!rig->host.data) TRY(host_device.allocate(bytes, &rig->host.data, err));
        *out = rig->host;
    } else if (route->memory == IN_SHARED) {
        uniqd_array *arena = &rig->shared[route->transport];
        if (!arena->type)
            TRY(uniqd_alloc_shared(rig->clients[route->transport], UNIQD_U8, bytes, arena, err));
        *out = *arena;
    } else {
        const uniqd_place place = rig_place(rig, route);
        uniqd_array *arena = place == UNIQD_ON_GPU ? &rig->resident_on_gpu : &rig->resident_on_cpu;
        if (!arena->type)
            TRY(uniqd_alloc_resident(rig->clients[OVER_UNIX], UNIQD_U8, bytes, place, arena, err));
        *out = *arena;
    }
    return UNIQD_OK;
}

static uniqd_status run_copy(void *context, uniqd_error *err) {
    const struct copy *copy = context;
    return copy->device->copy(copy->to, copy->from, copy->bytes, err);
}

/* The best of a few medians, since one slowed by a neighbour would flatter every row. */
uniqd_status time_copy(const struct settings *settings, struct copy copy, double *bytes_per_us,
                       uniqd_error *err) {
    const struct experiment experiment = {.step = run_copy, .context = &copy};
    for (int block = 0; block < 3; block++) {
        double us;
        TRY(time_median(&experiment, settings->repetitions, &us, err));
        *bytes_per_us = MAX(*bytes_per_us, (double)copy.bytes / us);
    }
    return UNIQD_OK;
}

/* Uploads random bytes to the start of the arena, then copies them to what follows. */
static uniqd_status time_copies(const struct rig *rig, struct peer_side *side, uniqd_error *err) {
    const uint64_t bytes = rig->settings.large_bytes;
    const uniqd_array noise = uniqd_view(UNIQD_U8, rig_source(rig)->data, bytes);
    data_fill(&noise, (struct pattern){.run_length = 1}, rig->settings.seed);

    const struct copy upload = {side->device, side->arena, noise.data, bytes};
    const struct copy within = {side->device, (char *)side->arena + bytes, side->arena, bytes};
    double copied_bytes_per_us = 0;
    TRY(time_copy(&rig->settings, upload, &side->upload_bytes_per_us, err));
    TRY(time_copy(&rig->settings, within, &copied_bytes_per_us, err));
    side->copy_bytes_per_us = 2 * copied_bytes_per_us;
    return UNIQD_OK;
}

uniqd_status rig_peers(struct rig *rig, uniqd_place place, const struct peer_side **out,
                       uniqd_error *err) {
    const uint64_t bytes = rig->settings.arena_bytes;
    struct peer_side *side = place == UNIQD_ON_GPU ? &rig->gpu : &rig->cpu;
    if (!side->arena) {
        TRY(side->device->allocate(bytes, &side->arena, err));
        if (side->device->pin) TRY(side->device->pin(rig_source(rig)->data, bytes, err));
        if (side->device->pin) TRY(side->device->pin(rig->expected, bytes, err));
    }
    if (side->copy_bytes_per_us == 0) TRY(time_copies(rig, side, err));
    *out = side;
    return UNIQD_OK;
}
