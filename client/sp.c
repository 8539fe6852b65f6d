#include "client/sp.h"

#include <endian.h>

/* On ipc:// the size comes after a byte that says where the message is. */
enum { IPC_IN_BAND = 1 };

/* The top bit marks the last id of a message that may have passed through several devices. */
#define REQUEST_ID UINT32_C(0x80000000)

const uint8_t sp_req_greeting[SP_GREETING_BYTES] = {0, 'S', 'P', 0, 0, 0x30, 0, 0};
const uint8_t sp_rep_greeting[SP_GREETING_BYTES] = {0, 'S', 'P', 0, 0, 0x31, 0, 0};

size_t sp_header_bytes(enum transport transport) {
    return (transport == TRANSPORT_IPC) + sizeof(uint64_t);
}

uint8_t *sp_write_prefix(enum transport transport, size_t frame_bytes, uint8_t *to) {
    const uint64_t size = htobe64(SP_ID_BYTES + frame_bytes);
    const uint32_t id = htobe32(REQUEST_ID);
    if (transport == TRANSPORT_IPC) *to++ = IPC_IN_BAND;
    return mempcpy(mempcpy(to, &size, sizeof size), &id, sizeof id);
}

size_t sp_read_header(enum transport transport, const uint8_t *header) {
    if (transport == TRANSPORT_IPC && *header++ != IPC_IN_BAND) return 0;
    uint64_t size;
    memcpy(&size, header, sizeof size);
    size = be64toh(size);
    return size >= SP_ID_BYTES && size <= SP_ID_BYTES + NNG_MAX_FRAME ? size : 0;
}
