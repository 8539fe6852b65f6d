#include "proto/net/sp_stream.h"

#include <pthread.h>
#include <stdlib.h>

#include "proto/util/error.h"

enum {
    MAX_UNSENT = 128, /* more than can be in flight */
    MAX_SPARES = 4,
};

/* One direction of the stream. */
struct flow {
    STAILQ_HEAD(, sp_message) queue;
    unsigned queued;
    size_t queued_bytes;
    struct iovec rest; /* what has yet to move of the present part, in clear */
    nng_aio *aio;
    bool is_busy;
};

struct sp_stream {
    struct sp_stream_options options;
    nng_stream *stream;

    pthread_mutex_t lock; /* guards the rest */
    struct tls *tls;
    bool has_ended;
    uniqd_error why_ended;
    struct flow out; /* the first in its queue is being sent */
    struct flow in;
    bool is_greeted;
    uint8_t header[SP_MAX_HEADER_BYTES]; /* or the handshake */
    struct sp_message *arriving;
    struct sp_message *spares[MAX_SPARES];
    unsigned spare_count;
};

static struct sp_message *sp_message_new(size_t size) {
    struct sp_message *message = malloc(sizeof *message + size);
    if (message) message->size = size;
    return message;
}

static void put(struct flow *flow, struct sp_message *message) {
    STAILQ_INSERT_TAIL(&flow->queue, message, entry);
    flow->queued++;
    flow->queued_bytes += message->size;
}

static struct sp_message *take(struct flow *flow) {
    struct sp_message *first = STAILQ_FIRST(&flow->queue);
    STAILQ_REMOVE_HEAD(&flow->queue, entry);
    flow->queued--;
    flow->queued_bytes -= first->size;
    return first;
}

static void discard_queue(struct flow *flow) {
    while (flow->queued) free(take(flow));
}

/* A client reuses its large messages, whose pages malloc() would give back and fault in anew. All
 * of those have the same capacity. A server keeps none, as no user would pay for them. */
static bool is_reusable(const struct sp_stream *self, size_t size) {
    return !self->options.is_server && size > self->options.max_frame / 2 &&
           size <= self->options.max_frame;
}

static struct sp_message *sp_message_to_send(struct sp_stream *self, size_t size) {
    if (!is_reusable(self, size)) return sp_message_new(size);
    pthread_mutex_lock(&self->lock);
    struct sp_message *message = self->spare_count ? self->spares[--self->spare_count] : NULL;
    pthread_mutex_unlock(&self->lock);
    if (!message) message = sp_message_new(self->options.max_frame);
    if (message) message->size = size;
    return message;
}

/* Messages, with the lock held */

static void retire(struct sp_stream *self, struct sp_message *sent) {
    if (is_reusable(self, sent->size) && self->spare_count < MAX_SPARES)
        self->spares[self->spare_count++] = sent;
    else free(sent);
    if (self->out.queued == 1 && self->options.notify_drained && !self->has_ended)
        self->options.notify_drained(self->options.context);
}

static void end(struct sp_stream *self, const char *why) {
    if (self->has_ended) return;
    self->has_ended = true;
    error_format(&self->why_ended, "%s", why);
    self->options.notify(self->options.context, true);
}

static void accept_handshake(struct sp_stream *self) {
    const uint8_t *expected = self->options.is_server ? sp_req_handshake : sp_rep_handshake;
    self->is_greeted = memcmp(self->header, expected, SP_HANDSHAKE_BYTES) == 0;
    if (self->is_greeted) return;
    end(self, self->options.is_server ? "what calls is not an nng req socket"
                                      : "what answers is not an nng rep socket");
}

static void accept_header(struct sp_stream *self) {
    const uint64_t size = sp_read_header(self->options.is_ipc, self->header);
    const bool is_possible = size >= SP_ID_BYTES && size <= SP_ID_BYTES + self->options.max_frame;
    self->arriving = is_possible ? sp_message_new(size) : NULL;
    if (self->arriving) self->in.rest = (struct iovec){self->arriving->bytes, size};
    else end(self, is_possible ? "no memory for a message" : "a message has an impossible size");
}

