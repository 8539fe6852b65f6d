/* The endpoint that Prometheus scrapes: one HTTP request on each connection, for the page /metrics.
 *
 * nng's HTTP server can limit neither its connections nor their time. Here each is a stranger.
 */
#include <netdb.h>
#include <stdlib.h>

#include "daemon/endpoint.h"
#include "daemon/log.h"
#include "daemon/metrics_page.h"
#include "daemon/prometheus.h"
#include "daemon/server.h"
#include "daemon/strangers.h"
#include "proto/error.h"

enum { MAX_VISITS = 64, MAX_REQUEST_BYTES = 8 * KIB, ACCEPT_RETRY_MS = 100 };

struct site {
    struct endpoint endpoint;
    struct server *server;
    uv_tcp_t listener;
    uv_timer_t retry;
    struct strangers visits;
    unsigned closing_handles;
};

struct visit {
    struct stranger stranger;
    struct site *site;
    uv_tcp_t socket;
    uv_write_t write;
    uv_shutdown_t shutdown;
    bool is_answered;
    char head[256]; /* of the response */
    struct iovec page;
    size_t request_size;
    char request[MAX_REQUEST_BYTES + 1];
};

static void free_visit(uv_handle_t *socket) {
    struct visit *visit = CONTAINER_OF(socket, struct visit, socket);
    free(visit->page.iov_base);
    free(visit);
}

static void end_visit(struct stranger *stranger) {
    stranger_leave(stranger);
    uv_close((uv_handle_t *)&CONTAINER_OF(stranger, struct visit, stranger)->socket, free_visit);
}

/* The peer closes first, since a close with input unread could discard the response. */
static void respond(struct visit *visit, const char *status) {
    const int size = snprintf(visit->head, sizeof visit->head,
                              "HTTP/1.1 %s\r\nContent-Type: " PROMETHEUS_CONTENT_TYPE
                              "\r\nContent-Length: %zu\r\nAllow: GET\r\nConnection: close\r\n\r\n",
                              status, visit->page.iov_len);
    const uv_buf_t parts[] = {{visit->head, (size_t)size},
                              {visit->page.iov_base, visit->page.iov_len}};
    uv_stream_t *socket = (uv_stream_t *)&visit->socket;
    visit->is_answered = true;
    if (uv_write(&visit->write, socket, parts, COUNT_OF(parts), NULL) ||
        uv_shutdown(&visit->shutdown, socket, NULL))
        end_visit(&visit->stranger);
}

/* Gives the status. No header changes the answer, so only the request's first line is read. */
static const char *fetch_page(struct visit *visit) {
    const char *target = after_prefix(visit->request, "GET ");
    if (!target) return "405 Method Not Allowed";
    if (!after_prefix(target, "/metrics ") && !after_prefix(target, "/metrics?"))
        return "404 Not Found";
    if (metrics_page(visit->site->server, &visit->page, NULL) == UNIQD_OK) return "200 OK";
    return "503 Service Unavailable";
}

static void give_room(uv_handle_t *socket, size_t suggested_size, uv_buf_t *out) {
    struct visit *visit = CONTAINER_OF(socket, struct visit, socket);
    if (visit->is_answered) visit->request_size = 0;
    *out =
        (uv_buf_t){visit->request + visit->request_size, MAX_REQUEST_BYTES - visit->request_size};
}

static void on_read(uv_stream_t *socket, ssize_t size, const uv_buf_t *room) {
    struct visit *visit = CONTAINER_OF(socket, struct visit, socket);
    /* A peer that has only closed its own half may still be reading, until it is turned away. */
    if (size < 0 && !uv_stream_get_write_queue_size(socket)) end_visit(&visit->stranger);
    if (size <= 0 || visit->is_answered) return;
    visit->request_size += (size_t)size;
    if (strstr(visit->request, "\n\r\n") || strstr(visit->request, "\n\n"))
        respond(visit, fetch_page(visit));
    else if (visit->request_size == MAX_REQUEST_BYTES)
        respond(visit, "431 Request Header Fields Too Large");
}

