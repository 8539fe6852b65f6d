#include "daemon/transport/acceptor.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "proto/util/base.h"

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