static void accept_message(struct sp_stream *self) {
    struct sp_message *message = self->arriving;
    message->backtrace_bytes = sp_backtrace_bytes(message->bytes, message->size);
    if (!message->backtrace_bytes) {
        end(self, "a message has no request id");
        return;
    }
    self->arriving = NULL;
    put(&self->in, message);
    self->options.notify(self->options.context, true);
}

static void advance(struct sp_stream *self, struct flow *flow, size_t moved) {
    flow->rest = (struct iovec){(char *)flow->rest.iov_base + moved, flow->rest.iov_len - moved};
    if (flow->rest.iov_len) return;
    if (flow == &self->out) retire(self, take(flow));
    else if (!self->is_greeted) accept_handshake(self);
    else if (!self->arriving) accept_header(self);
    else accept_message(self);
}

static void choose_next_parts(struct sp_stream *self) {
    struct sp_message *first = STAILQ_FIRST(&self->out.queue);
    if (first && !self->out.rest.iov_len)
        self->out.rest = (struct iovec){first->bytes, first->size};
    if (self->in.rest.iov_len || self->in.queued >= self->options.max_untaken ||
        self->out.queued > self->options.max_unsent)
        return;
    self->in.rest =
        (struct iovec){self->header, self->is_greeted ? sp_header_bytes(self->options.is_ipc)
                                                      : SP_HANDSHAKE_BYTES};
}

/* Bytes, with the lock held */

/* Gives whether any moved. */
static bool pass_through_tls(struct sp_stream *self, struct flow *flow) {
    if (self->has_ended || !flow->rest.iov_len) return false;
    size_t moved;
    uniqd_error why;
    if ((flow == &self->in ? tls_read : tls_write)(self->tls, flow->rest, &moved, &why) != UNIQD_OK)
        end(self, why.message);
    else if (moved) advance(self, flow, moved);
    return moved;
}

static void transfer(struct sp_stream *self, struct flow *flow) {
    if (self->has_ended || flow->is_busy) return;
    const bool is_in = flow == &self->in;
    /* With no part to fill, reading ahead could meet the end before all that came is decrypted. */
    if (is_in && !flow->rest.iov_len) return;
    const struct iovec bytes = self->tls ? (is_in ? tls_inbox : tls_outbox)(self->tls) : flow->rest;
    if (!bytes.iov_len) return;
    flow->is_busy = true;
    nng_aio_set_iov(flow->aio, 1, &(nng_iov){bytes.iov_base, bytes.iov_len});
    (is_in ? nng_stream_recv : nng_stream_send)(self->stream, flow->aio);
}

static void pump(struct sp_stream *self) {
    choose_next_parts(self);
    while (self->tls && (pass_through_tls(self, &self->in) || pass_through_tls(self, &self->out)))
        choose_next_parts(self);
    transfer(self, &self->in);
    transfer(self, &self->out);
}

/* On nng's threads */

static void on_moved(struct sp_stream *self, struct flow *flow) {
    pthread_mutex_lock(&self->lock);
    flow->is_busy = false;
    const size_t moved = nng_aio_count(flow->aio);
    if (nng_aio_result(flow->aio))
        end(self, self->is_greeted || self->tls || self->options.is_ipc
                      ? "it closed the connection"
                      : "it closed the connection unanswered; does it expect tls+tcp://?");
    else if (self->tls) (flow == &self->in ? tls_received : tls_sent)(self->tls, moved);
    else if (!self->has_ended) advance(self, flow, moved);
    pump(self);
    pthread_mutex_unlock(&self->lock);
}

static void on_sent(void *self) { on_moved(self, &((struct sp_stream *)self)->out); }

static void on_read(void *self) { on_moved(self, &((struct sp_stream *)self)->in); }

/* On the owner's threads */

static uniqd_status not_now(const struct sp_stream *self, uniqd_error *err) {
    if (!self->has_ended) return UNIQD_E_AGAIN;
    return error_set(err, UNIQD_E_LOST, "%s", self->why_ended.message);
}

