/* The bytes that nng's req0 and rep0 sockets put on a connection.
 *
 * Each side first sends a handshake. A message is then a header with its size, a backtrace, and a
 * frame. The backtrace is a request id, after an id for each device on the way; a reply repeats it.
 */
#pragma once

#include "proto/wire/frame.h"

enum { SP_HANDSHAKE_BYTES = 8, SP_ID_BYTES = 4, SP_MAX_HEADER_BYTES = 9 };

extern const uint8_t sp_req_handshake[SP_HANDSHAKE_BYTES], sp_rep_handshake[SP_HANDSHAKE_BYTES];

/* Replies are matched by the id in their frame, so one request id serves for all. */
extern const struct iovec sp_direct_backtrace;

size_t sp_header_bytes(bool is_ipc);

/* Gives where the backtrace goes. size counts the backtrace and the frame. */
uint8_t *sp_write_header(bool is_ipc, size_t size, uint8_t *to);
/* 0 if it is no header. */
uint64_t sp_read_header(bool is_ipc, const uint8_t *header);

/* 0 if the message starts with no backtrace. */
size_t sp_backtrace_bytes(const uint8_t *message, size_t size);
