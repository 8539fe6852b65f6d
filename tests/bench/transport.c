#include "tests/bench/transport.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/util/error.h"
#include "tests/bench/timing.h"

enum { MESSAGE_BYTES = 64, TIMEOUT_MS = 10000 };
enum { CACHE_LINE = 128, SPINS_BEFORE_YIELDING = 10000, STOP = INT32_MAX };

static uniqd_status start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                                 uniqd_error *err) {
    const int failure = pthread_create(thread, NULL, run, argument);
    return failure ? error_set(err, UNIQD_E_SYSTEM, "no thread: %s", strerror(failure)) : UNIQD_OK;
}

/* What libuniqd's mailbox could do at best: each side spins on a word that the other writes. */
struct words {
    alignas(CACHE_LINE) atomic_uint request;
    alignas(CACHE_LINE) atomic_uint reply;
};

static unsigned await_change(atomic_uint *word, unsigned old) {
    for (unsigned spins = 1; *word == old; spins++)
        if (spins % SPINS_BEFORE_YIELDING == 0) sched_yield();
    return *word;
}

static void *answer_words(void *context) {
    struct words *words = context;
    for (unsigned last = 0; last != STOP;)
        words->reply = last = await_change(&words->request, last);
    return NULL;
}

static uniqd_status exchange_words(void *context, uniqd_error *err) {
    struct words *words = context;
    await_change(&words->reply, words->request++);
    return UNIQD_OK;
}

static uniqd_status time_words(unsigned repetitions, double *us, uniqd_error *err) {
    struct words words = {0};
    pthread_t server;
    TRY(start_thread(&server, answer_words, &words, err));
    const struct timing_spec trip = {.step = exchange_words, .context = &words};
    const uniqd_status status = time_best(&trip, repetitions, us, err);
    words.request = STOP;
    pthread_join(server, NULL);
    return status;
}

struct nng_pair {
    nng_socket client, server;
    char *request;
    size_t request_bytes;
};

static uniqd_status from_nng(int failure, uniqd_error *err) {
    return failure ? error_set(err, UNIQD_E_SYSTEM, "bare nng: %s", nng_strerror(failure))
                   : UNIQD_OK;
}

static void *answer_messages(void *context) {
    const struct nng_pair *link = context;
    nng_msg *message;
    while (nng_recvmsg(link->server, &message, 0) == 0) {
        nng_msg_chop(message, nng_msg_len(message) - MESSAGE_BYTES);
        if (nng_sendmsg(link->server, message, 0) != 0) nng_msg_free(message);
    }
    return NULL;
}

static uniqd_status exchange_messages(void *context, uniqd_error *err) {
    const struct nng_pair *link = context;
    char reply[MESSAGE_BYTES];
    size_t size = sizeof reply;
    TRY(from_nng(nng_send(link->client, link->request, link->request_bytes, 0), err));
    return from_nng(nng_recv(link->client, reply, &size, 0), err);
}

static uniqd_status open_link(struct nng_pair *link, enum bench_transport transport,
                              uniqd_error *err) {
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

static uniqd_status time_messages(enum bench_transport transport, size_t bytes,
                                  unsigned repetitions, double *us, uniqd_error *err) {
    struct nng_pair link = {.request = malloc(bytes), .request_bytes = bytes};
    if (!link.request) return error_set(err, UNIQD_E_NOMEM, "no memory for a request");
    memset(link.request, 1, bytes);
    pthread_t server;
    uniqd_status status = open_link(&link, transport, err);
    if (status == UNIQD_OK) status = start_thread(&server, answer_messages, &link, err);
    const bool serving = status == UNIQD_OK;
    const struct timing_spec trip = {.step = exchange_messages, .context = &link};
    if (serving) status = time_best(&trip, repetitions, us, err);
    nng_close(link.client);
    nng_close(link.server);
    if (serving) pthread_join(server, NULL);
    free(link.request);
    return status;
}

uniqd_status transport_time(enum bench_transport transport, size_t payload_bytes,
                            unsigned repetitions, double *us, uniqd_error *err) {
    if (transport == OVER_UNIX) return time_words(repetitions, us, err);
    return time_messages(transport, MESSAGE_BYTES + payload_bytes, repetitions, us, err);
}
