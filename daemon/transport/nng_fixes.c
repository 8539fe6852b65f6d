/* What keeps an old nng's ipc:// socket alive when peers hang up. nng_fixes.cmake makes nng call
 * these functions, each for the versions that need it. Nothing else in the process does. */
#include <dlfcn.h>
#include <errno.h>
#include <nng/nng.h>
#include <sys/socket.h>

/* nng before 1.9 refuses the next transfer of a pipe that has closed mid-message, without calling
 * back. Its only reaper thread then waits for the message for ever, so no later connection is
 * released and nng_close() never returns.
 *
 * A transfer that did start ends as NNG_ECLOSED instead. The transport holds its lock around this
 * call, so the aio can be neither reused nor freed meanwhile. */
static void complete_if_refused(nng_aio *aio) {
    if (nng_aio_result(aio) == NNG_ECANCELED) nng_aio_finish(aio, NNG_ECLOSED);
}

typedef void transfer_function(nng_stream *stream, nng_aio *aio);

#ifdef NNG_IS_INTERPOSED

static transfer_function *real_recv, *real_send;

__attribute__((constructor)) static void find_real_functions(void) {
    *(void **)&real_recv = dlsym(RTLD_NEXT, "nng_stream_recv");
    *(void **)&real_send = dlsym(RTLD_NEXT, "nng_stream_send");
}

__attribute__((visibility("default"), alias("fixed_nng_stream_recv")))
transfer_function nng_stream_recv;
__attribute__((visibility("default"), alias("fixed_nng_stream_send")))
transfer_function nng_stream_send;

#else

static transfer_function *const real_recv = nng_stream_recv, *const real_send = nng_stream_send;

ssize_t fixed_sendmsg(int socket, const struct msghdr *message, int flags);
void fixed_nni_aio_fini(nng_aio *aio);
void nni_aio_fini(nng_aio *aio);

/* nng before 1.6 takes EPIPE from writing its handshake to mean that the listener was closed, and
 * never accepts again. It survives ECONNRESET. */
ssize_t fixed_sendmsg(int socket, const struct msghdr *message, int flags) {
    const ssize_t sent = sendmsg(socket, message, flags);
    if (sent < 0 && errno == EPIPE) errno = ECONNRESET;
    return sent;
}

/* nng before 1.6 leaks a reply that it hands to a pipe just as that closes. It clears an aio's
 * message whenever it passes that on, so one that is still there at the end has no other owner. */
void fixed_nni_aio_fini(nng_aio *aio) {
    nni_aio_fini(aio);
    nng_msg *message = nng_aio_get_msg(aio);
    if (message) nng_msg_free(message);
}

#endif

transfer_function fixed_nng_stream_recv, fixed_nng_stream_send;

void fixed_nng_stream_recv(nng_stream *stream, nng_aio *aio) {
    real_recv(stream, aio);
    complete_if_refused(aio);
}

void fixed_nng_stream_send(nng_stream *stream, nng_aio *aio) {
    real_send(stream, aio);
    complete_if_refused(aio);
}
