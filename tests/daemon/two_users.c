#include "tests/daemon/two_users.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/wire/packet.h"

struct wire root, owner, other_user;

/* A child of that uid connects the socket, and then lives as long as the test. */
struct wire open_as(uid_t uid) {
    struct sockaddr_un address;
    ck_assert_int_eq(socket_address(url_path(fixture->unix_url), &address, NULL), UNIQD_OK);
    const int shared = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int ready[2];
    ck_assert(shared >= 0 && pipe(ready) == 0);
    if (fork() == 0) {
        if (setgid(uid) != 0 || setuid(uid) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
            connect(shared, (struct sockaddr *)&address, sizeof address) != 0 ||
            write(ready[1], "", 1) != 1)
            _exit(1);
        closefrom(0);
        for (;;) pause();
    }
    close(ready[1]);
    ck_assert_msg(read(ready[0], &(char){0}, 1) == 1, "cannot connect as uid %u", uid);
    close(ready[0]);
    return (struct wire){
        .transport = TEST_UNIX, .socket = shared, .frame = test_alloc(LOCAL_MAX_FRAME)};
}

bool is_root(void) {
    if (getuid() != 0) test_skip("only root can become other users");
    return getuid() == 0;
}

void connect_users(void) {
    ck_assert_int_eq(chmod(fixture->runtime_dir.text, 0755), 0);
    owner = open_as(OWNER);
    other_user = open_as(OTHER_USER);
}

bool open_simulated(struct test_daemon_options options) {
    if (!is_root()) return false;
    fixture = test_daemon_start(options);
    root = wire_open(fixture, TEST_UNIX);
    connect_users();
    return true;
}

void close_all(void) {
    wire_close(&owner);
    wire_close(&other_user);
    close_and_stop(&root);
}
