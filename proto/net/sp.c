#include "proto/net/sp.h"

#include <endian.h>

enum {
    IPC_IN_BAND = 1, /* on ipc:// the size comes after a byte that says where the message is */
    LAST_ID = 0x80,  /* in an id's first byte */
    MAX_IDS = 8,     /* nng's default NNG_OPT_MAXTTL */
};

const uint8_t sp_req_handshake[SP_HANDSHAKE_BYTES] = {0, 'S', 'P', 0, 0, 0x30, 0, 0};
const uint8_t sp_rep_handshake[SP_HANDSHAKE_BYTES] = {0, 'S', 'P', 0, 0, 0x31, 0, 0};

static uint8_t request_id[SP_ID_BYTES] = {LAST_ID};
const struct iovec sp_direct_backtrace = {request_id, sizeof request_id};

size_t sp_header_bytes(bool is_ipc) { return is_ipc + sizeof(uint64_t); }

uint8_t *sp_write_header(bool is_ipc, size_t size, uint8_t *to) {
    const uint64_t big_endian = htobe64(size);
    if (is_ipc) *to++ = IPC_IN_BAND;
    return mempcpy(to, &big_endian, sizeof big_endian);
}

uint64_t sp_read_header(bool is_ipc, const uint8_t *header) {
    if (is_ipc && *header++ != IPC_IN_BAND) return 0;
    uint64_t big_endian;
    memcpy(&big_endian, header, sizeof big_endian);
    return be64toh(big_endian);
}

size_t sp_backtrace_bytes(const uint8_t *message, size_t size) {
    for (size_t ids = 0; ids < MIN(size / SP_ID_BYTES, MAX_IDS); ids++)
        if (message[ids * SP_ID_BYTES] & LAST_ID) return (ids + 1) * SP_ID_BYTES;
    return 0;
}
