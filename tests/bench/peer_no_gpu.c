/* Stands in for the GPU's peers in a build without CUDA, where only the CPU's can check answers. */
#include "proto/util/error.h"
#include "tests/bench/caller.h"
#include "tests/bench/peer.h"
#include "tests/bench/peer_batch.h"
#include "tests/bench/thrust_calls.h"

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

/* Such a build skips the steps. */

static uniqd_status no_cuda(uniqd_error *err) {
    return error_set(err, UNIQD_E_UNAVAILABLE, "this build has no CUDA");
}

void *caller_stream(void) { return NULL; }
uniqd_status caller_launch(uniqd_error *err) { return no_cuda(err); }
uniqd_status caller_wait(uniqd_error *err) { return no_cuda(err); }
uniqd_status caller_capture(uniqd_status (*body)(void *context, uniqd_error *err), void *context,
                            void **graph, uniqd_error *err) {
    return no_cuda(err);
}
uniqd_status caller_replay(void *graph, uniqd_error *err) { return no_cuda(err); }
void caller_free_graph(void *graph) {}

uniqd_status thrust_connect(const char *address, uniqd_error *err) { return no_cuda(err); }
uniqd_status thrust_make_vectors(uint64_t length, uint64_t seed, uniqd_error *err) {
    return no_cuda(err);
}
uniqd_status thrust_step_run(void *step, uniqd_error *err) { return no_cuda(err); }
uniqd_status thrust_steps_agree(struct thrust_step *ours, struct thrust_step *theirs, bool *agree,
                                uniqd_error *err) {
    return no_cuda(err);
}
