/* A GPU's memory pool, copies, and pinned host memory. */
#include <stdlib.h>

#include "kernels/cuda/card.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* Streams are made at the start, since the GPU may later have no memory left for one. Each call
 * takes the next, and so seldom waits for another thread's. */
static cudaStream_t next_stream(struct card *card) {
    cudaStream_t of_turn = card_turn_stream(card);
    return of_turn ? of_turn : card->memory_streams[card->memory_calls++ % MEMORY_STREAMS];
}

/* The driver also waits for the first copy of pageable memory to set up its own buffers. */
static uniqd_status warm_up(struct card *card, uniqd_error *err) {
    enum { BYTES = 256 * KIB };
    void *device = NULL, *host = calloc(1, BYTES);
    if (!host) return error_set(err, UNIQD_E_NOMEM, "out of memory");
    uniqd_status status = card_reserve(&card->backend, BYTES, &device, err);
    if (status == UNIQD_OK) {
        for (unsigned i = 0; i < MEMORY_STREAMS && status == UNIQD_OK; i++)
            status = card_copy(&card->backend, device, host, BYTES, err);
        for (unsigned i = 0; i < MEMORY_STREAMS && status == UNIQD_OK; i++)
            status = card_copy(&card->backend, host, device, BYTES, err);
        card_release(&card->backend, device, BYTES);
    }
    free(host);
    return status;
}

uniqd_status card_open_memory(struct card *card, uniqd_error *err) {
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = card->ordinal}};
    card->spares = (struct spares){.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY_CUDA(cudaMemPoolCreate(&card->pool, &properties), "create a memory pool");
    uint64_t keep = UINT64_MAX; /* until card_trim() */
    TRY_CUDA(cudaMemPoolSetAttribute(card->pool, cudaMemPoolAttrReleaseThreshold, &keep),
             "set up its memory pool");
    for (unsigned i = 0; i < MEMORY_STREAMS; i++)
        TRY_CUDA(cudaStreamCreateWithFlags(&card->memory_streams[i], cudaStreamNonBlocking),
                 "create a stream");
    TRY_CUDA(cudaMalloc(&card->probe, 1), "allocate memory");
    return warm_up(card, err);
}

static void free_to_pool(struct card *card, void *memory) {
    card_dismiss_lingerers(card);
    if (card_enter(card, NULL) != UNIQD_OK) return;
    cudaStream_t stream = next_stream(card);
    (void)card_check(card, cudaFreeAsync(memory, stream), "free memory", NULL);
    /* Only then may other streams have it. */
    (void)card_check(card, cudaStreamSynchronize(stream), "free memory", NULL);
}

static void free_spares(struct card *card) {
    for (void *memory; (memory = spares_take_any(&card->spares));) free_to_pool(card, memory);
}

void card_close_memory(struct card *card) {
    free_spares(card);
    (void)cudaFree(card->probe);
    for (unsigned i = 0; i < MEMORY_STREAMS && card->memory_streams[i]; i++)
        (void)cudaStreamDestroy(card->memory_streams[i]);
    if (card->pool) (void)cudaMemPoolDestroy(card->pool);
}

static uniqd_status take(struct card *card, uint64_t bytes, bool zeroed, void **out,
                         uniqd_error *err) {
    const uint64_t whole = round_up(bytes, VECTOR_BYTES);
    cudaStream_t stream = next_stream(card);
    TRY(card_enter(card, err));
    void *memory = spares_take(&card->spares, whole);
    if (!memory)
        TRY_CUDA(cudaMallocFromPoolAsync(&memory, whole, card->pool, stream), "allocate memory");
    cudaError_t result = zeroed ? cudaMemsetAsync(memory, 0, whole, stream) : cudaSuccess;
    if (result == cudaSuccess && !card_turn_stream(card)) result = cudaStreamSynchronize(stream);
    if (result == cudaSuccess) *out = memory;
    else free_to_pool(card, memory);
    return card_check(card, result, "allocate memory", err);
}

uniqd_status card_alloc(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    return take(card_of(backend), bytes, true, out, err);
}

uniqd_status card_reserve(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    return take(card_of(backend), bytes, false, out, err);
}

void card_release(struct backend *backend, void *memory, uint64_t bytes) {
    struct card *card = card_of(backend);
    void *unwanted = spares_keep(&card->spares, memory, round_up(bytes, VECTOR_BYTES));
    if (unwanted) free_to_pool(card, unwanted);
}

void card_trim(struct backend *backend) {
    struct card *card = card_of(backend);
    free_spares(card);
    card_dismiss_lingerers(card);
    if (card_enter(card, NULL) == UNIQD_OK)
        (void)card_check(card, cudaMemPoolTrimTo(card->pool, 0), "give memory back", NULL);
}

uint64_t card_kept_bytes(struct backend *backend) {
    struct card *card = card_of(backend);
    uint64_t reserved = 0, used = 0;
    if (card_enter(card, NULL) != UNIQD_OK ||
        cudaMemPoolGetAttribute(card->pool, cudaMemPoolAttrReservedMemCurrent, &reserved) !=
            cudaSuccess ||
        cudaMemPoolGetAttribute(card->pool, cudaMemPoolAttrUsedMemCurrent, &used) != cudaSuccess)
        return 0;
    return reserved - MIN(reserved, used);
}

uniqd_status card_free_bytes(struct backend *backend, uint64_t *out, uniqd_error *err) {
    struct card *card = card_of(backend);
    size_t unused = 0, total = 0;
    TRY(card_enter(card, err));
    TRY_CUDA(cudaMemGetInfo(&unused, &total), "tell its free memory");
    *out = unused;
    return UNIQD_OK;
}

uniqd_status card_copy(struct backend *backend, void *to, const void *from, uint64_t bytes,
                       uniqd_error *err) {
    struct card *card = card_of(backend);
    TRY(card_settle_turn(card, err));
    TRY(card_enter(card, err));
    cudaStream_t stream = next_stream(card);
    TRY_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy");
    return card_check(card, cudaStreamSynchronize(stream), "copy", err);
}

/* A pool's memory is not mapped for other cards, so the plain call cannot reach it. */
uniqd_status card_copy_peer(struct backend *backend, void *to, struct backend *peer,
                            const void *from, uint64_t bytes, uniqd_error *err) {
    struct card *card = card_of(backend);
    TRY(card_settle_turn(card, err));
    TRY(card_enter(card, err));
    cudaStream_t stream = next_stream(card);
    TRY_CUDA(cudaMemcpyPeerAsync(to, card->ordinal, from, card_of(peer)->ordinal, bytes, stream),
             "copy from another GPU");
    return card_check(card, cudaStreamSynchronize(stream), "copy from another GPU", err);
}

bool card_pin(struct backend *backend, void *memory, uint64_t bytes) {
    struct card *card = card_of(backend);
    card_dismiss_lingerers(card);
    return card_enter(card, NULL) == UNIQD_OK &&
           card_check(card, cudaHostRegister(memory, bytes, cudaHostRegisterPortable), "pin memory",
                      NULL) == UNIQD_OK;
}

void card_unpin(struct backend *backend, void *memory) {
    struct card *card = card_of(backend);
    card_dismiss_lingerers(card);
    if (card_enter(card, NULL) == UNIQD_OK)
        (void)card_check(card, cudaHostUnregister(memory), "unpin memory", NULL);
}
