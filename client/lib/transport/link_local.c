#include "client/lib/transport/link_local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/util/error.h"
#include "proto/wire/packet.h"
#include "proto/wire/ring.h"

/* A dead daemon's ring may still say that it is polling, and a job left there would count as lost.
 * So after this long with no traffic a request goes by socket, which fails if the peer is gone. */
enum { TRUST_US = 200 };

struct local_link {
    struct link link;
    struct mailbox *mailbox;
    struct ring_end end;
    _Atomic uint64_t trusted_until; /* sender and receiver both store it; it orders nothing */
    size_t packet_size; /* of a packet that is held back behind earlier ring entries, or 0 */
    uint8_t entry[RING_MAX_FRAME];
    uint8_t packet[LOCAL_MAX_FRAME];
};

static struct local_link *local_of(struct link *link) {
    return CONTAINER_OF(link, struct local_link, link);
}

static uniqd_status hung_up(uniqd_error *err) {
    return error_set(err, UNIQD_E_LOST, "the daemon hung up");
}

static void renew_trust(struct local_link *local) {
    atomic_store_explicit(&local->trusted_until, now_us() + TRUST_US, memory_order_relaxed);
}

static uniqd_status local_send(struct link *link, const struct iovec *parts, size_t part_count,
                               int descriptor, uniqd_error *err) {
    struct local_link *local = local_of(link);
    if (descriptor < 0 && now_us() < local->trusted_until) {
        if (ring_send(&local->end, link->fd, parts, part_count)) return UNIQD_OK;
    } else if (ring_send_packet(&local->end, link->fd, parts, part_count, descriptor)) {
        renew_trust(local);
        return UNIQD_OK;
    }
    if (errno == EAGAIN) return UNIQD_E_AGAIN;
    if (errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN) return hung_up(err);
    return error_from_errno(err, UNIQD_E_SYSTEM, "cannot send to the daemon");
}

static uniqd_status read_packet(struct local_link *local, uniqd_error *err) {
    int descriptor;
    ssize_t size;
    /* ECONNRESET is reported once, ahead of the replies that were sent before it. */
    do size = packet_receive(local->link.fd, local->packet, sizeof local->packet, &descriptor);
    while (size < 0 ? errno == ECONNRESET : ring_is_doorbell(&local->end, (size_t)size));
    if (size < 0 && errno == EAGAIN) return UNIQD_E_AGAIN;
    if (size < 0) return error_from_errno(err, UNIQD_E_LOST, "cannot receive");
    if (descriptor >= 0) close(descriptor);
    if (size == 0) return hung_up(err);
    if ((size_t)size > sizeof local->packet)
        return error_set(err, UNIQD_E_PROTOCOL, "a reply of %zd bytes is past the limit", size);
    local->packet_size = (size_t)size;
    return UNIQD_OK;
}

static uniqd_status local_receive(struct link *link, struct iovec *out, uniqd_error *err) {
    struct local_link *local = local_of(link);
    size_t size;
    enum ring_status next = ring_peek(&local->end, &size);
    if (next == RING_EMPTY && !local->packet_size) {
        const uniqd_status status = read_packet(local, err);
        next = ring_peek(&local->end, &size); /* an entry that came meanwhile goes first */
        if (next == RING_EMPTY && status != UNIQD_OK) return status;
    }
    if (next == RING_CORRUPT) return error_set(err, UNIQD_E_PROTOCOL, "the mailbox is corrupt");
    if (next == RING_READY) {
        ring_take(&local->end, local->entry, size);
        *out = (struct iovec){local->entry, size};
    } else {
        ring_count_packet(&local->end);
        *out = (struct iovec){local->packet, local->packet_size};
        local->packet_size = 0;
    }
    renew_trust(local);
    return UNIQD_OK;
}

static bool local_poll(struct link *link) {
    struct local_link *local = local_of(link);
    ring_start_polling(&local->end);
    return !ring_is_in_use(&local->end) || ring_peek(&local->end, &(size_t){0}) != RING_EMPTY ||
           local->packet_size || ring_has_packet(&local->end);
}

static bool local_stop_polling(struct link *link) {
    struct local_link *local = local_of(link);
    return !local->packet_size && ring_stop_polling(&local->end);
}

static void local_close(struct link *link) {
    struct local_link *local = local_of(link);
    if (link->fd >= 0) close(link->fd);
    if (local->mailbox) munmap(local->mailbox, sizeof *local->mailbox);
    free(local);
}

int link_create_mailbox(struct link *link) {
    const char *setting = secure_getenv("UNIQD_MAILBOX");
    if (setting && strcmp(setting, "0") == 0) return -1;
    struct local_link *local = local_of(link);
    const int memfd = memfd_create("uniqd-mailbox", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memfd < 0) return -1;
    struct mailbox *mailbox = MAP_FAILED;
    if (posix_fallocate(memfd, 0, sizeof *mailbox) == 0 &&
        fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        mailbox = mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    if (mailbox == MAP_FAILED) {
        close(memfd);
        return -1;
    }
    local->mailbox = mailbox;
    local->end.out = &mailbox->requests;
    local->end.in = &mailbox->replies;
    return memfd;
}

static uniqd_status connect_socket(struct link *link, const struct sockaddr_un *address,
                                   uniqd_error *err) {
    const int buffer_bytes = 4 * LOCAL_MAX_FRAME;
    link->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link->fd < 0 ||
        setsockopt(link->fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a socket");
    if (connect(link->fd, (const struct sockaddr *)address, sizeof *address) == 0) return UNIQD_OK;
    if (errno == EAGAIN) return error_set(err, UNIQD_E_AGAIN, "it is not accepting connections");
    return error_from_errno(err, UNIQD_E_UNAVAILABLE, "cannot connect");
}

/* The peer of a connecting socket is the process that called listen(). */
bool link_is_socket_activated(const struct link *link) {
    char path[32], name[sizeof "uniqd"] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", socket_peer_pid(link->fd));
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return true; /* hidden, or outside this container */
    const bool is_daemon = read(fd, name, sizeof name - 1) > 0 && strcmp(name, "uniqd") == 0;
    close(fd);
    return !is_daemon;
}

uniqd_status link_open_local(const char *path, struct link **out, uniqd_error *err) {
    static const struct link_ops ops = {local_send, local_receive, local_poll, local_stop_polling,
                                        local_close};
    struct sockaddr_un address;
    TRY(socket_address(path, &address, err));
    struct local_link *local = malloc(sizeof *local);
    if (!local) return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    memset(local, 0, offsetof(struct local_link, entry));
    local->link.ops = &ops;
    const uniqd_status status = connect_socket(&local->link, &address, err);
    /* Only the host's root can send in the listener's name, and the daemon tells it by that. */
    if (status == UNIQD_OK && geteuid() == 0)
        local->end.first_sender = socket_peer_pid(local->link.fd);
    if (status == UNIQD_OK) *out = &local->link;
    else local_close(&local->link);
    return status;
}
