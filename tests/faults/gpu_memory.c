/* Another process takes all of a GPU's memory, and later ends. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/faults/cases.h"
#include "tests/faults/common.h"

#define BIG (256 * MIB)

/* With no headroom, it is the driver that refuses. */
static const char *const headrooms[] = {"gpu_headroom=1G", "gpu_headroom=0"};

static bool take_all_from_cuda(void) {
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context;
    if (!cuda) return false;
    int (*init)(unsigned) = dlsym(cuda, "cuInit");
    int (*retain)(void **, int) = dlsym(cuda, "cuDevicePrimaryCtxRetain");
    int (*enter)(void *) = dlsym(cuda, "cuCtxSetCurrent");
    int (*allocate)(uint64_t *, size_t) = dlsym(cuda, "cuMemAlloc_v2");
    if (init(0) || retain(&context, 0) || enter(context)) return false;
    uint64_t address = 0;
    for (size_t bytes = 64 * GIB; bytes >= MIB;)
        if (allocate(&address, bytes)) bytes /= 2;
    return true;
}

static pid_t start_memory_holder(void) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const pid_t holder = fork_child();
    if (!holder) {
        if (take_all_from_cuda() && write(ends[1], "", 1) == 1) pause();
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    ck_assert_msg(read(ends[0], &(char){0}, 1) == 1, "the other process cannot use CUDA");
    close(ends[0]);
    return holder;
}

static uniqd_status allocate_big(const struct workload *workload, uniqd_place on) {
    uniqd_array array;
    const uniqd_status status =
        uniqd_alloc_resident(workload->client, UNIQD_U8, BIG, on, &array, &err);
    return status == UNIQD_OK ? uniqd_free(workload->client, array, &err) : status;
}

static void work_on_a_full_gpu(struct workload *workload) {
    EXPECT(allocate_big(workload, UNIQD_ON_GPU), UNIQD_E_NOMEM, "GPU");
    MUST(allocate_big(workload, UNIQD_ON_AUTO));
    MUST(workload_run(workload, whole_job(workload, WORK_RUNS, IN_RESIDENT, UNIQD_ON_GPU)));
    MUST(workload_run_all(workload, UNIQD_ON_AUTO));
    for (enum workload_op op = 0; op < WORKLOAD_OPS; op++)
        for (enum array_kind kind = 0; kind < ARRAY_KINDS; kind++)
            ALLOW(workload_run(workload, whole_job(workload, op, kind, UNIQD_ON_GPU)),
                  MAY_BE(NOMEM));
}

static void outlast_a_full_gpu(enum test_gpus gpus, const char *headroom) {
    const struct path taken = path_join(test_folder().text, "taken");
    setenv("UNIQD_SIMULATED_TAKEN", taken.text, true);
    struct test_daemon *daemon = start_on_gpu(
        (struct test_daemon_options){.gpus = gpus, .arguments = {"--limit", headroom}});
    if (!daemon) return;
    store_steps(daemon, LARGE);
    struct workload workload = workload_open(daemon->unix_url, LARGE);
    if (gpus == TEST_REAL_GPUS) {
        const pid_t holder = start_memory_holder();
        work_on_a_full_gpu(&workload);
        kill_child(holder);
    } else {
        test_write_file(taken.text, "1000000", strlen("1000000"));
        work_on_a_full_gpu(&workload);
        unlink(taken.text);
    }
    EVENTUALLY(ALLOW(allocate_big(&workload, UNIQD_ON_GPU), MAY_BE(NOMEM)));
    MUST(workload_run_all(&workload, UNIQD_ON_GPU));
    workload_close(&workload);
    expect_all_given_back(daemon);
    test_daemon_stop(daemon);
}

START_TEST(a_full_gpu_refuses_clearly_and_recovers) {
    if (getenv("UNIQD_TEST_WRAPPER")) test_skip("a wrapper would need some of the memory");
    else outlast_a_full_gpu(TEST_REAL_GPUS, headrooms[_i]);
}
END_TEST

START_TEST(a_full_simulated_gpu_refuses_clearly_and_recovers) {
    outlast_a_full_gpu(TEST_SIMULATED_GPUS, headrooms[_i]);
}
END_TEST

void add_gpu_memory_tests(Suite *suite, TCase *real) {
    test_add_rows(real, a_full_gpu_refuses_clearly_and_recovers, headrooms);
    test_add_rows(test_case(suite, "gpu-memory"), a_full_simulated_gpu_refuses_clearly_and_recovers,
                  headrooms);
}
