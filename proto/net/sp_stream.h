/* Messages of nng's req0 and rep0 protocols over one nng stream, in clear or in TLS.
 *
 * nng's threads move and decrypt the bytes. Any thread may make the calls here, and none waits for
 * the peer. There is no nng socket, because that hides a peer until its handshake is over, and in
 * nng 1.5 can block the process's one reaper thread for good when a pipe closes mid-message.
 */
#pragma once

#include <nng/nng.h>
#include <sys/queue.h>

#include "proto/net/sp.h"
#include "proto/net/tls.h"

/* A message that has arrived. Its taker ends it with free(). */
struct sp_message {
    STAILQ_ENTRY(sp_message) entry;
    size_t size, backtrace_bytes;
    uint8_t bytes[]; /* the backtrace, then the frame */
};

static inline struct iovec sp_message_frame(struct sp_message *message) {
    return (struct iovec){message->bytes + message->backtrace_bytes,
                          message->size - message->backtrace_bytes};
}

struct sp_stream_options {
    bool is_server, is_ipc;
    size_t max_frame; /* a larger one ends the stream */
    /* Nothing is read while so many messages wait to be taken, or so many to be sent. */
    unsigned max_untaken, max_unsent;
    /* Says whether sp_stream_receive() now has something to give. It must not call the stream. */
    void (*notify)(void *context, bool has_news);
    /* Unless NULL, says that sp_stream_backlog() has fallen to 0. The same holds for it. */
    void (*notify_drained)(void *context);
    void *context;
};

struct sp_stream;

/* Takes over the stream and the session, which may be NULL, whatever the status. */
uniqd_status sp_stream_open(const struct sp_stream_options *options, nng_stream *stream,
                            struct tls *tls, struct sp_stream **out, uniqd_error *err);
/* Accepts NULL. Once it returns, notify() is no longer called. */
void sp_stream_close(struct sp_stream *self);

/* For both, UNIQD_E_AGAIN means not now, and UNIQD_E_LOST that the stream has ended. */
uniqd_status sp_stream_send(struct sp_stream *self, struct iovec backtrace,
                            const struct iovec *parts, size_t part_count, uniqd_error *err);
/* What arrived before the peer left still comes out. */
uniqd_status sp_stream_receive(struct sp_stream *self, struct sp_message **out, uniqd_error *err);

/* Ends it now, and discards what has arrived. */
void sp_stream_abort(struct sp_stream *self);
bool sp_stream_is_sending(struct sp_stream *self);
/* The bytes that wait behind the message that is being sent. */
size_t sp_stream_backlog(struct sp_stream *self);
