/* A link over one nng stream.
 *
 * It is not a req socket, because nng 1.5 can block its one reaper thread for good when a socket's
 * pipe closes in the middle of a message. From then on no socket in the process can be closed, or
 * learn that its peer has gone. A stream has no pipe, and closing one waits for no reaper.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "client/dial.h"
#include "client/sp.h"
#include "proto/error.h"

/* More than can be in flight, so that a reply is read before the connection can end. */
enum { QUEUE_LENGTH = 128 };

struct message {
    STAILQ_ENTRY(message) entry;
    size_t size;
    uint8_t bytes[];
};

/* One direction of the stream. */
struct flow {
    STAILQ_HEAD(, message) queue;
    unsigned queued;
    nng_aio *aio;
    nng_iov rest; /* what has yet to move of the present part */
};

struct nng_link {
    struct link link; /* its fd is an eventfd, set while replies are queued and after the end */
    enum transport transport;
    nng_stream_dialer *dialer;
    nng_stream *stream;
    struct message *received; /* what receive() last gave out */
    struct nng_link *next_abandoned;

    pthread_mutex_t lock; /* guards the rest, which nng's threads share */
    const char *why_ended;
    struct flow out; /* the first in its queue is being sent */
    struct flow in;  /* reads nothing while its queue is full */
    bool is_greeted;
    uint8_t header[SP_MAX_HEADER_BYTES]; /* or the greeting */
    struct message *arriving;
};

static atomic_bool nng_is_started;
static bool nng_is_forbidden;

void link_nng_after_fork(void) { nng_is_forbidden = nng_is_started; }

static struct nng_link *nng_link_of(struct link *link) {
    return CONTAINER_OF(link, struct nng_link, link);
}

static struct message *message_new(size_t size) {
    struct message *message = malloc(sizeof *message + size);
    if (message) message->size = size;
    return message;
}

static void put(struct flow *flow, struct message *message) {
    STAILQ_INSERT_TAIL(&flow->queue, message, entry);
    flow->queued++;
}

static struct message *take(struct flow *flow) {
    struct message *first = STAILQ_FIRST(&flow->queue);
    STAILQ_REMOVE_HEAD(&flow->queue, entry);
    flow->queued--;
    return first;
}

/* Moving bytes, with the lock held */

static void end(struct nng_link *self, const char *why) {
    if (!self->why_ended) self->why_ended = why;
    eventfd_write(self->link.fd, 1);
}

static void transfer(struct nng_link *self, struct flow *flow, nng_iov part) {
    if (self->why_ended) return;
    flow->rest = part;
    nng_aio_set_iov(flow->aio, 1, &part);
    if (flow == &self->in) nng_stream_recv(self->stream, flow->aio);
    else nng_stream_send(self->stream, flow->aio);
}

/* After a transfer: gives whether the whole part has moved, and goes on with it if not. */
static bool has_moved(struct nng_link *self, struct flow *flow) {
    const size_t moved = nng_aio_count(flow->aio);
    if (nng_aio_result(flow->aio)) end(self, "the daemon closed the connection");
    else if (moved == flow->rest.iov_len) return true;
    else
        transfer(self, flow,
                 (nng_iov){(char *)flow->rest.iov_buf + moved, flow->rest.iov_len - moved});
    return false;
}

static void send_first(struct nng_link *self) {
    struct message *first = STAILQ_FIRST(&self->out.queue);
    if (first) transfer(self, &self->out, (nng_iov){first->bytes, first->size});
}

static void read_header(struct nng_link *self) {
    const size_t size = self->is_greeted ? sp_header_bytes(self->transport) : SP_GREETING_BYTES;
    if (self->in.queued < QUEUE_LENGTH) transfer(self, &self->in, (nng_iov){self->header, size});
}

static void accept_greeting(struct nng_link *self) {
    self->is_greeted = memcmp(self->header, sp_rep_greeting, SP_GREETING_BYTES) == 0;
    if (self->is_greeted) read_header(self);
    else end(self, "what answers is not an nng rep socket");
}

static void accept_header(struct nng_link *self) {
    const size_t size = sp_read_header(self->transport, self->header);
    self->arriving = size ? message_new(size) : NULL;
    if (self->arriving) transfer(self, &self->in, (nng_iov){self->arriving->bytes, size});
    else end(self, size ? "no memory for a reply" : "a reply has an impossible size");
}

static void accept_reply(struct nng_link *self) {
    put(&self->in, self->arriving);
    self->arriving = NULL;
    read_header(self);
    eventfd_write(self->link.fd, 1);
}

/* On nng's threads */

static void on_sent(void *context) {
    struct nng_link *self = context;
    pthread_mutex_lock(&self->lock);
    if (has_moved(self, &self->out)) {
        free(take(&self->out));
        send_first(self);
    }
    pthread_mutex_unlock(&self->lock);
}

