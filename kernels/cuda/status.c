/* What CUDA's errors mean to us. */
#include "kernels/cuda/card.h"
#include "proto/error.h"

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

uniqd_status card_check(struct card *card, cudaError_t result, const char *doing,
                        uniqd_error *err) {
    if (result == cudaSuccess) return UNIQD_OK;
    (void)cudaGetLastError(); /* or CUB would report it as its own */
    if (is_sticky(result)) card->broken = true;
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
