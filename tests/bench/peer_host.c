/* The CPU and its memory as the peers use them. */
#include <sys/mman.h>

#include "proto/util/error.h"
#include "tests/bench/peer.h"

static uniqd_status allocate(size_t bytes, void **out, uniqd_error *err) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return error_from_errno(err, UNIQD_E_NOMEM, "cannot map %zu bytes", bytes);
    madvise(memory, bytes, MADV_HUGEPAGE); /* the peers' best case, where it is to be had */
    *out = memory;
    return UNIQD_OK;
}

static void release(void *memory, size_t bytes) { munmap(memory, bytes); }

static const struct peer_library peers[] = {
    {"std parallel", std_parallel_version, std_parallel_run, .all_threads = true},
    {"std", std_version, std_run, .all_threads = false},
    {0},
};

const struct peer_device host_device = {
    peers, allocate, release, std_parallel_copy, std_parallel_copy_past_cache, .pin = NULL};
