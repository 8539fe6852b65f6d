/* Stands in for the GPU's peers in a build without CUDA, where only the CPU's can check answers. */
#include "tests/bench/peer.h"

uniqd_status peer_gpu_open(uint32_t number, size_t largest_bytes, struct peer_gpu *out,
                           uniqd_error *err) {
    *out = (struct peer_gpu){&host_device, "std on the CPU, since this build has no CUDA", "cpu"};
    return UNIQD_OK;
}
