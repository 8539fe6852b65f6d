/* A link over one pipe of a raw nng req socket: the library's only use of nng. */
#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/link.h"
#include "proto/error.h"

/* More than can be in flight, so that a reply is out of the pipe before the pipe can die. */
enum { QUEUE_LENGTH = 128 };

/* Replies are matched by the id in their frame, so nng's own id needs only its end mark. */
#define BACKTRACE_END UINT32_C(0x80000000)

struct nng_link {
    struct link link; /* its fd is an epoll of the socket's and of ended_fd */
    nng_socket socket;
    const char *address; /* while dialling */
    int dial_result;
    atomic_uint pipe; /* the first, and the only one let in */
    atomic_bool ended;
    int ended_fd;
    nng_msg *received;
};

static atomic_bool nng_is_started;
static bool nng_is_forbidden;

void link_nng_after_fork(void) { nng_is_forbidden = nng_is_started; }

static struct nng_link *nng_link_of(struct link *link) {
    return CONTAINER_OF(link, struct nng_link, link);
}

static uniqd_status failed(int code, uniqd_status status, const char *what, uniqd_error *err) {
    return error_set(err, code == NNG_ENOMEM ? UNIQD_E_NOMEM : status, "%s: %s", what,
                     nng_strerror(code));
}

static uniqd_status pipe_closed(uniqd_error *err) {
    return error_set(err, UNIQD_E_LOST, "the daemon closed the pipe");
}

static int join_parts(const struct iovec *parts, size_t part_count, nng_msg **out) {
    const int code = nng_msg_alloc(out, parts_size(parts, part_count));
    if (code) return code;
    parts_join(parts, part_count, nng_msg_body(*out));
    return nng_msg_header_append_u32(*out, BACKTRACE_END);
}

static uniqd_status send_frame(struct link *link, const struct iovec *parts, size_t part_count,
                               int descriptor, uniqd_error *err) {
    struct nng_link *self = nng_link_of(link);
    if (self->ended) return pipe_closed(err);
    nng_msg *message = NULL;
    int code = join_parts(parts, part_count, &message);
    if (!code) code = nng_sendmsg(self->socket, message, NNG_FLAG_NONBLOCK);
    if (!code) return UNIQD_OK;
    nng_msg_free(message);
    return code == NNG_EAGAIN ? UNIQD_E_AGAIN : failed(code, UNIQD_E_LOST, "cannot send", err);
}

static uniqd_status receive_frame(struct link *link, struct iovec *out, uniqd_error *err) {
    struct nng_link *self = nng_link_of(link);
    nng_msg_free(self->received);
    self->received = NULL;
    const bool ended = self->ended; /* read first, so that no reply can slip in before it */
    const int code = nng_recvmsg(self->socket, &self->received, NNG_FLAG_NONBLOCK);
    if (code == NNG_EAGAIN) return ended ? pipe_closed(err) : UNIQD_E_AGAIN;
    if (code) return failed(code, UNIQD_E_LOST, "cannot receive", err);
    *out = (struct iovec){nng_msg_body(self->received), nng_msg_len(self->received)};
    return UNIQD_OK;
}

static void close_link(struct link *link) {
    struct nng_link *self = nng_link_of(link);
    if (!nng_is_forbidden) {
        nng_close(self->socket);
        nng_msg_free(self->received);
    }
    if (link->fd >= 0) close(link->fd);
    if (self->ended_fd >= 0) close(self->ended_fd);
    free(self);
}

/* nng redials by itself, and would hand what is still queued to whichever daemon answers. */
static void on_pipe_event(nng_pipe pipe, nng_pipe_ev event, void *context) {
    struct nng_link *self = context;
    const unsigned id = (unsigned)nng_pipe_id(pipe);
    unsigned none = 0;
    if (event == NNG_PIPE_EV_ADD_PRE) {
        if (!atomic_compare_exchange_strong(&self->pipe, &none, id)) nng_pipe_close(pipe);
    } else if (id == self->pipe) {
        self->ended = true;
        eventfd_write(self->ended_fd, 1);
    }
}

