/* A peer on ipc:// that stops in the middle of a message, or is no daemon at all. */
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/wire/packet.h"
#include "tests/client/cases.h"
#include "tests/client/fixture.h"

#define HANDSHAKE "\0SP\0\0\x31\0\0"
#define SAYS(bytes) bytes, sizeof(bytes) - 1

enum { ROUNDS = 100 };

static const struct script {
    const char *bytes;
    size_t size;
    bool hangs_up; /* or else waits for the client to */
    const char *words;
} scripts[] = {
    {SAYS("\0SP"), true, "closed"},
    {SAYS(HANDSHAKE "\1\0\0\0"), true, "closed"},
    {SAYS(HANDSHAKE "\1\0\0\0\0\0\0\1\0"
                    "part of a frame"),
     true, "closed"},
    {SAYS("HTTP/1.1 400"), false, "not an nng rep socket"},
    {SAYS(HANDSHAKE "\1\0\0\0\0\0\0\0\3"), false, "impossible size"},
    {SAYS(HANDSHAKE "\1\0\0\0\1\0\0\0\0"), false, "impossible size"},
};

struct scripted_peer {
    int listener;
    const struct script *script;
};

static void *follow_script(void *context) {
    const struct scripted_peer *peer = context;
    for (int round = 0; round < ROUNDS; round++) {
        const int fd = accept(peer->listener, NULL, NULL);
        send(fd, peer->script->bytes, peer->script->size, MSG_NOSIGNAL);
        for (char ignored[64]; !peer->script->hangs_up && read(fd, ignored, sizeof ignored) > 0;)
            continue;
        close(fd);
    }
    return NULL;
}

START_TEST(a_broken_peer_is_an_error_and_spoils_no_later_connection) {
    const struct path path = path_join(test_folder().text, "peer");
    char url[sizeof "ipc://" + sizeof path.text];
    snprintf(url, sizeof url, "ipc://%s", path.text);
    struct sockaddr_un address;
    MUST(socket_address(path.text, &address, &err));
    struct scripted_peer peer = {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), &scripts[_i]};
    ck_assert_int_eq(bind(peer.listener, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(peer.listener, 1), 0);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, follow_script, &peer), 0);
    uniqd_client *client;
    for (int round = 0; round < ROUNDS; round++)
        EXPECT(uniqd_connect(&OPTIONS(.address = url), &client, &err), UNIQD_E_UNAVAILABLE,
               scripts[_i].words);
    pthread_join(thread, NULL);
    close(peer.listener);

    const struct client_fixture fixture = fixture_open(TEST_IPC);
    const uniqd_array resident = resident_steps(fixture.client, SMALL);
    freeze(fixture.daemon);
    submit(fixture.client, count_runs(resident));
    test_daemon_kill(fixture.daemon);
    EXPECT(collect(fixture.client).status, UNIQD_E_LOST, "closed");
    fixture_close(fixture);
}
END_TEST

void add_hangup_tests(TCase *tcase) {
    test_add_rows(tcase, a_broken_peer_is_an_error_and_spoils_no_later_connection, scripts);
}
