/* The endpoint that Prometheus scrapes: nng's HTTP server, with the one page /metrics. */
#include <arpa/inet.h>
#include <nng/nng.h>
#include <nng/supplemental/http/http.h>
#include <pthread.h>
#include <stdlib.h>

#include "daemon/endpoint.h"
#include "daemon/log.h"
#include "daemon/metrics_page.h"
#include "daemon/prometheus.h"
#include "daemon/server.h"
#include "proto/error.h"

enum { MAX_WAITING = 64 };

/* Static, since nng's threads may still call the handler after its server is released. */
static struct {
    struct endpoint endpoint;
    struct server *server;
    nng_http_server *http;
    uv_async_t wake;

    pthread_mutex_t mutex; /* guards the rest */
    bool is_open;
    nng_aio *waiting[MAX_WAITING];
    unsigned waiting_count;
} site = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* With no page, the answer is that the service is unavailable. */
static void respond(nng_aio *request, struct iovec page) {
    nng_http_res *response = NULL;
    int failure = page.iov_base
                      ? nng_http_res_alloc(&response)
                      : nng_http_res_alloc_error(&response, NNG_HTTP_STATUS_SERVICE_UNAVAILABLE);
    if (!failure && page.iov_base) {
        failure = nng_http_res_set_header(response, "Content-Type", PROMETHEUS_CONTENT_TYPE);
        if (!failure) failure = nng_http_res_copy_data(response, page.iov_base, page.iov_len);
        if (failure) nng_http_res_free(response);
    }
    if (!failure) nng_aio_set_output(request, 0, response);
    nng_aio_finish(request, failure);
}

/* On nng's threads, which may not read the daemon's state. */
static void on_request(nng_aio *request) {
    pthread_mutex_lock(&site.mutex);
    const bool can_wait = site.is_open && site.waiting_count < MAX_WAITING;
    if (can_wait) {
        site.waiting[site.waiting_count++] = request;
        uv_async_send(&site.wake);
    }
    pthread_mutex_unlock(&site.mutex);
    if (!can_wait) respond(request, (struct iovec){0});
}

static void answer_waiting(struct iovec page, bool stays_open) {
    pthread_mutex_lock(&site.mutex);
    site.is_open = stays_open;
    while (site.waiting_count) respond(site.waiting[--site.waiting_count], page);
    pthread_mutex_unlock(&site.mutex);
}

static void on_wake(uv_async_t *wake) {
    struct iovec page = {0};
    metrics_page(site.server, &page, NULL);
    answer_waiting(page, true);
    free(page.iov_base);
}

static void close_endpoint(struct endpoint *endpoint) {
    answer_waiting((struct iovec){0}, false);
    if (site.http) nng_http_server_release(site.http);
    uv_close((uv_handle_t *)&site.wake, NULL);
}

static int serve(const char *text, unsigned *port) {
    nng_url *url;
    int failure = nng_url_parse(&url, text);
    if (failure) return failure;
    failure = nng_http_server_hold(&site.http, url);
    nng_url_free(url);
    nng_http_handler *handler;
    if (!failure) failure = nng_http_handler_alloc(&handler, "/metrics", on_request);
    if (failure) return failure;
    nng_http_handler_collect_body(handler, true, 0);
    failure = nng_http_server_add_handler(site.http, handler);
    if (failure) nng_http_handler_free(handler);
    nng_sockaddr bound;
    if (!failure) failure = nng_http_server_start(site.http);
    if (!failure) failure = nng_http_server_get_addr(site.http, &bound);
    if (failure) return failure;
    *port = ntohs(bound.s_family == NNG_AF_INET ? bound.s_in.sa_port : bound.s_in6.sa_port);
    return 0;
}

uniqd_status metrics_http_open(struct server *server, const char *host_and_port,
                               struct endpoint **out, uniqd_error *err) {
    if (uv_async_init(&server->loop, &site.wake, on_wake))
        return error_set(err, UNIQD_E_NOMEM, "no memory to serve metrics");
    site.endpoint.close = close_endpoint;
    site.server = server;
    site.is_open = true;
    *out = &site.endpoint;

    char url[sizeof "http://" + MAX_URL_BYTES];
    snprintf(url, sizeof url, "http://%s", host_and_port);
    unsigned port;
    const int failure = serve(url, &port);
    if (failure)
        return error_set(err, UNIQD_E_SYSTEM, "cannot serve metrics on %s: %s", host_and_port,
                         nng_strerror(failure));
    log_line("metrics are at %.*s:%u/metrics", (int)(strrchr(url, ':') - url), url, port);
    return UNIQD_OK;
}
