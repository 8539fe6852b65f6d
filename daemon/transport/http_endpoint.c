#include "daemon/transport/http_endpoint.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>

#include "daemon/rpc/metrics_page.h"
#include "daemon/transport/preauth.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

enum { MAX_SCRAPES = 64, BYTES_PER_SCRAPE = 16 * KIB, ACCEPT_RETRY_MS = 100 };

struct http_endpoint {
    struct endpoint endpoint;
    struct services *services;
    struct MHD_Daemon *http;
    uv_tcp_t listener;
    uv_poll_t http_events; /* its loop is NULL until it is open */
    uv_timer_t http_timer, accept_timer;
    struct preauth_list scrapes;
    unsigned closing_handles;
};

struct http_scrape {
    struct preauth_entry entry;
    int socket; /* libmicrohttpd's */
};

/* libmicrohttpd then sees the end of the stream, and closes the socket. */
static void end_scrape(struct preauth_entry *entry) {
    shutdown(CONTAINER_OF(entry, struct http_scrape, entry)->socket, SHUT_RDWR);
}

static void track_scrape(void *context, struct MHD_Connection *connection, void **kept,
                         enum MHD_ConnectionNotificationCode event) {
    struct http_endpoint *self = context;
    struct http_scrape *scrape = *kept;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (scrape) preauth_remove(&scrape->entry);
        free(scrape);
        return;
    }
    const int socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *kept = scrape = malloc(sizeof *scrape);
    if (!scrape) {
        shutdown(socket, SHUT_RDWR);
        return;
    }
    scrape->socket = socket;
    preauth_add(&self->scrapes, &scrape->entry, (struct host){0});
}

static unsigned fetch_page(const struct http_endpoint *self, const char *method, const char *path,
                           struct iovec *page) {
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0) return MHD_HTTP_METHOD_NOT_ALLOWED;
    if (strcmp(path, "/metrics") != 0) return MHD_HTTP_NOT_FOUND;
    if (metrics_page(self->services, page, NULL) != UNIQD_OK) return MHD_HTTP_SERVICE_UNAVAILABLE;
    return MHD_HTTP_OK;
}

static enum MHD_Result respond(void *self, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *body,
                               size_t *body_size, // NOLINT(readability-non-const-parameter)
                               void **kept) {
    struct iovec page = {0};
    const unsigned status = fetch_page(self, method, path, &page);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(page.iov_len, page.iov_base, MHD_RESPMEM_MUST_COPY);
    free(page.iov_base);
    if (!response) return MHD_NO;
    const bool is_queued =
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, PROMETHEUS_CONTENT_TYPE) &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_GET) &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close") &&
        MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return is_queued ? MHD_YES : MHD_NO;
}

static void run_http(uv_timer_t *http_timer) {
    struct http_endpoint *self = CONTAINER_OF(http_timer, struct http_endpoint, http_timer);
    MHD_run(self->http);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    /* libuv would run a timer of 0 again at once, before any other socket was polled. */
    if (MHD_get_timeout(self->http, &wait_ms))
        uv_timer_start(http_timer, run_http, MAX(wait_ms, 1), 0);
}

static void on_http_events(uv_poll_t *poll, int status, int events) {
    run_http(&CONTAINER_OF(poll, struct http_endpoint, http_events)->http_timer);
}

/* Each library closes its own descriptor. */
static void hand_over(struct http_endpoint *self, const uv_tcp_t *accepted) {
    struct sockaddr_storage peer;
    int peer_size = sizeof peer, socket;
    if (uv_tcp_getpeername(accepted, (struct sockaddr *)&peer, &peer_size) ||
        uv_fileno((const uv_handle_t *)accepted, &socket) ||
        (socket = fcntl(socket, F_DUPFD_CLOEXEC, 0)) < 0)
        return;
    MHD_add_connection(self->http, socket, (struct sockaddr *)&peer, (socklen_t)peer_size);
    run_http(&self->http_timer); /* closes the one that made way, before the next is accepted */
}

static void free_handle(uv_handle_t *handle) { free(handle); }

