#include "daemon/transport/local_socket.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

uniqd_status activation_open(struct activation *activation, uniqd_error *err) {
    const int count = sd_listen_fds(true);
    if (count < 0 || count > MAX_INHERITED_SOCKETS)
        return error_set(err, UNIQD_E_INVALID, "LISTEN_FDS must count up to %d open sockets",
                         MAX_INHERITED_SOCKETS);
    for (int i = 0; i < count; i++) {
        struct inherited_socket *socket = &activation->sockets[activation->count++];
        socket->descriptor = SD_LISTEN_FDS_START + i;
        socklen_t size = sizeof socket->address - 1;
        if (sd_is_socket_unix(socket->descriptor, SOCK_SEQPACKET, true, NULL, 0) <= 0 ||
            getsockname(socket->descriptor, (struct sockaddr *)&socket->address, &size) != 0 ||
            !socket->address.sun_path[0])
            return error_set(err, UNIQD_E_INVALID,
                             "systemd passed a socket that is not a ListenSequentialPacket= path "
                             "with Accept=no");
    }
    return UNIQD_OK;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return strcmp(a, b) == 0 || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                 first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

int activation_take(struct activation *activation, const char *path) {
    for (unsigned i = 0; i < activation->count; i++) {
        const struct inherited_socket socket = activation->sockets[i];
        if (!is_same_file(socket.address.sun_path, path)) continue;
        activation->sockets[i] = activation->sockets[--activation->count];
        return socket.descriptor;
    }
    return -1;
}

static void refill(struct acceptor *acceptor) {
    for (int spare; acceptor->spare_count < COUNT_OF(acceptor->spares) &&
                    (spare = eventfd(0, EFD_CLOEXEC)) >= 0;)
        acceptor->spares[acceptor->spare_count++] = spare;
}

void acceptor_open(struct acceptor *acceptor) {
    acceptor->spare_count = 0;
    refill(acceptor);
}

void acceptor_close(struct acceptor *acceptor) {
    while (acceptor->spare_count) close(acceptor->spares[--acceptor->spare_count]);
}

static int accept_next(int listener) {
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int acceptor_accept(struct acceptor *acceptor, int listener, struct ucred *peer) {
    refill(acceptor);
    int socket = accept_next(listener);
    const bool uses_reserve = socket < 0 && errno == EMFILE && acceptor->spare_count;
    if (uses_reserve) {
        close(acceptor->spares[--acceptor->spare_count]);
        socket = accept_next(listener);
    }
    socklen_t size = sizeof *peer;
    if (socket >= 0 && getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0 &&
        (!uses_reserve || peer->uid == 0))
        return socket;
    const int failure = socket < 0 ? errno : ECONNABORTED;
    if (socket >= 0) close(socket);
    refill(acceptor);
    errno = failure;
    return -1;
}

static bool pass_credentials(int socket, int on) {
    return setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0;
}

enum root_proof peek_root_proof(int socket, int listener) {
    struct ucred sender = {0};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof sender)];
    } space = {.bytes = {0}};
    /* Credentials come first, and leave no space for a descriptor. */
    struct msghdr message = {.msg_control = &space, .msg_controllen = CMSG_LEN(sizeof sender)};
    if (!pass_credentials(socket, true)) return PROOF_MISSING;
    const bool is_empty = recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
    pass_credentials(socket, false);
    if (is_empty) return PROOF_NOT_YET;
    if (space.header.cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(&space.header), sizeof sender);
    /* This process or its supervisor has had that pid since before anyone could connect, so it
     * cannot be a reused one. */
    const pid_t own = socket_peer_pid(listener);
    const bool is_alive = own > 0 && (own == getpid() || own == getppid());
    return is_alive && sender.pid == own ? PROOF_GIVEN : PROOF_MISSING;
}