static void on_read(void *context) {
    struct nng_link *self = context;
    pthread_mutex_lock(&self->lock);
    if (has_moved(self, &self->in)) {
        if (!self->is_greeted) accept_greeting(self);
        else if (!self->arriving) accept_header(self);
        else accept_reply(self);
    }
    pthread_mutex_unlock(&self->lock);
}

/* On the program's threads */

static uniqd_status not_now(const struct nng_link *self, uniqd_error *err) {
    return self->why_ended ? error_set(err, UNIQD_E_LOST, "%s", self->why_ended) : UNIQD_E_AGAIN;
}

/* Takes over the message, whatever the status. */
static uniqd_status send_message(struct nng_link *self, struct message *message, uniqd_error *err) {
    uniqd_status status = UNIQD_OK;
    pthread_mutex_lock(&self->lock);
    if (self->why_ended || self->out.queued == QUEUE_LENGTH) {
        status = not_now(self, err);
        free(message);
    } else {
        put(&self->out, message);
        if (self->out.queued == 1) send_first(self);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static uniqd_status send_frame(struct link *link, const struct iovec *parts, size_t part_count,
                               int descriptor, uniqd_error *err) {
    struct nng_link *self = nng_link_of(link);
    const size_t size = parts_size(parts, part_count);
    struct message *message = message_new(sp_header_bytes(self->transport) + SP_ID_BYTES + size);
    if (!message) return error_set(err, UNIQD_E_NOMEM, "no memory for a request");
    parts_join(parts, part_count, sp_write_prefix(self->transport, size, message->bytes));
    return send_message(self, message, err);
}

static uniqd_status receive_frame(struct link *link, struct iovec *out, uniqd_error *err) {
    struct nng_link *self = nng_link_of(link);
    free(self->received);
    self->received = NULL;
    uniqd_status status = UNIQD_OK;
    pthread_mutex_lock(&self->lock);
    if (self->in.queued) {
        struct message *reply = self->received = take(&self->in);
        *out = (struct iovec){reply->bytes + SP_ID_BYTES, reply->size - SP_ID_BYTES};
        if (self->in.queued == QUEUE_LENGTH - 1) read_header(self);
        if (!self->in.queued && !self->why_ended) eventfd_read(link->fd, &(eventfd_t){0});
    } else {
        status = not_now(self, err);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static void flow_free(struct flow *flow) {
    if (flow->aio) {
        nng_aio_stop(flow->aio);
        nng_aio_free(flow->aio);
    }
    while (flow->queued) free(take(flow));
}

/* In a forked child, whose copy nng's threads may have left in any state. */
static void abandon(struct nng_link *self) {
    /* This keeps the child's leak checker from reporting it. */
    static _Atomic(struct nng_link *) abandoned;
    self->next_abandoned = atomic_exchange(&abandoned, self);
    close(self->link.fd);
}

static void close_link(struct link *link) {
    struct nng_link *self = nng_link_of(link);
    if (nng_is_forbidden) {
        abandon(self);
        return;
    }
    pthread_mutex_lock(&self->lock);
    end(self, "it was closed");
    pthread_mutex_unlock(&self->lock);
    if (self->stream) nng_stream_close(self->stream);
    flow_free(&self->out);
    flow_free(&self->in);
    if (self->stream) nng_stream_free(self->stream);
    if (self->dialer) nng_stream_dialer_free(self->dialer);
    if (link->fd >= 0) close(link->fd);
    pthread_mutex_destroy(&self->lock);
    free(self->arriving);
    free(self->received);
    free(self);
}

static uniqd_status start(struct nng_link *self, const char *address, uniqd_error *err) {
    self->link.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->link.fd < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a descriptor");
    if (nng_aio_alloc(&self->out.aio, on_sent, self) || nng_aio_alloc(&self->in.aio, on_read, self))
        return error_set(err, UNIQD_E_NOMEM, "nng has no memory or threads for a connection");
    TRY(dial(address, &self->dialer, &self->stream, err));
    pthread_mutex_lock(&self->lock);
    read_header(self);
    pthread_mutex_unlock(&self->lock);
    struct message *greeting = message_new(SP_GREETING_BYTES);
    if (!greeting) return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    memcpy(greeting->bytes, sp_req_greeting, SP_GREETING_BYTES);
    return send_message(self, greeting, err);
}

uniqd_status link_open_nng(const char *address, struct link **out, uniqd_error *err) {
    static const struct link_ops ops = {
        .send = send_frame, .receive = receive_frame, .close = close_link};
    if (nng_is_forbidden)
        return error_set(err, UNIQD_E_UNAVAILABLE,
                         "nng cannot run in a child forked after it was used; use unix://");
    struct nng_link *self = malloc(sizeof *self);
    if (!self) return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    *self = (struct nng_link){
        .link.ops = &ops, .transport = transport_of(address), .lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&self->out.queue);
    STAILQ_INIT(&self->in.queue);
    nng_is_started = true;

    /* The threads that start here inherit the mask, and so leave signals to the program's own. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const uniqd_status status = start(self, address, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (status == UNIQD_OK) *out = &self->link;
    else close_link(&self->link);
    return status;
}
