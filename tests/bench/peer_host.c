/* The CPU and its memory as the peers use them. */
#include <sys/mman.h>

#include "proto/error.h"
#include "tests/bench/parallel.h"
#include "tests/bench/peer.h"

static uniqd_status allocate(size_t bytes, void **out, uniqd_error *err) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return error_from_errno(err, UNIQD_E_NOMEM, "cannot map %zu bytes", bytes);
    *out = memory;
    return UNIQD_OK;
}

static void release(void *memory, size_t bytes) { munmap(memory, bytes); }

static uniqd_status copy(void *to, const void *from, size_t bytes, uniqd_error *err) {
    parallel_copy(to, from, bytes);
    return UNIQD_OK;
}

static const struct peer peers[] = {{"std", std_run}, {0}};

const struct peer_device host_device = {peers, allocate, release, copy, .pin = NULL};
