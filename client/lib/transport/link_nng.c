#include "client/lib/transport/link_nng.h"

#include <limits.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "proto/net/hosts.h"
#include "proto/net/sp_stream.h"
#include "proto/util/error.h"

/* More than can be in flight, so that a reply is read before the connection can end. */
enum { MAX_UNTAKEN_REPLIES = 128 };

struct nng_link {
    struct link link; /* its fd is an eventfd, set while the stream has a frame or an error */
    nng_stream_dialer *dialer;
    struct sp_stream *sp;
    struct sp_message *received; /* the frame that receive() last returned */
    struct nng_link *next_abandoned;
};

static atomic_bool nng_is_started;
static bool nng_is_forbidden;

void link_nng_after_fork(void) { nng_is_forbidden = nng_is_started; }

static struct nng_link *nng_link_of(struct link *link) {
    return CONTAINER_OF(link, struct nng_link, link);
}

static void set_readable(void *context, bool is_readable) {
    const struct link *link = context;
    if (is_readable) eventfd_write(link->fd, 1);
    else eventfd_read(link->fd, &(eventfd_t){0});
}

static uniqd_status send_frame(struct link *link, const struct iovec *parts, size_t part_count,
                               int descriptor, uniqd_error *err) {
    return sp_stream_send(nng_link_of(link)->sp, sp_direct_backtrace, parts, part_count, err);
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

/* Dialling */

/* Closing a socket waits for the reaper to free its dialer, which is never started. */
static void *flush_reaper(void *unused) {
    nng_socket socket;
    if (nng_req0_open_raw(&socket)) return NULL;
    nng_dialer_create(&(nng_dialer){0}, socket, "inproc://unused");
    nng_close(socket);
    return NULL;
}

/* A failed dial leaves its descriptor to nng's reaper, and keeps nng's poller busy until then. A
 * program that retries at once would outrun the reaper and run out of descriptors. The wait has a
 * limit, and so a thread, because the program's own nng sockets may have blocked the reaper. */
static void await_reaper(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, flush_reaper, NULL)) return;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += ANSWER_TIMEOUT_S;
    if (pthread_timedjoin_np(thread, NULL, &limit)) pthread_detach(thread);
}

static int await_stream(nng_stream_dialer *dialer, uint64_t until, nng_stream **stream) {
    nng_aio *aio;
    int code = nng_aio_alloc(&aio, NULL, NULL);
    if (code) return code;
    nng_aio_set_timeout(aio, (nng_duration)(us_until(until) / 1000 + 1));
    nng_stream_dialer_dial(dialer, aio);
    nng_aio_wait(aio);
    code = nng_aio_result(aio);
    if (code) await_reaper();
    else *stream = nng_aio_get_output(aio, 0);
    nng_aio_free(aio);
    return code;
}

static uniqd_status status_of(int code) {
    if (code == NNG_EADDRINVAL || code == NNG_EINVAL) return UNIQD_E_INVALID;
    return code == NNG_ENOMEM ? UNIQD_E_NOMEM : UNIQD_E_UNAVAILABLE;
}

static int dial(const char *url, bool is_tcp, uint64_t until, nng_stream_dialer **dialer,
                nng_stream **stream) {
    int code = nng_stream_dialer_alloc(dialer, url);
    if (is_tcp && !code) code = nng_stream_dialer_set_bool(*dialer, NNG_OPT_TCP_NODELAY, true);
    if (is_tcp && !code) code = nng_stream_dialer_set_bool(*dialer, NNG_OPT_TCP_KEEPALIVE, true);
    return code ? code : await_stream(*dialer, until, stream);
}

static uniqd_status connect_to(const char *url, uint64_t until, nng_stream_dialer **dialer,
                               nng_stream **stream, uniqd_error *err) {
    const char *host_and_port = after_prefix(url, TCP_SCHEME);
    int code = dial(url, host_and_port, until, dialer, stream);
    /* nng tries only a name's first address, which for localhost is often ::1. */
    if (host_and_port && (code == NNG_ECONNREFUSED || code == NNG_EUNREACHABLE)) {
        char by_ipv4[sizeof "tcp4://:65535" + sizeof((struct tcp_address *)0)->host];
        snprintf(by_ipv4, sizeof by_ipv4, "tcp4://%s", host_and_port);
        nng_stream_dialer_free(*dialer);
        *dialer = NULL;
        if (!dial(by_ipv4, true, until, dialer, stream)) code = 0;
    }
    return code ? error_set(err, status_of(code), "cannot connect: %s", nng_strerror(code))
                : UNIQD_OK;
}

/* On success the caller owns *stream and *tls, which stays NULL unless it is tls+tcp://. */
static uniqd_status connect_tcp(const char *address, struct tls_context *trust, uint64_t until,
                                nng_stream_dialer **dialer, nng_stream **stream, struct tls **tls,
                                uniqd_error *err) {
    struct tcp_address tcp;
    TRY(tcp_address_parse(address, &tcp, err));
    if (tcp.uses_tls) TRY(tls_connect(trust, tcp.host, tls, err));
    const uniqd_status status = connect_to(tcp.plain_url, until, dialer, stream, err);
    if (status != UNIQD_OK) tls_free(*tls);
    if (status != UNIQD_OK || tcp.uses_tls || host_is_loopback(host_of_peer(*stream)))
        return status;
    /* Plain TCP is for loopback only, and a resolver may map localhost to any address. */
    nng_stream_free(*stream);
    return error_set(err, UNIQD_E_UNAVAILABLE, "it hung up at once, or is not on this machine");
}

static uniqd_status start(struct nng_link *self, const char *address, struct tls_context *trust,
                          uint64_t until, uniqd_error *err) {
    self->link.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->link.fd < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a descriptor");
    const bool is_ipc = transport_of(address) == TRANSPORT_IPC;
    nng_stream *stream;
    struct tls *tls = NULL;
    if (is_ipc) TRY(connect_to(address, until, &self->dialer, &stream, err));
    else TRY(connect_tcp(address, trust, until, &self->dialer, &stream, &tls, err));
    const struct sp_stream_options options = {.is_ipc = is_ipc,
                                              .max_frame = NNG_MAX_FRAME,
                                              .max_untaken = MAX_UNTAKEN_REPLIES,
                                              .max_unsent = UINT_MAX,
                                              .notify = set_readable,
                                              .context = &self->link};
    return sp_stream_open(&options, stream, tls, &self->sp, err);
}

uniqd_status link_open_nng(const char *address, struct tls_context *trust, uint64_t until,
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
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const uniqd_status status = start(self, address, trust, until, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (status == UNIQD_OK) *out = &self->link;
    else close_link(&self->link);
    return status;
}