static int open_socket(struct nng_link *self, int *receive_fd) {
    int code = nng_req0_open_raw(&self->socket);
    const nng_socket socket = self->socket;
    if (!code) code = nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, NNG_MAX_FRAME + 4);
    if (!code) code = nng_socket_set_int(socket, NNG_OPT_SENDBUF, QUEUE_LENGTH);
    if (!code) code = nng_socket_set_int(socket, NNG_OPT_RECVBUF, QUEUE_LENGTH);
    if (!code) code = nng_socket_set_ms(socket, NNG_OPT_RECONNMINT, INT32_MAX);
    if (!code) code = nng_socket_set_ms(socket, NNG_OPT_RECONNMAXT, 0);
    if (!code) code = nng_pipe_notify(socket, NNG_PIPE_EV_ADD_PRE, on_pipe_event, self);
    if (!code) code = nng_pipe_notify(socket, NNG_PIPE_EV_REM_POST, on_pipe_event, self);
    if (!code) code = nng_socket_get_int(socket, NNG_OPT_RECVFD, receive_fd);
    return code;
}

static uniqd_status set_up(struct nng_link *self, uniqd_error *err) {
    self->link.fd = epoll_create1(EPOLL_CLOEXEC);
    self->ended_fd = eventfd(0, EFD_CLOEXEC);
    if (self->link.fd < 0 || self->ended_fd < 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a descriptor");
    int receive_fd = -1;
    const int code = open_socket(self, &receive_fd);
    if (code) return failed(code, UNIQD_E_SYSTEM, "cannot make an nng socket", err);
    struct epoll_event readable = {.events = EPOLLIN};
    if (epoll_ctl(self->link.fd, EPOLL_CTL_ADD, receive_fd, &readable) ||
        epoll_ctl(self->link.fd, EPOLL_CTL_ADD, self->ended_fd, &readable))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot watch an nng socket");
    return UNIQD_OK;
}

static void *dial_and_wait(void *context) {
    struct nng_link *self = context;
    self->dial_result = nng_dial(self->socket, self->address, NULL, 0);
    return NULL;
}

/* Only nng's blocking dial says why it failed, and it has no timeout, so it gets a thread. */
static uniqd_status dial(struct nng_link *self, uniqd_error *err) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, dial_and_wait, self))
        return error_set(err, UNIQD_E_SYSTEM, "cannot start a thread to dial");
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += ANSWER_TIMEOUT_S;
    if (pthread_timedjoin_np(thread, NULL, &limit)) {
        nng_close(self->socket);
        pthread_join(thread, NULL);
        self->dial_result = NNG_ETIMEDOUT;
    }
    const int code = self->dial_result;
    const bool is_bad_address = code == NNG_EADDRINVAL || code == NNG_EINVAL;
    if (!code) return UNIQD_OK;
    return failed(code, is_bad_address ? UNIQD_E_INVALID : UNIQD_E_UNAVAILABLE, "cannot connect",
                  err);
}

uniqd_status link_open_nng(const char *address, struct link **out, uniqd_error *err) {
    static const struct link_ops ops = {send_frame, receive_frame, close_link};
    if (nng_is_forbidden)
        return error_set(err, UNIQD_E_UNAVAILABLE,
                         "nng cannot run in a child forked after it was used; use unix://");
    struct nng_link *self = malloc(sizeof *self);
    if (!self) return error_set(err, UNIQD_E_NOMEM, "no memory for a connection");
    *self = (struct nng_link){.link.ops = &ops, .address = address};
    nng_is_started = true;

    /* The threads that start here inherit the mask, and so leave signals to the program's own. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    uniqd_status status = set_up(self, err);
    if (status == UNIQD_OK) status = dial(self, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (status == UNIQD_OK) *out = &self->link;
    else close_link(&self->link);
    return status;
}
