/* Keeps the ipc:// listeners of nng before 1.6 alive when a peer hangs up during the handshake.
 *
 * That nng turns EPIPE from writing its greeting into NNG_ECLOSED, takes that to mean that the
 * listener itself was closed, and never accepts again. Nothing tells of the death, so the daemon
 * prevents it: this sendmsg() stands in
 * for the C library's, and reports the same hang-up as ECONNRESET, which nng survives.
 */
#include <nng/nng.h>

#if NNG_MAJOR_VERSION == 1 && NNG_MINOR_VERSION < 6

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) ssize_t sendmsg(int fd, const struct msghdr *message,
                                                       int flags) {
    const ssize_t sent = syscall(SYS_sendmsg, fd, message, flags);
    if (sent < 0 && errno == EPIPE) errno = ECONNRESET;
    return sent;
}

#endif
