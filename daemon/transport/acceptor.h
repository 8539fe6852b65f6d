/* Accepts local connections, keeping a few descriptors in reserve so that root can always get in.
 */
#pragma once

#include <sys/socket.h>

struct acceptor {
    int spares[4];
    unsigned spare_count;
};

void acceptor_open(struct acceptor *acceptor);
void acceptor_close(struct acceptor *acceptor);

/* As accept4(), for a socket that does not block. With only the reserve left, anyone but root is
 * hung up on, which gives ECONNABORTED: left to wait, they would stand in root's way. */
int acceptor_accept(struct acceptor *acceptor, int listener, struct ucred *peer);
