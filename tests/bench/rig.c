#include "tests/bench/rig.h"

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/floor.h"
#include "tests/bench/layout.h"

/* Room for two of the largest arrays on a card of 80 GB, which the peers share. */
enum { GPU_PERCENT = 30 };

static uniqd_status connect_over(struct rig *rig, enum transport transport, const char *address,
                                 uniqd_error *err) {
    const uniqd_options options = {.size = sizeof options,
                                   .address = address,
                                   .token = transport == OVER_TCP ? rig->daemon.token : NULL,
                                   .timeout_us = JOB_TIMEOUT_US};
    return uniqd_connect(&options, &rig->clients[transport], err);
}

static uniqd_status connect_clients(struct rig *rig, uniqd_error *err) {
    if (rig->settings->address) return connect_over(rig, OVER_UNIX, rig->settings->address, err);
    rig->daemon.limits.gpu_percent = GPU_PERCENT;
    TRY(private_daemon_start(&rig->daemon, rig->settings->daemon, err));
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        TRY(connect_over(rig, transport, rig->daemon.addresses[transport], err));
    return UNIQD_OK;
}

const uniqd_device_report *first_card(const uniqd_report *report) {
    for (uint32_t i = 0; i < report->device_count; i++)
        if (report->devices[i].place == UNIQD_ON_GPU) return &report->devices[i];
    return NULL;
}

uniqd_status rig_open(struct rig *rig, const struct row *rows, size_t count, uniqd_error *err) {
    TRY(connect_clients(rig, err));
    TRY(uniqd_get_report(rig->clients[OVER_UNIX], &rig->report, err));
    rig->card = first_card(&rig->report);
    rig->cpu.device = &host_device;
    uint64_t bytes = 4 * KIB;
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct row tile = row_tile(row);
        if (rig_check(rig, row, NULL) == UNIQD_OK) bytes = MAX(bytes, row_footprint(&tile));
    }
    TRY(uniqd_alloc_shared(rig->clients[OVER_UNIX], UNIQD_U8, bytes, &rig->source, err));
    TRY(python_make_room(rig->python, bytes, err));
    rig->rows = rows;
    rig->row_count = count;
    rig->is_open = true;
    return UNIQD_OK;
}

/* The process is about to end, and its memory with it. */
void rig_close(struct rig *rig) {
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        uniqd_close(rig->clients[transport]);
    private_daemon_stop(&rig->daemon);
}

bool rig_works(const struct rig *rig) {
    const uniqd_array arena = rig->gpu.arena;
    return uniqd_ping(rig->clients[OVER_UNIX], NULL) == UNIQD_OK &&
           (!arena.data ||
            rig->gpu.device->copy(arena.data, rig->source.data, 1, NULL) == UNIQD_OK);
}

uniqd_status rig_check(const struct rig *rig, const struct row *row, uniqd_error *err) {
    const struct route *route = row->route;
    if (!rig->clients[route->transport])
        return error_set(err, CANNOT_RUN_HERE, "they need a private daemon");
    if (route->on != UNIQD_ON_GPU) return UNIQD_OK;
    if (!rig->card) return error_set(err, CANNOT_RUN_HERE, "%s", rig->report.no_gpu_reason);
    if (route->memory == IN_DEVICE && !peers_have_cuda)
        return error_set(err, CANNOT_RUN_HERE, "this build has no CUDA");
    if (route->memory == IN_RESIDENT &&
        row_footprint(row) > rig->report.users[0].limit[UNIQD_RESOURCE_GPU_BYTES])
        return error_set(err, CANNOT_RUN_HERE, "they need more GPU memory than the quota");
    return UNIQD_OK;
}

uniqd_place rig_place(const struct rig *rig, const struct route *route) {
    if (route->on != UNIQD_ON_AUTO) return route->on;
    return rig->card ? UNIQD_ON_GPU : UNIQD_ON_CPU;
}

/* Room that is not touched costs nothing, so only the largest rows make an arena grow. */
static uint64_t room_for(const struct rig *rig, const struct row *row) {
    return MAX(rig->source.length, row_footprint(row));
}

static uniqd_status open_gpu(struct rig *rig, uniqd_error *err) {
    TRY(peer_gpu_open(rig->card->gpu, rig->settings->large_bytes, &rig->peer_gpu, err));
    const struct peer_device *device = rig->gpu.device = rig->peer_gpu.device;
    if (device->pin) TRY(device->pin(rig->source.data, rig->source.length, err));
    for (const struct row *row = rig->rows; row < rig->rows + rig->row_count; row++) {
        if (rig_place(rig, row->route) != UNIQD_ON_GPU) continue;
        const struct question question = row_question(row);
        python_expect(rig->python, row->name, &question);
    }
    return UNIQD_OK;
}

