/* A connection that carries any bytes at all. It speaks nng's wire format by hand, so that a test
 * can break off anywhere, leave replies unread, see a close, and fork. */
#pragma once

#include <sys/uio.h>

#include "tests/support/daemon.h"

struct wire {
    enum test_transport transport;
    int socket;
    const char *token; /* goes with each request; NULL for none */
    uint64_t last_id;
    uint8_t *frame; /* the last one received */
};

enum { SP_HANDSHAKE_BYTES = 8 };
static const uint8_t sp_req_handshake[SP_HANDSHAKE_BYTES] = {0, 'S', 'P', 0, 0, 0x30, 0, 0};

/* A socket that is connected, and has said nothing. */
int wire_connect(const struct test_daemon *uniqd, enum test_transport transport);

/* On tcp it has TEST_TOKEN. */
struct wire wire_open(const struct test_daemon *uniqd, enum test_transport transport);
void wire_close(struct wire *wire);

size_t wire_max_payload(const struct wire *wire);

/* Sends one frame, with a descriptor unless that is -1. */
void wire_send(struct wire *wire, const void *frame, size_t size, int descriptor);

/* Gives false if the daemon has closed the connection, or takes nothing for that long. */
bool wire_try_send(struct wire *wire, const void *frame, size_t size, int descriptor,
                   int timeout_ms);

/* nng only: the start of a message that holds a frame of this size. */
void wire_announce(struct wire *wire, uint64_t size);

/* Waits for a frame and gives its size; 0 if the daemon has closed the connection. */
size_t wire_receive(struct wire *wire);

/* Fails the test unless the daemon closes the connection, with nothing more to say. */
void wire_expect_close(struct wire *wire);
bool wire_has_input(const struct wire *wire);
