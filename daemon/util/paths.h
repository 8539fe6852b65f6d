/* The folders and socket files that the daemon makes. */
#pragma once

#include <sys/types.h>
#include <sys/un.h>
#include <uniqd/types.h>

/* Makes the folder and its missing parents. One that exists keeps its mode. */
uniqd_status make_dirs(const char *path, mode_t mode, uniqd_error *err);

/* Anyone who can reach a socket may connect; its folder decides who can. */
enum { SOCKET_MODE = 0666 };

/* The sole right to a socket's path, held as a lock on PATH.lock. Probing a socket to see whether
 * it is stale would race with another daemon's start. */
struct socket_path {
    struct sockaddr_un address;
    int lock;
};

/* Leaves the path free to bind: a dead daemon's socket is removed, anything else is an error. */
uniqd_status socket_path_lock(const char *path, struct socket_path *out, uniqd_error *err);
/* Locks the path and listens there. On failure too, *out must be released. */
uniqd_status socket_path_listen(const char *path, int listener, struct socket_path *out,
                                uniqd_error *err);
/* Removes the socket. Accepts a zeroed struct. */
void socket_path_release(struct socket_path *path);
