#include "tests/service/supervisor.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/wire/packet.h"

enum { TIMEOUT_MS = 60000 };

static int notices;
static struct path config_path;

void supervise(const char *config, struct test_daemon_options options) {
    const struct path folder = test_folder(), socket_path = path_join(folder.text, "notify");
    struct sockaddr_un address;
    ck_assert_int_eq(socket_address(socket_path.text, &address, NULL), UNIQD_OK);
    notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_ge(notices, 0);
    ck_assert_int_eq(bind(notices, (struct sockaddr *)&address, sizeof address), 0);
    setenv("NOTIFY_SOCKET", socket_path.text, true);

    config_path = path_join(folder.text, "uniqd.conf");
    test_write_file(config_path.text, config, strlen(config));
    const char **end = options.arguments;
    while (*end) end++;
    end[0] = "--config";
    end[1] = config_path.text;
    fixture = test_daemon_prepare(options);
}

const char *launch(void) {
    ck_assert(test_daemon_launch(fixture));
    return await_notice("READY=1");
}

const char *next_notice(int timeout_ms) {
    static char text[1024];
    if (poll(&(struct pollfd){.fd = notices, .events = POLLIN}, 1, timeout_ms) != 1) return NULL;
    const ssize_t size = recv(notices, text, sizeof text - 1, 0);
    ck_assert_int_gt(size, 0);
    text[size] = '\0';
    return text;
}

const char *await_notice(const char *words) {
    for (;;) {
        const char *notice = next_notice(TIMEOUT_MS);
        ck_assert_msg(notice, "the daemon never said %s", words);
        if (strstr(notice, words)) return notice;
    }
}

const char *reload(const char *config) {
    test_write_file(config_path.text, config, strlen(config));
    kill(fixture->pid, SIGHUP);
    EXPECT_WORDS(await_notice("RELOADING=1"), "MONOTONIC_USEC=");
    return await_notice("READY=1");
}

void write_tokens(const char *text) {
    test_write_file(path_join(fixture->state_dir.text, "tokens").text, text, strlen(text));
}

void hang_a_reload(void) {
    ck_assert(unlink(config_path.text) == 0 && mkfifo(config_path.text, 0600) == 0);
    kill(fixture->pid, SIGHUP);
    await_notice("RELOADING=1");
}

struct wire open_as_other_user(void) {
    struct wire wire = wire_open(fixture, TEST_TCP);
    wire.token = TEST_OTHER_TOKEN;
    return wire;
}

uint64_t begin_job(struct wire *wire, uniqd_job job) {
    const uint64_t id = send_job(wire, job_on(UNIQD_ON_GPU, job), NO_PAYLOAD);
    EXPECT_OK(rpc_hello(wire));
    return id;
}
