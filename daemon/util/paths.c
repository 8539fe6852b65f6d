#include "daemon/util/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/util/error.h"
#include "proto/wire/packet.h"

uniqd_status make_dirs(const char *path, mode_t mode, uniqd_error *err) {
    char prefix[PATH_MAX];
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        snprintf(prefix, sizeof prefix, "%.*s", (int)(end - path), path);
        if (mkdir(prefix, mode) != 0 && errno != EEXIST)
            return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make the folder %s", prefix);
    }
    return UNIQD_OK;
}

static void lock_name(const struct sockaddr_un *address, char out[PATH_MAX]) {
    snprintf(out, PATH_MAX, "%s.lock", address->sun_path);
}

static uniqd_status take_lock(const struct sockaddr_un *address, int *out, uniqd_error *err) {
    char name[PATH_MAX];
    lock_name(address, name);
    for (;;) {
        const int lock = open(name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (lock < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open %s", name);
        struct stat file;
        if (flock(lock, LOCK_EX | LOCK_NB) != 0 || fstat(lock, &file) != 0) {
            close(lock);
            return error_set(err, UNIQD_E_UNAVAILABLE, "another uniqd is already listening on %s",
                             address->sun_path);
        }
        *out = lock;
        if (file.st_nlink) return UNIQD_OK;
        close(lock); /* its last holder removed it between our open() and flock() */
    }
}

/* systemd takes no lock. A socket of the wrong type learns this without waking the listener. */
static bool is_bound(const struct sockaddr_un *address) {
    const int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0) return false;
    const bool bound = connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ||
                       errno == EPROTOTYPE;
    close(probe);
    return bound;
}

uniqd_status socket_path_lock(const char *path, struct socket_path *out, uniqd_error *err) {
    struct socket_path locked;
    TRY(socket_address(path, &locked.address, err));
    struct stat file;
    if (lstat(path, &file) == 0 && !S_ISSOCK(file.st_mode))
        return error_set(err, UNIQD_E_INVALID, "%s exists and is not a socket", path);
    TRY(take_lock(&locked.address, &locked.lock, err));
    if (is_bound(&locked.address)) {
        close(locked.lock);
        return error_set(err, UNIQD_E_UNAVAILABLE,
                         "systemd or another program is already listening on %s", path);
    }
    unlink(path);
    *out = locked;
    return UNIQD_OK;
}

uniqd_status socket_path_listen(const char *path, int listener, struct socket_path *out,
                                uniqd_error *err) {
    TRY(socket_path_lock(path, out, err));
    if (bind(listener, (const struct sockaddr *)&out->address, sizeof out->address) != 0 ||
        listen(listener, SOMAXCONN) != 0 || chmod(path, SOCKET_MODE) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot listen on %s", path);
    return UNIQD_OK;
}

void socket_path_release(struct socket_path *path) {
    if (!path->address.sun_path[0]) return;
    char name[PATH_MAX];
    lock_name(&path->address, name);
    unlink(path->address.sun_path);
    unlink(name);
    close(path->lock);
    *path = (struct socket_path){0};
}
