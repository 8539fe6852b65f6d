#include "tests/service/gpus.h"

#include <dlfcn.h>
#include <stdio.h>

bool skips_without_gpu(enum test_gpus gpus, const char *status) {
    if (gpus != TEST_REAL_GPUS || !strstr(status, "no GPU")) return false;
    test_skip_without_gpu(strstr(status, "no GPU"));
    test_daemon_stop(fixture);
    return true;
}

unsigned count_contexts(void) {
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW), *device;
    ck_assert_msg(nvml, "%s", dlerror());
    int (*start)(void) = dlsym(nvml, "nvmlInit_v2");
    int (*find)(unsigned, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
    int (*list)(void *, unsigned *, void *) =
        dlsym(nvml, "nvmlDeviceGetComputeRunningProcesses_v3");
    ck_assert(start && find && list && start() == 0 && find(0, &device) == 0);
    unsigned count = 0;
    list(device, &count, NULL); /* with no buffer, it only counts */
    return count;
}

uint64_t count_on(struct wire *wire, uniqd_place on, uniqd_array array, const char *where) {
    uniqd_job job = job_on(on, count_job(array));
    job.predicate.text = where;
    return EXPECT_OK(rpc_job(wire, job, NO_PAYLOAD)).result.count;
}

bool metrics_have(struct wire *wire, const char *line) {
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_METRICS);
    Uniqd__Empty empty = UNIQD__EMPTY__INIT;
    request.metrics = &empty;
    const struct iovec page = EXPECT_OK(reply_to(wire, send_request(wire, request, -1))).payload;
    return memmem(page.iov_base, page.iov_len, line, strlen(line));
}
