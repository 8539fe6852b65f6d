#include "tests/daemon/wire.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/wire/frame.h"
#include "proto/wire/packet.h"

enum { TIMEOUT_MS = 60000, IPC_MESSAGE_TYPE = 1, REQUEST_ID_BYTES = 4 };

static bool becomes_ready(int socket, short events, int timeout_ms) {
    return poll(&(struct pollfd){.fd = socket, .events = events}, 1, timeout_ms) == 1;
}

static void await_input(int socket) {
    if (!becomes_ready(socket, POLLIN, TIMEOUT_MS)) ck_abort_msg("the daemon does not answer");
}

static bool write_all(int socket, const void *bytes, size_t size, int timeout_ms) {
    for (size_t done = 0; done < size;) {
        const ssize_t sent =
            send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) done += (size_t)sent;
        else if (errno != EAGAIN || !becomes_ready(socket, POLLOUT, timeout_ms)) return false;
    }
    return true;
}

static bool read_all(int socket, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        await_input(socket);
        const ssize_t got = recv(socket, (char *)to + done, size - done, 0);
        if (got <= 0) return false;
        done += (size_t)got;
    }
    return true;
}

static int connect_to(const void *address, socklen_t size, int type) {
    const struct sockaddr *generic = address;
    const int connected = socket(generic->sa_family, type | SOCK_CLOEXEC, 0);
    if (connected < 0 || connect(connected, generic, size) != 0)
        ck_abort_msg("cannot connect: %s", strerror(errno));
    return connected;
}

int wire_connect(const struct test_daemon *uniqd, enum test_transport transport) {
    const char *url = test_daemon_url(uniqd, transport);
    if (transport != TEST_TCP) {
        struct sockaddr_un address;
        ck_assert_int_eq(socket_address(url_path(url), &address, NULL), UNIQD_OK);
        return connect_to(&address, sizeof address,
                          transport == TEST_UNIX ? SOCK_SEQPACKET : SOCK_STREAM);
    }
    const uint16_t port = (uint16_t)strtoul(strrchr(url, ':') + 1, NULL, 10);
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int connected = connect_to(&address, sizeof address, SOCK_STREAM);
    setsockopt(connected, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return connected;
}

struct wire wire_open(const struct test_daemon *uniqd, enum test_transport transport) {
    const struct wire wire = {.transport = transport,
                              .socket = wire_connect(uniqd, transport),
                              .token = transport == TEST_TCP ? TEST_TOKEN : NULL,
                              .frame = test_alloc(MAX((int)NNG_MAX_FRAME, (int)LOCAL_MAX_FRAME))};
    uint8_t handshake[SP_HANDSHAKE_BYTES];
    if (transport != TEST_UNIX)
        ck_assert_msg(write_all(wire.socket, sp_req_handshake, sizeof handshake, TIMEOUT_MS) &&
                          read_all(wire.socket, handshake, sizeof handshake),
                      "nng's handshake failed");
    return wire;
}

void wire_close(struct wire *wire) {
    close(wire->socket);
    free(wire->frame);
}

size_t wire_max_payload(const struct wire *wire) {
    return wire->transport == TEST_UNIX ? LOCAL_MAX_PAYLOAD : NNG_MAX_PAYLOAD;
}

/* An nng message starts with a type byte (on ipc only), its length, and an id with the top bit set.
 */
struct message_start {
    uint8_t message_type, length[sizeof(uint64_t)], id[REQUEST_ID_BYTES];
};

static struct iovec part_on_wire(const struct wire *wire, struct message_start *start) {
    const size_t skipped = wire->transport == TEST_TCP;
    return (struct iovec){(uint8_t *)start + skipped, sizeof *start - skipped};
}

static bool try_announce(struct wire *wire, uint64_t size, int timeout_ms) {
    struct message_start start = {.message_type = IPC_MESSAGE_TYPE, .id = {0x80}};
    memcpy(start.length, &(uint64_t){htobe64(size + REQUEST_ID_BYTES)}, sizeof start.length);
    const struct iovec part = part_on_wire(wire, &start);
    return write_all(wire->socket, part.iov_base, part.iov_len, timeout_ms);
}

void wire_announce(struct wire *wire, uint64_t size) {
    ck_assert(try_announce(wire, size, TIMEOUT_MS));
}

bool wire_try_send(struct wire *wire, const void *frame, size_t size, int descriptor,
                   int timeout_ms) {
    if (wire->transport != TEST_UNIX)
        return try_announce(wire, size, timeout_ms) &&
               write_all(wire->socket, frame, size, timeout_ms);
    while (!packet_send(wire->socket, &(struct iovec){(void *)frame, size}, 1, descriptor))
        if (errno != EAGAIN || !becomes_ready(wire->socket, POLLOUT, timeout_ms)) return false;
    return true;
}

void wire_send(struct wire *wire, const void *frame, size_t size, int descriptor) {
    if (!wire_try_send(wire, frame, size, descriptor, TIMEOUT_MS))
        ck_abort_msg("cannot send %zu bytes: %s", size, strerror(errno));
}

static size_t receive_packet(struct wire *wire) {
    await_input(wire->socket);
    int descriptor;
    const ssize_t size = packet_receive(wire->socket, wire->frame, LOCAL_MAX_FRAME, &descriptor);
    if (size > LOCAL_MAX_FRAME || descriptor >= 0) ck_abort_msg("a reply breaks the protocol");
    return (size_t)MAX(size, 0);
}

static size_t receive_message(struct wire *wire) {
    struct message_start start;
    const struct iovec part = part_on_wire(wire, &start);
    if (!read_all(wire->socket, part.iov_base, part.iov_len)) return 0;
    uint64_t length;
    memcpy(&length, start.length, sizeof length);
    const uint64_t size = be64toh(length) - REQUEST_ID_BYTES;
    if (size > NNG_MAX_FRAME) ck_abort_msg("a reply is too large");
    return read_all(wire->socket, wire->frame, size) ? size : 0;
}

bool wire_has_input(const struct wire *wire) { return becomes_ready(wire->socket, POLLIN, 0); }

size_t wire_receive(struct wire *wire) {
    return wire->transport == TEST_UNIX ? receive_packet(wire) : receive_message(wire);
}

void wire_expect_close(struct wire *wire) {
    ck_assert_uint_eq(wire_receive(wire), 0);
    wire_close(wire);
}
