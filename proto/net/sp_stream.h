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
struct parcel {
    STAILQ_ENTRY(parcel) entry;
    size_t size, route_bytes;
    uint8_t bytes[]; /* the route, then the frame */
};

static inline struct iovec parcel_frame(struct parcel *parcel) {
    return (struct iovec){parcel->bytes + parcel->route_bytes, parcel->size - parcel->route_bytes};
}

struct conduit_terms {
    bool is_server, is_ipc;
    size_t max_frame; /* a larger one ends the conduit */
    /* Nothing is read while so many parcels wait to be taken, or so many to be sent. */
    unsigned max_untaken, max_unsent;
    /* Says whether conduit_receive() now has something to give. It must not call the conduit. */
    void (*notify)(void *context, bool has_news);
    /* Unless NULL, says that conduit_backlog() has fallen to 0. The same holds for it. */
    void (*notify_drained)(void *context);
    void *context;
};

struct conduit;

/* Takes over the stream and the session, which may be NULL, whatever the status. */
uniqd_status conduit_open(const struct conduit_terms *terms, nng_stream *stream, struct tls *tls,
                          struct conduit **out, uniqd_error *err);
/* Accepts NULL. Once it returns, notify() is no longer called. */
void conduit_close(struct conduit *self);

/* For both, UNIQD_E_AGAIN means not now, and UNIQD_E_LOST that the conduit has ended. */
uniqd_status conduit_send(struct conduit *self, struct iovec route, const struct iovec *parts,
                          size_t part_count, uniqd_error *err);
/* What arrived before the peer left still comes out. */
uniqd_status conduit_receive(struct conduit *self, struct parcel **out, uniqd_error *err);

/* Ends it now, and discards what has arrived. */
void conduit_abort(struct conduit *self);
bool conduit_is_sending(struct conduit *self);
/* The bytes that wait behind the message that is being sent. */
size_t conduit_backlog(struct conduit *self);
