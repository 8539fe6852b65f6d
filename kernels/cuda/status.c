/* What CUDA's errors mean to us. */
#include "kernels/cuda/card.h"
#include "proto/util/error.h"

/* Those of which CUDA says that the process must be started again. */
static bool is_sticky(cudaError_t result) {
    static const cudaError_t sticky[] = {
        cudaErrorECCUncorrectable,
        cudaErrorIllegalAddress,
        cudaErrorLaunchTimeout,
        cudaErrorAssert,
        cudaErrorHardwareStackError,
        cudaErrorIllegalInstruction,
        cudaErrorMisalignedAddress,
        cudaErrorInvalidAddressSpace,
        cudaErrorInvalidPc,
        cudaErrorLaunchFailure,
        cudaErrorMpsClientTerminated,
        cudaErrorExternalDevice,
        (cudaError_t)226 /* cudaErrorContained, from CUDA 12.8 */,
    };
    for (size_t i = 0; i < sizeof sticky / sizeof *sticky; i++)
        if (result == sticky[i]) return true;
    return false;
}

/* Other errors can mean the same, as 999 does after the machine has slept. A mistake in one call
 * leaves the context able to write to its memory. */
static bool still_works(const struct card *card) {
    if (!card->probe) return true; /* it is being opened, which now fails */
    cudaStream_t stream = card->memory_streams[0];
    const bool works = cudaSetDevice(card->ordinal) == cudaSuccess &&
                       cudaMemsetAsync(card->probe, 0, 1, stream) == cudaSuccess &&
                       cudaStreamSynchronize(stream) == cudaSuccess;
    (void)cudaGetLastError();
    return works;
}

uniqd_status card_check(struct card *card, cudaError_t result, const char *doing,
                        uniqd_error *err) {
    if (result == cudaSuccess) return UNIQD_OK;
    (void)cudaGetLastError(); /* or CUB would report it as its own */
    if (is_sticky(result) || (result != cudaErrorMemoryAllocation && !still_works(card)))
        card->broken = true;
    return error_set(err, result == cudaErrorMemoryAllocation ? UNIQD_E_NOMEM : UNIQD_E_DEVICE,
                     "GPU %u could not %s: %s", card->backend.gpu, doing,
                     cudaGetErrorString(result));
}

uniqd_status card_enter(struct card *card, uniqd_error *err) {
    if (card->broken)
        return error_set(err, UNIQD_E_DEVICE, "GPU %u has had a fault", card->backend.gpu);
    /* CUDA keeps the current device by thread, and any thread may call us. */
    return card_check(card, cudaSetDevice(card->ordinal), "select the device", err);
}
