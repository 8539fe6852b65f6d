#include "tests/bench/transport.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/error.h"
#include "tests/bench/timing.h"

enum { MESSAGE_BYTES = 64, TIMEOUT_MS = 10000 };

static uniqd_status start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                                 uniqd_error *err) {
    const int failure = pthread_create(thread, NULL, run, argument);
    return failure ? error_set(err, UNIQD_E_SYSTEM, "no thread: %s", strerror(failure)) : UNIQD_OK;
}

static void *answer_packets(void *fd) {
    char message[MESSAGE_BYTES];
    while (recv(*(int *)fd, message, sizeof message, 0) > 0)
        send(*(int *)fd, message, sizeof message, MSG_NOSIGNAL);
    return NULL;
}

static uniqd_status exchange_packets(void *fd, uniqd_error *err) {
    char message[MESSAGE_BYTES] = {0};
    if (send(*(int *)fd, message, sizeof message, MSG_NOSIGNAL) < 0 ||
        recv(*(int *)fd, message, sizeof message, 0) < 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "a bare round trip failed");
    return UNIQD_OK;
}

static uniqd_status time_packets(unsigned repetitions, double *us, uniqd_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a socket pair");
    pthread_t server;
    uniqd_status status = start_thread(&server, answer_packets, &ends[1], err);
    if (status == UNIQD_OK) {
        const struct experiment trip = {.step = exchange_packets, .context = &ends[0]};
        status = time_median(&trip, repetitions, us, err);
        shutdown(ends[0], SHUT_RDWR);
        pthread_join(server, NULL);
    }
    close(ends[0]);
    close(ends[1]);
    return status;
}

struct nng_link {
    nng_socket client, server;
    char *request;
    size_t request_bytes;
};

static uniqd_status from_nng(int failure, uniqd_error *err) {
    return failure ? error_set(err, UNIQD_E_SYSTEM, "bare nng: %s", nng_strerror(failure))
                   : UNIQD_OK;
}

static void *answer_messages(void *context) {
    const struct nng_link *link = context;
    nng_msg *message;
    while (nng_recvmsg(link->server, &message, 0) == 0) {
        nng_msg_chop(message, nng_msg_len(message) - MESSAGE_BYTES);
        if (nng_sendmsg(link->server, message, 0) != 0) nng_msg_free(message);
    }
    return NULL;
}

static uniqd_status exchange_messages(void *context, uniqd_error *err) {
    const struct nng_link *link = context;
    char reply[MESSAGE_BYTES];
    size_t size = sizeof reply;
    TRY(from_nng(nng_send(link->client, link->request, link->request_bytes, 0), err));
    return from_nng(nng_recv(link->client, reply, &size, 0), err);
}

static uniqd_status open_link(struct nng_link *link, enum transport transport, uniqd_error *err) {
    TRY(from_nng(nng_rep0_open(&link->server), err));
    TRY(from_nng(nng_req0_open(&link->client), err));
    TRY(from_nng(nng_socket_set_ms(link->client, NNG_OPT_RECVTIMEO, TIMEOUT_MS), err));
    TRY(from_nng(nng_socket_set_ms(link->client, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE),
                 err));
    char url[64] = "tcp://127.0.0.1:0";
    if (transport == OVER_IPC) snprintf(url, sizeof url, "abstract://uniqd-bench-%d", getpid());
    nng_listener listener;
    TRY(from_nng(nng_listen(link->server, url, &listener, 0), err));
    if (transport == OVER_TCP) {
        int port;
        TRY(from_nng(nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port), err));
        snprintf(url, sizeof url, "tcp://127.0.0.1:%d", port);
    }
    return from_nng(nng_dial(link->client, url, NULL, 0), err);
}

static uniqd_status time_messages(enum transport transport, size_t bytes, unsigned repetitions,
                                  double *us, uniqd_error *err) {
    struct nng_link link = {.request = malloc(bytes), .request_bytes = bytes};
    if (!link.request) return error_set(err, UNIQD_E_NOMEM, "no memory for a request");
    memset(link.request, 1, bytes);
    pthread_t server;
    uniqd_status status = open_link(&link, transport, err);
    if (status == UNIQD_OK) status = start_thread(&server, answer_messages, &link, err);
    const bool serving = status == UNIQD_OK;
    const struct experiment trip = {.step = exchange_messages, .context = &link};
    if (serving) status = time_median(&trip, repetitions, us, err);
    nng_close(link.client);
    nng_close(link.server);
    if (serving) pthread_join(server, NULL);
    free(link.request);
    return status;
}

uniqd_status transport_time(enum transport transport, size_t payload_bytes, unsigned repetitions,
                            double *us, uniqd_error *err) {
    if (transport == OVER_UNIX) return time_packets(repetitions, us, err);
    return time_messages(transport, MESSAGE_BYTES + payload_bytes, repetitions, us, err);
}
