#include "tests/daemon/fixture.h"

#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tests/daemon/rpc_named.h"

enum { CANARY_PAUSE_MS = 2 };

struct test_daemon *fixture;

static struct {
    pid_t pid;
    int socket; /* it writes a byte after its first round, and stops when this is shut down */
    size_t descriptors; /* the daemon's, with only the canary connected */
} canary;

static void run_and_check(struct wire *wire) {
    static const uint8_t input[] = {3, 3, 8, 8, 0};
    static const uint8_t want[] = {3, 8, 0};
    const uniqd_array both = bytes_at(0, 0, sizeof input);
    /* On the GPU it is a second user, whom a test's long queue must not hold up. */
    const uniqd_place on = wire->transport == TEST_TCP ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    const struct reply reply =
        EXPECT_ROW("the canary", rpc_job(wire, job_on(on, unique_job(both, both)), PAYLOAD(input)),
                   UNIQD_OK, "");
    if (reply.result.count != sizeof want || reply.payload.iov_len != sizeof want ||
        memcmp(reply.payload.iov_base, want, sizeof want) != 0)
        ck_abort_msg("the canary got a wrong answer");
}

static _Noreturn void run_canary(int socket) {
    struct wire wires[TEST_TRANSPORTS];
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++)
        wires[transport] = wire_open(fixture, transport);
    wires[TEST_TCP].token = TEST_OTHER_TOKEN;
    for (bool first = true, last = false; !last; first = false) {
        last = poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, CANARY_PAUSE_MS) == 1;
        for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++)
            run_and_check(&wires[transport]);
        if (first && write(socket, "", 1) != 1) _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
}

static size_t daemon_descriptors(void) {
    char pattern[32];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", fixture->pid);
    glob_t found;
    ck_assert_int_eq(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void start_canary(void) {
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    canary.pid = fork();
    ck_assert_int_ge(canary.pid, 0);
    close(ends[canary.pid ? 1 : 0]);
    if (!canary.pid) run_canary(ends[1]);
    canary.socket = ends[0];
    char ready;
    ck_assert_msg(read(canary.socket, &ready, 1) == 1, "the canary did not start");
    canary.descriptors = daemon_descriptors();
}

void fixture_open(void) {
    fixture = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS);
    start_canary();
}

void fixture_open_slow(void) {
    fixture = TEST_DAEMON(SLOW_DAEMON);
    start_canary();
}

static bool holds_no_array(struct wire *wire) {
    const struct reply report = EXPECT_OK(rpc_report(wire));
    return !report.arrays && !report.memory_used;
}

void fixture_close(void) {
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++) {
        struct wire new_client = wire_open(fixture, transport);
        EVENTUALLY(holds_no_array(&new_client));
        wire_close(&new_client);
    }
    EVENTUALLY(daemon_descriptors() <= canary.descriptors);
    shutdown(canary.socket, SHUT_WR);
    int status;
    ck_assert_msg(waitpid(canary.pid, &status, 0) > 0 && status == 0, "the canary failed");
    test_daemon_stop(fixture);
}

TCase *fixture_case(Suite *suite, const char *name, void (*open)(void)) {
    TCase *tcase = test_case(suite, name);
    tcase_add_checked_fixture(tcase, open, fixture_close);
    return tcase;
}

bool open_on_gpu(struct wire *wire, struct test_daemon_options options) {
    fixture = test_daemon_prepare(options);
    if (test_daemon_launch(fixture)) {
        *wire = wire_open(fixture, TEST_UNIX);
        return true;
    }
    ck_assert_int_eq(options.gpus, TEST_REAL_GPUS);
    char *reason = test_read_file(fixture->log.text, NULL);
    char *end = strrchr(reason, '\n');
    if (end) *end = '\0';
    const char *last_line = strrchr(reason, '\n');
    test_skip_without_gpu(last_line ? last_line + 1 : reason);
    free(reason);
    test_daemon_stop(fixture);
    return false;
}

void close_and_stop(struct wire *wire) {
    wire_close(wire);
    test_daemon_stop(fixture);
}

uniqd_job endless_job(struct wire *wire) {
    return (uniqd_job){.operation = UNIQD_OP_FIND, .input = new_resident(wire, GIB, UNIQD_ON_GPU)};
}

uint64_t begin_paused(struct wire *wire, uniqd_job job) {
    pause_gpus();
    const uint64_t id = send_job(wire, job_on(UNIQD_ON_GPU, job), NO_PAYLOAD);
    EVENTUALLY(rpc_list_jobs(wire).running_on_gpu);
    return id;
}

void fill_with_pairs(const struct shared *shared) {
    for (size_t i = 0; i < shared->array.length; i++) shared->bytes[i] = (uint8_t)(i / 2);
}

uint64_t begin_in_place(struct wire *wire, const struct shared *shared) {
    fill_with_pairs(shared);
    const uniqd_job job = job_on(UNIQD_ON_GPU, unique_job(shared->array, shared->array));
    const uint64_t id = send_job(wire, job, NO_PAYLOAD);
    const volatile uint8_t *second = shared->bytes + 1;
    EVENTUALLY(*second == 1);
    return id;
}

void expect_pairs_merged(const struct shared *shared, struct reply reply) {
    ck_assert_uint_eq(EXPECT_OK(reply).result.count, shared->array.length / 2);
    for (size_t i = 0; i < reply.result.count; i++)
        if (shared->bytes[i] != (uint8_t)i) ck_abort_msg("byte %zu is %d", i, shared->bytes[i]);
}

void expect_refusal_to_start(struct test_daemon *uniqd, const char *words) {
    ck_assert_msg(!test_daemon_launch(uniqd), "it started, instead of saying \"%s\"", words);
    ck_assert_msg(uniqd->status == 1 || uniqd->status == 2, "status %d", uniqd->status);
    ck_assert_msg(test_daemon_logged(uniqd, words), "its log lacks \"%s\"", words);
    /* A sanitizer's report has the same exit status. */
    ck_assert(!test_daemon_logged(uniqd, "Sanitizer") &&
              !test_daemon_logged(uniqd, "runtime error"));
}