static void accept_one(uv_timer_t *accept_timer) {
    struct http_endpoint *self = CONTAINER_OF(accept_timer, struct http_endpoint, accept_timer);
    uv_tcp_t *accepted = malloc(sizeof *accepted);
    if (!accepted) {
        uv_timer_start(accept_timer, accept_one, ACCEPT_RETRY_MS, 0);
        return;
    }
    uv_tcp_init(accept_timer->loop, accepted);
    if (uv_accept((uv_stream_t *)&self->listener, (uv_stream_t *)accepted) == 0)
        hand_over(self, accepted);
    uv_close((uv_handle_t *)accepted, free_handle);
}

/* libuv listens again only once this connection has been accepted. If that were now, libuv before
 * 1.45 would go on accepting, and serve nothing else, for as long as connections kept coming. */
static void on_connection(uv_stream_t *listener, int status) {
    struct http_endpoint *self = CONTAINER_OF(listener, struct http_endpoint, listener);
    if (!status) uv_timer_start(&self->accept_timer, accept_one, 0, 0);
}

static void on_handle_closed(uv_handle_t *handle) {
    struct http_endpoint *self = handle->data;
    if (--self->closing_handles == 0) free(self);
}

static void close_endpoint(struct endpoint *endpoint) {
    struct http_endpoint *self = CONTAINER_OF(endpoint, struct http_endpoint, endpoint);
    uv_handle_t *handles[] = {(uv_handle_t *)&self->listener, (uv_handle_t *)&self->http_events,
                              (uv_handle_t *)&self->http_timer, (uv_handle_t *)&self->accept_timer,
                              (uv_handle_t *)&self->scrapes.timer};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        if (!handles[i]->loop) continue;
        handles[i]->data = self;
        self->closing_handles++;
        uv_close(handles[i], on_handle_closed);
    }
    if (self->http) MHD_stop_daemon(self->http);
}

/* Gives libuv's error. */
static int start_http(struct http_endpoint *self) {
    errno = ENOMEM; /* unless a system call fails */
    self->http = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, respond,
                                  self, MHD_OPTION_NOTIFY_CONNECTION, track_scrape, self,
                                  MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_SCRAPES,
                                  MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)BYTES_PER_SCRAPE,
                                  MHD_OPTION_END);
    if (!self->http) return uv_translate_sys_error(errno);
    const int events = MHD_get_daemon_info(self->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    const int failure = uv_poll_init(&self->services->loop, &self->http_events, events);
    return failure ? failure : uv_poll_start(&self->http_events, UV_READABLE, on_http_events);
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

uniqd_status http_endpoint_open(struct endpoint_context *shared, const char *host_and_port,
                                struct endpoint **out, uniqd_error *err) {
    struct http_endpoint *self = calloc(1, sizeof *self);
    if (!self) return error_set(err, UNIQD_E_NOMEM, "no memory to serve metrics");
    self->endpoint.close = close_endpoint;
    self->services = shared->services;
    uv_tcp_init(&shared->services->loop, &self->listener);
    uv_timer_init(&shared->services->loop, &self->http_timer);
    uv_timer_init(&shared->services->loop, &self->accept_timer);
    preauth_init(&self->scrapes, &shared->services->loop, shared->services->options->token_seconds,
                 end_scrape);
    self->scrapes.capacity = MIN(self->scrapes.capacity, MAX_SCRAPES);
    *out = &self->endpoint;

    const char *colon = strrchr(host_and_port, ':');
    const int length = (int)(colon - host_and_port);
    const int brackets = *host_and_port == '[' && colon[-1] == ']';
    char host[MAX_URL_BYTES];
    snprintf(host, sizeof host, "%.*s", length - 2 * brackets, host_and_port + brackets);
    unsigned port;
    int failure = start_http(self);
    if (!failure) failure = listen_on(&self->listener, host, colon + 1, &port);
    if (failure)
        return error_set(err, UNIQD_E_SYSTEM, "cannot serve metrics on %s: %s", host_and_port,
                         uv_strerror(failure));
    log_line("metrics are at http://%.*s:%u/metrics", length, host_and_port, port);
    return UNIQD_OK;
}