/* Takes over the message, whatever the status. */
static uniqd_status send_message(struct sp_stream *self, struct sp_message *message,
                                 uniqd_error *err) {
    uniqd_status status = UNIQD_OK;
    pthread_mutex_lock(&self->lock);
    if (self->has_ended || self->out.queued == MAX_UNSENT) {
        status = not_now(self, err);
        free(message);
    } else {
        put(&self->out, message);
        pump(self);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

uniqd_status sp_stream_send(struct sp_stream *self, struct iovec backtrace,
                            const struct iovec *parts, size_t part_count, uniqd_error *err) {
    const size_t size = backtrace.iov_len + parts_size(parts, part_count);
    struct sp_message *message =
        sp_message_to_send(self, sp_header_bytes(self->options.is_ipc) + size);
    if (!message) return error_set(err, UNIQD_E_NOMEM, "no memory for a message");
    uint8_t *to = sp_write_header(self->options.is_ipc, size, message->bytes);
    parts_join(parts, part_count, mempcpy(to, backtrace.iov_base, backtrace.iov_len));
    return send_message(self, message, err);
}

uniqd_status sp_stream_receive(struct sp_stream *self, struct sp_message **out, uniqd_error *err) {
    uniqd_status status = UNIQD_OK;
    pthread_mutex_lock(&self->lock);
    if (self->in.queued) {
        *out = take(&self->in);
        if (!self->in.rest.iov_len) pump(self);
        if (!self->in.queued && !self->has_ended)
            self->options.notify(self->options.context, false);
    } else {
        status = not_now(self, err);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

void sp_stream_abort(struct sp_stream *self) {
    pthread_mutex_lock(&self->lock);
    discard_queue(&self->in);
    end(self, "it was closed");
    pthread_mutex_unlock(&self->lock);
}

bool sp_stream_is_sending(struct sp_stream *self) {
    pthread_mutex_lock(&self->lock);
    const bool is_sending = !self->has_ended && (self->out.queued || self->out.is_busy);
    pthread_mutex_unlock(&self->lock);
    return is_sending;
}

size_t sp_stream_backlog(struct sp_stream *self) {
    pthread_mutex_lock(&self->lock);
    const struct sp_message *first = STAILQ_FIRST(&self->out.queue);
    const size_t bytes = first ? self->out.queued_bytes - first->size : 0;
    pthread_mutex_unlock(&self->lock);
    return bytes;
}

static void stop_flow(struct flow *flow) {
    if (!flow->aio) return;
    nng_aio_stop(flow->aio);
    nng_aio_free(flow->aio);
}

void sp_stream_close(struct sp_stream *self) {
    if (!self) return;
    sp_stream_abort(self);
    nng_stream_close(self->stream);
    stop_flow(&self->out);
    stop_flow(&self->in);
    nng_stream_free(self->stream);
    tls_free(self->tls);
    discard_queue(&self->out);
    free(self->arriving);
    while (self->spare_count) free(self->spares[--self->spare_count]);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static uniqd_status start(struct sp_stream *self, uniqd_error *err) {
    if (nng_aio_alloc(&self->out.aio, on_sent, self) || nng_aio_alloc(&self->in.aio, on_read, self))
        return error_set(err, UNIQD_E_NOMEM, "nng has no memory or threads for a connection");
    struct sp_message *handshake = sp_message_new(SP_HANDSHAKE_BYTES);
    if (!handshake) return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    memcpy(handshake->bytes, self->options.is_server ? sp_rep_handshake : sp_req_handshake,
           SP_HANDSHAKE_BYTES);
    return send_message(self, handshake, err);
}

uniqd_status sp_stream_open(const struct sp_stream_options *options, nng_stream *stream,
                            struct tls *tls, struct sp_stream **out, uniqd_error *err) {
    struct sp_stream *self = malloc(sizeof *self);
    if (!self) {
        nng_stream_free(stream);
        tls_free(tls);
        return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    }
    *self = (struct sp_stream){
        .options = *options, .stream = stream, .lock = PTHREAD_MUTEX_INITIALIZER, .tls = tls};
    STAILQ_INIT(&self->out.queue);
    STAILQ_INIT(&self->in.queue);
    const uniqd_status status = start(self, err);
    if (status == UNIQD_OK) *out = self;
    else sp_stream_close(self);
    return status;
}
