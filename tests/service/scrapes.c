/* The metrics page over HTTP, which any local user can ask for. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

static struct sockaddr_in metrics_address(void) {
    static const char announcement[] = "metrics are at http://127.0.0.1:";
    char log[4 * KIB] = "";
    FILE *file = fopen(fixture->log.text, "re");
    ck_assert(file && fread(log, 1, sizeof log - 1, file));
    fclose(file);
    const char *found = strstr(log, announcement);
    ck_assert_ptr_nonnull(found);
    const uint16_t port = (uint16_t)strtoul(found + strlen(announcement), NULL, 10);
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int begin_scrape(struct sockaddr_in address) {
    static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
    const int scrape = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(connect(scrape, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(write(scrape, request, strlen(request)), strlen(request));
    return scrape;
}

/* Scrapes queue up ahead of a client, and the pages show when the daemon got to it. */
START_TEST(a_client_does_not_wait_for_all_scrapes_ahead_of_it) {
    fixture = TEST_DAEMON(.no_tcp = true, .arguments = {"--metrics-listen=0"});
    const struct sockaddr_in address = metrics_address();
    int scrapes[16];
    ck_assert_int_eq(kill(fixture->pid, SIGSTOP), 0);
    if (fixture->pid == fixture->child) waitpid(fixture->pid, NULL, WUNTRACED);
    for (size_t i = 0; i < COUNT_OF(scrapes); i++) scrapes[i] = begin_scrape(address);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    ck_assert_int_eq(kill(fixture->pid, SIGCONT), 0);

    static char page[64 * KIB];
    ck_assert_int_gt(recv(scrapes[COUNT_OF(scrapes) / 2], page, sizeof page - 1, MSG_WAITALL), 0);
    ck_assert_ptr_nonnull(strstr(page, "connections_opened_total 1\n"));
    for (size_t i = 0; i < COUNT_OF(scrapes); i++) close(scrapes[i]);
    close_and_stop(&wire);
}
END_TEST

void add_scrape_tests(TCase *tcase) {
    tcase_add_test(tcase, a_client_does_not_wait_for_all_scrapes_ahead_of_it);
}
