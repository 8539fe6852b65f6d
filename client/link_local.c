/* A link over the daemon's local SEQPACKET socket. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/link.h"
#include "proto/error.h"
#include "proto/packet.h"

struct local_link {
    struct link link;
    uint8_t frame[LOCAL_MAX_FRAME];
};

static uniqd_status hung_up(uniqd_error *err) {
    return error_set(err, UNIQD_E_LOST, "the daemon hung up");
}

static uniqd_status local_send(struct link *link, const struct iovec *parts, size_t part_count,
                               int descriptor, uniqd_error *err) {
    if (packet_send(link->fd, parts, part_count, descriptor)) return UNIQD_OK;
    if (errno == EAGAIN) return UNIQD_E_AGAIN;
    if (errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN) return hung_up(err);
    return error_from_errno(err, UNIQD_E_SYSTEM, "cannot send to the daemon");
}

static uniqd_status local_receive(struct link *link, struct iovec *out, uniqd_error *err) {
    struct local_link *local = CONTAINER_OF(link, struct local_link, link);
    int descriptor;
    ssize_t size = packet_receive(link->fd, local->frame, sizeof local->frame, &descriptor);
    /* A reset is reported once, and ahead of the replies that were sent before it. */
    if (size < 0 && errno == ECONNRESET)
        size = packet_receive(link->fd, local->frame, sizeof local->frame, &descriptor);
    if (size < 0 && errno == EAGAIN) return UNIQD_E_AGAIN;
    if (size < 0) return error_from_errno(err, UNIQD_E_LOST, "cannot receive");
    if (descriptor >= 0) close(descriptor);
    if (size == 0) return hung_up(err);
    if ((size_t)size > sizeof local->frame)
        return error_set(err, UNIQD_E_PROTOCOL, "a reply of %zd bytes is past the limit", size);
    *out = (struct iovec){local->frame, (size_t)size};
    return UNIQD_OK;
}

static void local_close(struct link *link) {
    if (link->fd >= 0) close(link->fd);
    free(CONTAINER_OF(link, struct local_link, link));
}

static uniqd_status dial(struct link *link, const struct sockaddr_un *address, uniqd_error *err) {
    /* connect() waits while the daemon's backlog is full. */
    const struct timeval patience = {.tv_sec = ANSWER_TIMEOUT_S};
    const int buffer_bytes = 4 * LOCAL_MAX_FRAME;
    link->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (link->fd < 0 || setsockopt(link->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) ||
        setsockopt(link->fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a socket");
    if (TEMP_FAILURE_RETRY(connect(link->fd, (const struct sockaddr *)address, sizeof *address)))
        return error_from_errno(err, UNIQD_E_UNAVAILABLE, "cannot connect");
    return UNIQD_OK;
}

uniqd_status link_open_local(const char *path, struct link **out, uniqd_error *err) {
    static const struct link_ops ops = {local_send, local_receive, local_close};
    struct sockaddr_un address;
    TRY(socket_address(path, &address, err));
    struct local_link *local = malloc(sizeof *local);
    if (!local) return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    local->link.ops = &ops;
    const uniqd_status status = dial(&local->link, &address, err);
    if (status == UNIQD_OK) *out = &local->link;
    else local_close(&local->link);
    return status;
}
