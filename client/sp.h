/* The bytes that nng's req0 and rep0 sockets put on an ipc:// or tcp:// connection.
 *
 * Each side first sends a greeting. A message is then a header with its size, a request id, and a
 * frame. Replies are matched by the id in their frame, so the request id is always the same.
 */
#pragma once

#include "client/link.h"

enum { SP_GREETING_BYTES = 8, SP_ID_BYTES = 4, SP_MAX_HEADER_BYTES = 9 };

extern const uint8_t sp_req_greeting[SP_GREETING_BYTES], sp_rep_greeting[SP_GREETING_BYTES];

size_t sp_header_bytes(enum transport transport);

/* Writes the header and the request id that go before a frame, and gives where it goes. */
uint8_t *sp_write_prefix(enum transport transport, size_t frame_bytes, uint8_t *to);

/* The bytes of request id and frame that follow the header; 0 if no reply could have that one. */
size_t sp_read_header(enum transport transport, const uint8_t *header);
