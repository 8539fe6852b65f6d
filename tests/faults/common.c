#include "tests/faults/common.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_daemon *start_on_gpu(struct test_daemon_options options) {
    options.no_tcp = true;
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", true); /* so that CUDA's first GPU is GPU 0 */
    const char **end = options.arguments;
    while (*end) end++;
    *end = "--gpus=0";
    struct test_daemon *daemon = test_daemon_prepare(options);
    uniqd_report report = {.no_gpu_reason = "the daemon does not start on GPU 0"};
    if (test_daemon_launch(daemon)) {
        uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
        report = report_of(client);
        uniqd_close(client);
    }
    if (!*report.no_gpu_reason) return daemon;
    ck_assert_int_eq(options.gpus, TEST_REAL_GPUS);
    test_skip_without_gpu(report.no_gpu_reason);
    test_daemon_stop(daemon);
    return NULL;
}

pid_t fork_child(void) {
    const pid_t parent = getpid(), child = fork();
    if (child < 0) ck_abort_msg("cannot fork");
    if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return child;
}

void kill_child(pid_t child) {
    int status;
    kill(child, SIGKILL);
    if (waitpid(child, &status, 0) != child || status != SIGKILL)
        ck_abort_msg("a child had already ended");
}

void expect_clean_exit(pid_t child) {
    int status;
    if (waitpid(child, &status, 0) != child || status != 0) ck_abort_msg("a child failed");
}

void *shared_with_children(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(memory != MAP_FAILED);
    return memory;
}

rlim_t limit_descriptors(pid_t process, rlim_t count) {
    struct rlimit limit;
    ck_assert_int_eq(prlimit(process, RLIMIT_NOFILE, NULL, &limit), 0);
    limit.rlim_cur = MIN(count, limit.rlim_max);
    ck_assert_int_eq(prlimit(process, RLIMIT_NOFILE, &limit, NULL), 0);
    return limit.rlim_max;
}

bool have_descriptors(rlim_t count) {
    if (limit_descriptors(0, RLIM_INFINITY) >= count) return true;
    test_skip("it needs a hard limit of %ju descriptors", (uintmax_t)count);
    return false;
}

/* The lines of a file in /proc that start so, and the number after the last of them. */
static uint64_t count_lines(pid_t process, const char *name, const char *start, uint64_t *number) {
    char path[64], line[2 * PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    FILE *file = fopen(path, "re");
    if (!file) ck_abort_msg("cannot read %s", path);
    uint64_t count = 0;
    while (fgets(line, sizeof line, file)) {
        const char *rest = after_prefix(line, start);
        if (rest && number) *number = strtoull(rest, NULL, 10);
        count += rest != NULL;
    }
    fclose(file);
    return count;
}

size_t count_paths(const char *pattern) {
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

struct process_stats process_stats_of(pid_t process) {
    struct process_stats stats = {.mappings = count_lines(process, "maps", "", NULL)};
    if (!count_lines(process, "status", "RssAnon:", &stats.own_bytes))
        count_lines(process, "status", "VmRSS:", &stats.own_bytes);
    stats.own_bytes *= KIB;

    char pattern[32];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", process);
    stats.descriptors = count_paths(pattern);
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
        ck_abort_msg("process %d is gone", process);
    stats.cpu_us = (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
    return stats;
}

/* nng takes a twentieth of a core for each listener that cannot accept. */
static bool is_idle(pid_t process) {
    enum { INTERVAL_US = 150000 };
    const uint64_t before = process_stats_of(process).cpu_us;
    usleep(INTERVAL_US);
    return process_stats_of(process).cpu_us - before < INTERVAL_US / 6;
}

void expect_idle(const struct test_daemon *daemon) { EVENTUALLY(is_idle(daemon->pid)); }

static bool holds_nothing(uniqd_client *observer) {
    const uniqd_report report = report_of(observer);
    uint64_t held = report.arrays + report.jobs_active + report.connections - 1;
    for (uint32_t i = 0; i < report.device_count; i++) {
        const uniqd_device_report *device = &report.devices[i];
        held += device->memory_pinned;
        if (device->place == UNIQD_ON_GPU) held += device->memory_used - device->memory_cached;
    }
    return !held &&
           report.users[0].used[UNIQD_RESOURCE_HOST_BYTES] == report.devices[0].memory_cached;
}

void expect_all_given_back(const struct test_daemon *daemon) {
    uniqd_client *observer = connect_with(OPTIONS(.address = daemon->unix_url));
    EVENTUALLY(holds_nothing(observer));
    uniqd_close(observer);
}
