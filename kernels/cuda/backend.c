/* Opening a GPU as a back end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backend/gpu.h"
#include "kernels/cuda/card.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* By ordinal. The back ends of one card share its context. */
static atomic_uint open_backends[MAX_GPUS];

static void card_close(struct backend *backend) {
    struct card *card = card_of(backend);
    const bool is_last = --open_backends[card->ordinal] == 0;
    if (card_enter(card, NULL) == UNIQD_OK) {
        card_close_lanes(card);
        card_close_kernels(card);
        card_close_memory(card);
        if (is_last) (void)cudaDeviceReset();
    }
    free(card);
}

static bool card_is_broken(struct backend *backend) { return card_of(backend)->broken; }

static const struct backend_ops card_ops = {
    .close = card_close,
    .alloc = card_alloc,
    .reserve = card_reserve,
    .release = card_release,
    .copy = card_copy,
    .copy_peer = card_copy_peer,
    .run = card_run,
    .pass = card_pass,
    .key_pass = card_key_pass,
    .sort = card_sort,
    .count_workspace = card_tally_workspace,
    .prepare = card_prepare,
    .forget = card_forget,
    .begin_quantum = card_begin_turn,
    .end_quantum = card_end_turn,
    .trim = card_trim,
    .kept_bytes = card_kept_bytes,
    .free_bytes = card_free_bytes,
    .launch = card_launch,
    .poll = card_poll,
    .wait = card_wait,
    .pin = card_pin,
    .unpin = card_unpin,
    .import = card_import,
    .unimport = card_unimport,
    .is_broken = card_is_broken,
};

static uniqd_status set_up(struct card *card, uniqd_error *err) {
    struct cudaDeviceProp properties;
    int memory_khz = 0;
    TRY(card_enter(card, err));
    TRY_CUDA(cudaGetDeviceProperties(&properties, card->ordinal), "describe itself");
    TRY_CUDA(cudaDeviceGetAttribute(&memory_khz, cudaDevAttrMemoryClockRate, card->ordinal),
             "describe itself");

    struct backend *backend = &card->backend;
    (void)snprintf(backend->name, sizeof backend->name, "%.*s", (int)sizeof backend->name - 1,
                   properties.name);
    memcpy(backend->uuid, properties.uuid.bytes, sizeof backend->uuid);
    backend->memory_bytes = properties.totalGlobalMem;
    /* Memory moves a bus width on both edges of its clock. */
    const uint64_t bytes_per_ms =
        2 * (uint64_t)memory_khz * (uint64_t)properties.memoryBusWidth / 8;
    backend->slice_bytes = MIN(MAX(bytes_per_ms * SLICE_US / 1000, 16 * MIB), 2048 * MIB);

    card_open_kernels(card, &properties);
    TRY(card_open_memory(card, err));
    return card_open_lanes(card, &properties, err);
}

uniqd_status gpu_open(const struct gpu_identity *gpu, struct backend **out, uniqd_error *err) {
    struct card *card = calloc(1, sizeof *card);
    if (!card) return error_set(err, UNIQD_E_NOMEM, "out of memory");
    card->backend = (struct backend){.ops = &card_ops,
                                     .is_gpu = true,
                                     .gpu = gpu->number,
                                     .writes_aux = true,
                                     .streams = CARD_LANES};
    card->ordinal = gpu->ordinal;
    open_backends[card->ordinal]++;
    const uniqd_status status = set_up(card, err);
    if (status == UNIQD_OK) *out = &card->backend;
    else card_close(&card->backend);
    return status;
}
