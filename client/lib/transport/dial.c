#include "client/lib/transport/dial.h"

#include <nng/protocol/reqrep0/req.h>
#include <pthread.h>

#include "proto/net/hosts.h"
#include "proto/util/error.h"

/* Closing a socket waits for the reaper to free its dialer, which is never started. */
static void *pass_through_reaper(void *unused) {
    nng_socket socket;
    if (nng_req0_open_raw(&socket)) return NULL;
    nng_dialer_create(&(nng_dialer){0}, socket, "inproc://unused");
    nng_close(socket);
    return NULL;
}

/* A failed dial leaves its descriptor to nng's reaper, and keeps nng's poller busy until then. A
 * program that retries at once would outrun the reaper and run out of descriptors. The wait has a
 * limit, and so a thread, because the program's own nng sockets may have blocked the reaper. */
static void let_reaper_catch_up(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, pass_through_reaper, NULL)) return;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += ANSWER_TIMEOUT_S;
    if (pthread_timedjoin_np(thread, NULL, &limit)) pthread_detach(thread);
}

static int await_stream(nng_stream_dialer *dialer, uint64_t deadline, nng_stream **stream) {
    nng_aio *aio;
    int code = nng_aio_alloc(&aio, NULL, NULL);
    if (code) return code;
    nng_aio_set_timeout(aio, (nng_duration)((deadline - MIN(now_us(), deadline)) / 1000 + 1));
    nng_stream_dialer_dial(dialer, aio);
    nng_aio_wait(aio);
    code = nng_aio_result(aio);
    if (code) let_reaper_catch_up();
    else *stream = nng_aio_get_output(aio, 0);
    nng_aio_free(aio);
    return code;
}

static uniqd_status status_of(int code) {
    if (code == NNG_EADDRINVAL || code == NNG_EINVAL) return UNIQD_E_INVALID;
    return code == NNG_ENOMEM ? UNIQD_E_NOMEM : UNIQD_E_UNAVAILABLE;
}

static uniqd_status connect_to(const char *url, uint64_t deadline, nng_stream_dialer **dialer,
                               nng_stream **stream, uniqd_error *err) {
    int code = nng_stream_dialer_alloc(dialer, url);
    if (transport_of(url) == TRANSPORT_TCP) {
        if (!code) code = nng_stream_dialer_set_bool(*dialer, NNG_OPT_TCP_NODELAY, true);
        if (!code) code = nng_stream_dialer_set_bool(*dialer, NNG_OPT_TCP_KEEPALIVE, true);
    }
    if (!code) code = await_stream(*dialer, deadline, stream);
    return code ? error_set(err, status_of(code), "cannot connect: %s", nng_strerror(code))
                : UNIQD_OK;
}

uniqd_status dial(const char *address, struct tls_context *trust, uint64_t deadline,
                  nng_stream_dialer **dialer, nng_stream **stream, struct tls **tls,
                  uniqd_error *err) {
    *tls = NULL;
    if (transport_of(address) != TRANSPORT_TCP)
        return connect_to(address, deadline, dialer, stream, err);
    struct tcp_address tcp;
    TRY(tcp_address_parse(address, &tcp, err));
    if (tcp.uses_tls) TRY(tls_connect(trust, tcp.host, tls, err));
    const uniqd_status status = connect_to(tcp.plain_url, deadline, dialer, stream, err);
    if (status != UNIQD_OK) tls_free(*tls);
    if (status != UNIQD_OK || tcp.uses_tls || host_is_loopback(host_of_peer(*stream)))
        return status;
    /* The resolver may say anything of localhost. */
    nng_stream_free(*stream);
    return error_set(err, UNIQD_E_UNAVAILABLE, "it hung up at once, or is not on this machine");
}
