#include "tests/client/fixture.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

_Thread_local uniqd_error err;

void expect_status(uniqd_status got, uniqd_status want, const char *words, const char *call,
                   int line) {
    ck_assert_msg(got == want, "line %d: %s gave %s, not %s: %s", line, call,
                  uniqd_status_name(got), uniqd_status_name(want), got ? err.message : "");
    ck_assert_msg(!words || strstr(err.message, words), "line %d: \"%s\" lacks \"%s\"", line,
                  err.message, words);
}

uniqd_client *connect_with(uniqd_options options) {
    uniqd_client *client;
    MUST(uniqd_connect(&options, &client, &err));
    return client;
}

struct client_fixture fixture_with(int transport, struct test_daemon_options options) {
    if (transport == TRANSPORT_EMBEDDED)
        return (struct client_fixture){NULL, connect_with(OPTIONS(.address = "embedded")),
                                       UNIQD_ON_CALLER};
    options.no_tcp = transport != TEST_TCP;
    struct test_daemon *daemon = test_daemon_start(options);
    const uniqd_place place = options.gpus == TEST_NO_GPU ? UNIQD_ON_CPU : UNIQD_ON_GPU;
    const char *address = test_daemon_url(daemon, (enum test_transport)transport);
    return (struct client_fixture){
        daemon, connect_with(OPTIONS(.address = address, .token = TEST_TOKEN, .on = place)), place};
}

struct client_fixture fixture_open(int transport) {
    return fixture_with(transport, (struct test_daemon_options){0});
}

struct client_fixture open_machine(int machine) {
    if (machine < ALL_TRANSPORTS) return fixture_open(machine);
    return fixture_with(TEST_UNIX, (struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS});
}

void fixture_close(struct client_fixture fixture) {
    uniqd_close(fixture.client);
    test_daemon_stop(fixture.daemon);
}

bool fixture_skips_without_gpu(struct client_fixture fixture, enum test_gpus gpus) {
    if (gpus != TEST_REAL_GPUS || report_of(fixture.client).device_count > 1) return false;
    test_skip_without_gpu(report_of(fixture.client).no_gpu_reason);
    fixture_close(fixture);
    return true;
}

void freeze(const struct test_daemon *daemon) {
    ck_assert_int_eq(kill(daemon->pid, SIGSTOP), 0);
    /* Under a wrapper it is not this process's child. */
    if (daemon->pid == daemon->child) waitpid(daemon->pid, NULL, WUNTRACED);
}

static uniqd_array fill_steps(uniqd_array array) {
    int32_t *values = array.data;
    for (uint64_t i = 0; i < array.length; i++) values[i] = (int32_t)(i / STEP);
    return array;
}

uniqd_array host_steps(uint64_t length) {
    return fill_steps(uniqd_view(UNIQD_I32, test_alloc(length * sizeof(int32_t)), length));
}

uniqd_array shared_steps(uniqd_client *client, uint64_t length) {
    uniqd_array shared;
    MUST(uniqd_alloc_shared(client, UNIQD_I32, length, &shared, &err));
    return fill_steps(shared);
}

uniqd_array resident_steps(uniqd_client *client, uint64_t length) {
    const uniqd_array host = host_steps(length);
    uniqd_array resident;
    MUST(uniqd_upload(client, host, UNIQD_ON_AUTO, &resident, &err));
    free(host.data);
    return resident;
}

void expect_steps(uniqd_array array, uint64_t length, uint64_t step) {
    const int32_t *values = array.data;
    uint64_t right = 0;
    while (right < length && values[right] == (int32_t)(right / step)) right++;
    ck_assert_uint_eq(right, length);
}

uniqd_place expect_runs(uniqd_client *client, uniqd_array steps) {
    uniqd_result result;
    MUST(uniqd_unique_count(client, steps, &result, &err));
    ck_assert_uint_eq(result.count, divide_up(steps.length, STEP));
    return result.ran_on;
}

uniqd_job count_runs(uniqd_array array) {
    return UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .input = array);
}

uniqd_job unique_in_place(uniqd_array array) {
    return UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = array, .output = array);
}

bool stop_at_the_third(void *times_asked) { return ++*(unsigned *)times_asked >= 3; }

uint64_t submit(uniqd_client *client, uniqd_job job) {
    uint64_t ticket;
    MUST(uniqd_submit(client, &job, &ticket, &err));
    return ticket;
}

uniqd_completion collect(uniqd_client *client) {
    uniqd_completion done;
    MUST(uniqd_collect(client, -1, &done, &err));
    err = done.error;
    return done;
}

bool is_readable(int fd, int timeout_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

uniqd_report report_of(uniqd_client *client) {
    uniqd_report report;
    MUST(uniqd_get_report(client, &report, &err));
    return report;
}