static uniqd_status grow_side(struct rig *rig, struct peer_side *side, uint64_t bytes,
                              uniqd_error *err) {
    void *memory = side->arena.data;
    if (side->arena.stream) TRY(uniqd_forget_device_memory(rig->clients[OVER_UNIX], memory, err));
    if (memory) side->device->release(memory, side->arena.length);
    side->arena = (uniqd_array){0};
    TRY(side->device->allocate(bytes, &memory, err));
    side->arena = uniqd_view(UNIQD_U8, memory, bytes);
    if (side->device != &host_device) side->arena = uniqd_on_device(side->arena, NULL);
    return UNIQD_OK;
}

uniqd_status rig_peers(struct rig *rig, const struct row *row, const struct peer_side **out,
                       uniqd_error *err) {
    const struct settings *settings = rig->settings;
    const bool on_gpu = rig_place(rig, row->route) == UNIQD_ON_GPU;
    const uint64_t large =
        on_gpu ? settings->large_bytes : large_bytes_on_cpu(settings->large_bytes);
    struct peer_side *side = on_gpu ? &rig->gpu : &rig->cpu;
    if (!side->device) TRY(open_gpu(rig, err));
    if (side->copy_bytes_per_us == 0)
        TRY(time_copy(settings, side->device, large, &side->copy_bytes_per_us, err));
    if (route_is_staged(row->route) && side->upload_bytes_per_us == 0)
        TRY(time_upload(settings, side->device, large, &side->upload_bytes_per_us, err));
    if (side->arena.length < row_footprint(row) || !side->arena.data)
        TRY(grow_side(rig, side, room_for(rig, row), err));
    *out = side;
    return UNIQD_OK;
}

static uniqd_status grow_resident(struct rig *rig, const struct row *row, uniqd_array *out,
                                  uniqd_error *err) {
    const uniqd_place place = rig_place(rig, row->route);
    uniqd_client *client = rig->clients[OVER_UNIX];
    uniqd_array *arena = place == UNIQD_ON_GPU ? &rig->resident_on_gpu : &rig->resident_on_cpu;
    if (arena->length != room_for(rig, row)) { /* it shrinks too, to leave room for scratch */
        if (arena->type) TRY(uniqd_free(client, *arena, err));
        *arena = (uniqd_array){0};
        TRY(uniqd_alloc_resident(client, UNIQD_U8, room_for(rig, row), place, arena, err));
    }
    *out = *arena;
    return UNIQD_OK;
}

uniqd_status rig_arena(struct rig *rig, const struct row *row, uniqd_array *out, uniqd_error *err) {
    const uint64_t bytes = rig->source.length;
    switch (row->route->memory) {
    case IN_RESIDENT: return grow_resident(rig, row, out, err);
    case IN_DEVICE: *out = rig->gpu.arena; break;
    case IN_HOST:
        if (!rig->host.data) TRY(host_device.allocate(bytes, &rig->host.data, err));
        *out = rig->host;
        break;
    case IN_SHARED:
        *out = rig->source;
        if (row->route->transport == OVER_UNIX) break;
        if (!rig->shared_over_ipc.type)
            TRY(uniqd_alloc_shared(rig->clients[OVER_IPC], UNIQD_U8, bytes, &rig->shared_over_ipc,
                                   err));
        *out = rig->shared_over_ipc;
    }
    return UNIQD_OK;
}

static uniqd_status move(const struct rig *rig, uniqd_array from, uniqd_array to,
                         uniqd_error *err) {
    if (!from.data || !to.data) return uniqd_copy(rig->clients[OVER_UNIX], from, to, err);
    if (address_of(from) == address_of(to)) return UNIQD_OK;
    const struct peer_device *device = from.stream || to.stream ? rig->gpu.device : &host_device;
    return device->copy(address_of(to), address_of(from), from.length, err);
}

uniqd_status rig_fill(const struct rig *rig, uniqd_array from, uniqd_array to, uniqd_error *err) {
    for (uint64_t start = 0; start < to.length; start += from.length) {
        const uniqd_array piece = uniqd_subarray(to, start, from.length);
        TRY(move(rig, uniqd_subarray(from, 0, piece.length), piece, err));
    }
    return UNIQD_OK;
}
