/* Opening other processes' memory by CUDA IPC. */
#include <cuda.h>
#include <string.h>

#include "kernels/cuda/card.h"
#include "proto/util/error.h"

/* The runtime has no such call, and the driver is not linked. */
static uniqd_status measure(struct card *card, const void *memory, uint64_t *bytes,
                            uniqd_error *err) {
    enum { AS_IN_CUDA_12 = 12000 };
    CUresult (*get_range)(CUdeviceptr *, size_t *, CUdeviceptr) = NULL;
    TRY_CUDA(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&get_range,
                                              AS_IN_CUDA_12, cudaEnableDefault, NULL),
             "find cuMemGetAddressRange");
    const CUdeviceptr start = (uintptr_t)memory;
    CUdeviceptr base = 0;
    size_t size = 0;
    if (!get_range || get_range(&base, &size, start) != CUDA_SUCCESS || start - base >= size)
        return error_set(err, UNIQD_E_DEVICE, "GPU %u could not tell the size of imported memory",
                         card->backend.gpu);
    *bytes = base + size - start;
    return UNIQD_OK;
}

/* CUDA would also open memory on a peer of the card that the client named. */
static uniqd_status check_place(struct card *card, const void *memory, uniqd_error *err) {
    struct cudaPointerAttributes facts;
    TRY_CUDA(cudaPointerGetAttributes(&facts, memory), "describe imported memory");
    if (facts.type == cudaMemoryTypeDevice && facts.device == card->ordinal &&
        (uintptr_t)memory % VECTOR_BYTES == 0)
        return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "the CUDA IPC handle names no allocation on GPU %u",
                     card->backend.gpu);
}

uniqd_status card_import(struct backend *backend, const uint8_t handle[IPC_HANDLE_BYTES],
                         void **out, uint64_t *bytes, uniqd_error *err) {
    struct card *card = card_of(backend);
    cudaIpcMemHandle_t name;
    _Static_assert(sizeof name == IPC_HANDLE_BYTES, "the protocol carries it whole");
    memcpy(&name, handle, sizeof name);
    void *memory = NULL;
    card_dismiss_lingerers(card);
    TRY(card_enter(card, err));
    TRY_CUDA(cudaIpcOpenMemHandle(&memory, name, cudaIpcMemLazyEnablePeerAccess),
             "open the caller's memory");
    uniqd_status status = check_place(card, memory, err);
    if (status == UNIQD_OK) status = measure(card, memory, bytes, err);
    if (status == UNIQD_OK) *out = memory;
    else card_unimport(backend, memory);
    return status;
}

void card_unimport(struct backend *backend, void *memory) {
    struct card *card = card_of(backend);
    card_dismiss_lingerers(card);
    if (card_enter(card, NULL) == UNIQD_OK)
        (void)card_check(card, cudaIpcCloseMemHandle(memory), "close the caller's memory", NULL);
}
