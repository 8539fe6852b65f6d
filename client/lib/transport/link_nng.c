/* A link over a stream: ipc://, tcp:// or tls+tcp://. */
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/transport/dial.h"
#include "proto/net/sp_stream.h"
#include "proto/util/error.h"

/* More than can be in flight, so that a reply is read before the connection can end. */
enum { MAX_UNTAKEN_REPLIES = 128 };

struct nng_link {
    struct link link; /* its fd is an eventfd, set while the stream has news */
    nng_stream_dialer *dialer;
    struct sp_stream *sp;
    struct sp_message *received; /* what receive() last gave out */
    struct nng_link *next_abandoned;
};

static atomic_bool nng_is_started;
static bool nng_is_forbidden;

void link_nng_after_fork(void) { nng_is_forbidden = nng_is_started; }

static struct nng_link *nng_link_of(struct link *link) {
    return CONTAINER_OF(link, struct nng_link, link);
}

static void set_news(void *context, bool has_news) {
    const struct link *link = context;
    if (has_news) eventfd_write(link->fd, 1);
    else eventfd_read(link->fd, &(eventfd_t){0});
}

static uniqd_status send_frame(struct link *link, const struct iovec *parts, size_t part_count,
                               int descriptor, uniqd_error *err) {
    return sp_stream_send(nng_link_of(link)->sp, sp_direct_route, parts, part_count, err);
}

static uniqd_status receive_frame(struct link *link, struct iovec *out, uniqd_error *err) {
    struct nng_link *self = nng_link_of(link);
    free(self->received);
    self->received = NULL;
    TRY(sp_stream_receive(self->sp, &self->received, err));
    *out = sp_message_frame(self->received);
    return UNIQD_OK;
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
    /* The stream keeps its dialer alive. In the other order only nng's own atomics, which TSan
     * cannot see, would put this before the reaper's freeing of the dialer. */
    if (self->dialer) nng_stream_dialer_free(self->dialer);
    sp_stream_close(self->sp);
    if (link->fd >= 0) close(link->fd);
    free(self->received);
    free(self);
}

static uniqd_status start(struct nng_link *self, const char *address, struct tls_context *trust,
                          uint64_t deadline, uniqd_error *err) {
    self->link.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->link.fd < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a descriptor");
    nng_stream *stream;
    struct tls *tls;
    TRY(dial(address, trust, deadline, &self->dialer, &stream, &tls, err));
    const struct sp_stream_options options = {.is_ipc = transport_of(address) == TRANSPORT_IPC,
                                              .max_frame = NNG_MAX_FRAME,
                                              .max_untaken = MAX_UNTAKEN_REPLIES,
                                              .max_unsent = UINT_MAX,
                                              .notify = set_news,
                                              .context = &self->link};
    return sp_stream_open(&options, stream, tls, &self->sp, err);
}

uniqd_status link_open_nng(const char *address, struct tls_context *tls, uint64_t deadline,
                           struct link **out, uniqd_error *err) {
    static const struct link_ops ops = {
        .send = send_frame, .receive = receive_frame, .close = close_link};
    if (nng_is_forbidden)
        return error_set(err, UNIQD_E_UNAVAILABLE,
                         "nng cannot run in a child forked after it was used; use unix://");
    struct nng_link *self = calloc(1, sizeof *self);
    if (!self) return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    self->link.ops = &ops;
    nng_is_started = true;

    /* The threads that start here inherit the mask, and so leave signals to the program's own. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const uniqd_status status = start(self, address, tls, deadline, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (status == UNIQD_OK) *out = &self->link;
    else close_link(&self->link);
    return status;
}
