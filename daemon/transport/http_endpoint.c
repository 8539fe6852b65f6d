#include "daemon/transport/http_endpoint.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>

#include "daemon/rpc/metrics_page.h"
#include "daemon/transport/preauth.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

enum { MAX_VISITS = 64, BYTES_PER_VISIT = 16 * KIB, ACCEPT_RETRY_MS = 100 };

struct site {
    struct endpoint endpoint;
    struct services *services;
    struct MHD_Daemon *http;
    uv_tcp_t listener;
    uv_poll_t http_events; /* its loop is NULL until it is open */
    uv_timer_t http_timer, accept_timer;
    struct preauth_list visits;
    unsigned closing_handles;
};

struct visit {
    struct preauth_entry entry;
    int socket; /* libmicrohttpd's */
};

/* libmicrohttpd then sees the end of the stream, and closes the socket. */
static void end_visit(struct preauth_entry *entry) {
    shutdown(CONTAINER_OF(entry, struct visit, entry)->socket, SHUT_RDWR);
}

static void track_visit(void *context, struct MHD_Connection *connection, void **kept,
                        enum MHD_ConnectionNotificationCode event) {
    struct site *site = context;
    struct visit *visit = *kept;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (visit) preauth_remove(&visit->entry);
        free(visit);
        return;
    }
    const int socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *kept = visit = malloc(sizeof *visit);
    if (!visit) {
        shutdown(socket, SHUT_RDWR);
        return;
    }
    visit->socket = socket;
    preauth_add(&site->visits, &visit->entry, (struct host){0});
}

static unsigned fetch_page(const struct site *site, const char *method, const char *path,
                           struct iovec *page) {
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0) return MHD_HTTP_METHOD_NOT_ALLOWED;
    if (strcmp(path, "/metrics") != 0) return MHD_HTTP_NOT_FOUND;
    if (metrics_page(site->services, page, NULL) != UNIQD_OK) return MHD_HTTP_SERVICE_UNAVAILABLE;
    return MHD_HTTP_OK;
}

static enum MHD_Result respond(void *site, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *body,
                               size_t *body_size, // NOLINT(readability-non-const-parameter)
                               void **kept) {
    struct iovec page = {0};
    const unsigned status = fetch_page(site, method, path, &page);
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
    struct site *site = CONTAINER_OF(http_timer, struct site, http_timer);
    MHD_run(site->http);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    /* libuv would run a timer of 0 again at once, before any other socket had its turn. */
    if (MHD_get_timeout(site->http, &wait_ms))
        uv_timer_start(http_timer, run_http, MAX(wait_ms, 1), 0);
}

static void on_http_events(uv_poll_t *poll, int status, int events) {
    run_http(&CONTAINER_OF(poll, struct site, http_events)->http_timer);
}

/* Each library closes its own descriptor. */
static void hand_over(struct site *site, const uv_tcp_t *accepted) {
    struct sockaddr_storage peer;
    int peer_size = sizeof peer, socket;
    if (uv_tcp_getpeername(accepted, (struct sockaddr *)&peer, &peer_size) ||
        uv_fileno((const uv_handle_t *)accepted, &socket) ||
        (socket = fcntl(socket, F_DUPFD_CLOEXEC, 0)) < 0)
        return;
    MHD_add_connection(site->http, socket, (struct sockaddr *)&peer, (socklen_t)peer_size);
    run_http(&site->http_timer); /* closes the one that made way, before the next is accepted */
}

static void free_handle(uv_handle_t *handle) { free(handle); }

static void accept_one(uv_timer_t *accept_timer) {
    struct site *site = CONTAINER_OF(accept_timer, struct site, accept_timer);
    uv_tcp_t *accepted = malloc(sizeof *accepted);
    if (!accepted) {
        uv_timer_start(accept_timer, accept_one, ACCEPT_RETRY_MS, 0);
        return;
    }
    uv_tcp_init(accept_timer->loop, accepted);
    if (uv_accept((uv_stream_t *)&site->listener, (uv_stream_t *)accepted) == 0)
        hand_over(site, accepted);
    uv_close((uv_handle_t *)accepted, free_handle);
}

/* libuv listens again only once this connection has been accepted. If that were now, libuv before
 * 1.45 would go on accepting, and serve nothing else, for as long as connections kept coming. */
static void on_connection(uv_stream_t *listener, int status) {
    struct site *site = CONTAINER_OF(listener, struct site, listener);
    if (!status) uv_timer_start(&site->accept_timer, accept_one, 0, 0);
}

static void on_handle_closed(uv_handle_t *handle) {
    struct site *site = handle->data;
    if (--site->closing_handles == 0) free(site);
}

static void close_site(struct endpoint *endpoint) {
    struct site *site = CONTAINER_OF(endpoint, struct site, endpoint);
    uv_handle_t *handles[] = {(uv_handle_t *)&site->listener, (uv_handle_t *)&site->http_events,
                              (uv_handle_t *)&site->http_timer, (uv_handle_t *)&site->accept_timer,
                              (uv_handle_t *)&site->visits.timer};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        if (!handles[i]->loop) continue;
        handles[i]->data = site;
        site->closing_handles++;
        uv_close(handles[i], on_handle_closed);
    }
    if (site->http) MHD_stop_daemon(site->http);
}

/* Gives libuv's error. */
static int start_http(struct site *site) {
    errno = ENOMEM; /* unless a system call fails */
    site->http = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, respond,
                                  site, MHD_OPTION_NOTIFY_CONNECTION, track_visit, site,
                                  MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_VISITS,
                                  MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)BYTES_PER_VISIT,
                                  MHD_OPTION_END);
    if (!site->http) return uv_translate_sys_error(errno);
    const int events = MHD_get_daemon_info(site->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    const int failure = uv_poll_init(&site->services->loop, &site->http_events, events);
    return failure ? failure : uv_poll_start(&site->http_events, UV_READABLE, on_http_events);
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
    struct site *site = calloc(1, sizeof *site);
    if (!site) return error_set(err, UNIQD_E_NOMEM, "no memory to serve metrics");
    site->endpoint.close = close_site;
    site->services = shared->services;
    uv_tcp_init(&shared->services->loop, &site->listener);
    uv_timer_init(&shared->services->loop, &site->http_timer);
    uv_timer_init(&shared->services->loop, &site->accept_timer);
    preauth_init(&site->visits, &shared->services->loop, shared->services->options->token_seconds,
                 end_visit);
    site->visits.capacity = MIN(site->visits.capacity, MAX_VISITS);
    *out = &site->endpoint;

    const char *colon = strrchr(host_and_port, ':');
    const int length = (int)(colon - host_and_port);
    const int brackets = *host_and_port == '[' && colon[-1] == ']';
    char host[MAX_URL_BYTES];
    snprintf(host, sizeof host, "%.*s", length - 2 * brackets, host_and_port + brackets);
    unsigned port;
    int failure = start_http(site);
    if (!failure) failure = listen_on(&site->listener, host, colon + 1, &port);
    if (failure)
        return error_set(err, UNIQD_E_SYSTEM, "cannot serve metrics on %s: %s", host_and_port,
                         uv_strerror(failure));
    log_line("metrics are at http://%.*s:%u/metrics", length, host_and_port, port);
    return UNIQD_OK;
}
