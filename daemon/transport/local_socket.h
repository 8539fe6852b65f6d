/* Listening on local sockets: those that systemd passes in, whose files are its own to remove, and
 * accepting with a few descriptors in reserve, so that root can always get in. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <uniqd/types.h>

enum { MAX_INHERITED_SOCKETS = 4 };

struct activation {
    struct inherited_socket {
        int descriptor;
        struct sockaddr_un address;
    } sockets[MAX_INHERITED_SOCKETS];
    unsigned count; /* of those not yet taken */
};

uniqd_status activation_open(struct activation *activation, uniqd_error *err);

/* Hands over the socket that listens at that path, or gives -1. */
int activation_take(struct activation *activation, const char *path);

struct acceptor {
    int spares[4];
    unsigned spare_count;
};

void acceptor_open(struct acceptor *acceptor);
void acceptor_close(struct acceptor *acceptor);

/* As accept4(), for a socket that does not block. With only the reserve left, anyone but root is
 * hung up on, which gives ECONNABORTED: left to wait, they would stand in root's way. */
int acceptor_accept(struct acceptor *acceptor, int listener, struct ucred *peer);

enum root_proof { PROOF_NOT_YET, PROOF_GIVEN, PROOF_MISSING };

/* Looks at a connection's first packet, and leaves it unread. SO_PEERCRED gives uid 0 for root in
 * a container too, so the host's root sends that packet with the listener's pid as its own. The
 * kernel allows that only with CAP_SYS_ADMIN over a PID namespace that has the listener in it. */
enum root_proof peek_root_proof(int socket, int listener);
