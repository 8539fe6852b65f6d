/* The addresses that a client is given, and those that it refuses. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

static void expect_refusal(const uniqd_options *options, uniqd_status want, const char *words) {
    uniqd_client *client = NULL;
    EXPECT(uniqd_connect(options, &client, &err), want, words);
    ck_assert_ptr_null(client);
}

START_TEST(options_come_before_the_environment) {
    struct test_daemon *daemon = TEST_DAEMON();
    setenv("UNIQD_ADDRESS", daemon->tcp_url, true);
    expect_refusal(&OPTIONS(.address = daemon->tcp_url), UNIQD_E_DENIED, "token");
    setenv("UNIQD_TOKEN", TEST_TOKEN, true);
    expect_refusal(&OPTIONS(.token = "not-the-right-token"), UNIQD_E_DENIED, "token");
    setenv("UNIQD_ON", "tpu", true);
    expect_refusal(NULL, UNIQD_E_INVALID, "UNIQD_ON");
    setenv("UNIQD_ON", "cpu", true);

    const uniqd_array host = host_steps(SMALL);
    uniqd_client *client = connect_with(OPTIONS());
    ck_assert_str_eq(uniqd_address(client), daemon->tcp_url);
    ck_assert_int_eq(expect_runs(client, host), UNIQD_ON_CPU);
    uniqd_close(client);
    client = connect_with(OPTIONS(.address = daemon->unix_url, .on = UNIQD_ON_CALLER));
    ck_assert_str_eq(uniqd_address(client), daemon->unix_url);
    ck_assert_int_eq(expect_runs(client, host), UNIQD_ON_CALLER);
    uniqd_close(client);
    free(host.data);
    test_daemon_stop(daemon);
}
END_TEST

/* The socket keeps the port from others, and refuses connections since it does not listen. */
static int reserve_port(char url[TEST_URL_BYTES]) {
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    snprintf(url, TEST_URL_BYTES, "tcp://127.0.0.1:%d", ntohs(address.sin_port));
    return fd;
}

START_TEST(a_given_address_has_no_fallback) {
    struct test_daemon *unstarted = test_daemon_prepare((struct test_daemon_options){0});
    const int port = reserve_port(unstarted->tcp_url);
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++) {
        const char *address = test_daemon_url(unstarted, transport);
        expect_refusal(&OPTIONS(.address = address), UNIQD_E_UNAVAILABLE, address);
    }
    expect_refusal(&OPTIONS(.address = url_path(unstarted->unix_url)), UNIQD_E_INVALID, "unix://");

    char with_token[2 * TEST_URL_BYTES];
    snprintf(with_token, sizeof with_token, "tcp://hush@%s", url_path(unstarted->tcp_url));
    expect_refusal(&OPTIONS(.address = with_token), UNIQD_E_INVALID, "UNIQD_TOKEN");
    ck_assert_ptr_null(strstr(err.message, "hush"));
    close(port);
    test_daemon_stop(unstarted);
}
END_TEST

void add_address_tests(TCase *tcase) {
    tcase_add_test(tcase, options_come_before_the_environment);
    tcase_add_test(tcase, a_given_address_has_no_fallback);
}
