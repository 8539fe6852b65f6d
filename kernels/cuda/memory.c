/* A GPU's memory pool, copies, and pinned host memory. Each thread uses a stream of its own. */
#include "kernels/cuda/card.h"
#include "proto/base.h"
#include "proto/error.h"

uniqd_status card_open_memory(struct card *card, uniqd_error *err) {
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = card->ordinal}};
    TRY_CUDA(cudaMemPoolCreate(&card->pool, &properties), "create a memory pool");
    uint64_t keep = UINT64_MAX; /* until card_trim() */
    return card_check(card,
                      cudaMemPoolSetAttribute(card->pool, cudaMemPoolAttrReleaseThreshold, &keep),
                      "set up its memory pool", err);
}

void card_close_memory(struct card *card) {
    if (card->pool) (void)cudaMemPoolDestroy(card->pool);
}

static uniqd_status take(struct card *card, uint64_t bytes, bool zeroed, void **out,
                         uniqd_error *err) {
    const uint64_t whole = round_up(bytes, VECTOR_BYTES);
    void *memory = NULL;
    TRY(card_enter(card, err));
    TRY_CUDA(cudaMallocFromPoolAsync(&memory, whole, card->pool, cudaStreamPerThread),
             "allocate memory");
    cudaError_t result =
        zeroed ? cudaMemsetAsync(memory, 0, whole, cudaStreamPerThread) : cudaSuccess;
    if (result == cudaSuccess) result = cudaStreamSynchronize(cudaStreamPerThread);
    if (result == cudaSuccess) *out = memory;
    else card_release(&card->backend, memory, bytes);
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
    card_dismiss_lingerers(card);
    if (card_enter(card, NULL) != UNIQD_OK) return;
    (void)card_check(card, cudaFreeAsync(memory, cudaStreamPerThread), "free memory", NULL);
    /* Only then may other streams have it. */
    (void)card_check(card, cudaStreamSynchronize(cudaStreamPerThread), "free memory", NULL);
}

void card_trim(struct backend *backend) {
    struct card *card = card_of(backend);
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
    TRY(card_enter(card, err));
    TRY_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread), "copy");
    return card_check(card, cudaStreamSynchronize(cudaStreamPerThread), "copy", err);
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
