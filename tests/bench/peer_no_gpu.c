/* Stands in for the GPU's peers in a build without CUDA, where only the CPU's can check answers. */
#include "proto/util/error.h"
#include "tests/bench/peer.h"
#include "tests/bench/peer_batch.h"

const bool peers_have_cuda = false;

const char *cub_version(void) { return "played by std, since this build has no CUDA"; }

uniqd_status peer_gpu_open(uint32_t number, size_t largest_bytes, struct peer_gpu *out,
                           uniqd_error *err) {
    *out = (struct peer_gpu){&host_device, .ordinal = -1};
    return UNIQD_OK;
}

uniqd_status peer_count_batch(const uniqd_job *job, uint64_t counts[BATCH_JOBS], uniqd_error *err) {
    for (int i = 0; i < BATCH_JOBS; i++) {
        struct peer_answer answer;
        TRY(std_run(&(struct peer_query){.call = CALL_COUNT, .job = *job}, &answer, err));
        counts[i] = answer.number;
    }
    return UNIQD_OK;
}