static void accept_again(uv_timer_t *retry);

static void on_connection(uv_stream_t *listener, int status) {
    struct site *site = CONTAINER_OF(listener, struct site, listener);
    struct visit *visit = status ? NULL : calloc(1, sizeof *visit);
    /* libuv listens again only once this connection has been accepted. */
    if (!visit && !status) uv_timer_start(&site->retry, accept_again, ACCEPT_RETRY_MS, 0);
    if (!visit) return;
    visit->site = site;
    uv_stream_t *socket = (uv_stream_t *)&visit->socket;
    uv_tcp_init(listener->loop, &visit->socket);
    if (uv_accept(listener, socket) || uv_read_start(socket, give_room, on_read))
        end_visit(&visit->stranger);
    else stranger_arrive(&site->visits, &visit->stranger, (struct host){0});
}

static void accept_again(uv_timer_t *retry) {
    on_connection((uv_stream_t *)&CONTAINER_OF(retry, struct site, retry)->listener, 0);
}

static void on_handle_closed(uv_handle_t *handle) {
    struct site *site = handle->data;
    if (--site->closing_handles == 0) free(site);
}

static void close_site(struct endpoint *endpoint) {
    struct site *site = CONTAINER_OF(endpoint, struct site, endpoint);
    while (site->visits.count) end_visit(TAILQ_FIRST(&site->visits.by_age));
    uv_handle_t *handles[] = {(uv_handle_t *)&site->listener, (uv_handle_t *)&site->retry,
                              (uv_handle_t *)&site->visits.timer};
    while (site->closing_handles < COUNT_OF(handles)) {
        handles[site->closing_handles]->data = site;
        uv_close(handles[site->closing_handles++], on_handle_closed);
    }
}

/* Gives libuv's error. */
static int listen_on(uv_tcp_t *listener, const char *host, const char *port, unsigned *bound_port) {
    uv_getaddrinfo_t lookup;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = uv_getaddrinfo(listener->loop, &lookup, NULL, host, port, &hints);
    if (failure) return failure;
    failure = uv_tcp_bind(listener, lookup.addrinfo->ai_addr, 0);
    uv_freeaddrinfo(lookup.addrinfo);
    if (!failure) failure = uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection);
    struct sockaddr_in6 bound = {0}; /* an IPv4 address has its port in the same place */
    if (!failure)
        failure = uv_tcp_getsockname(listener, (struct sockaddr *)&bound, &(int){sizeof bound});
    *bound_port = ntohs(bound.sin6_port);
    return failure;
}

uniqd_status metrics_http_open(struct server *server, const char *host_and_port,
                               struct endpoint **out, uniqd_error *err) {
    struct site *site = calloc(1, sizeof *site);
    if (!site) return error_set(err, UNIQD_E_NOMEM, "no memory to serve metrics");
    site->endpoint.close = close_site;
    site->server = server;
    uv_tcp_init(&server->loop, &site->listener);
    uv_timer_init(&server->loop, &site->retry);
    strangers_init(&site->visits, &server->loop, server->options->token_seconds, end_visit);
    site->visits.capacity = MIN(site->visits.capacity, MAX_VISITS);
    *out = &site->endpoint;

    const char *colon = strrchr(host_and_port, ':');
    const int length = (int)(colon - host_and_port);
    const int brackets = *host_and_port == '[' && colon[-1] == ']';
    char host[MAX_URL_BYTES];
    snprintf(host, sizeof host, "%.*s", length - 2 * brackets, host_and_port + brackets);
    unsigned port;
    const int failure = listen_on(&site->listener, host, colon + 1, &port);
    if (failure)
        return error_set(err, UNIQD_E_SYSTEM, "cannot serve metrics on %s: %s", host_and_port,
                         uv_strerror(failure));
    log_line("metrics are at http://%.*s:%u/metrics", length, host_and_port, port);
    return UNIQD_OK;
}
