#include "daemon/transport/listeners.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/server.h"
#include "daemon/transport/remote.h"
#include "daemon/util/log.h"
#include "proto/net/hosts.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

enum { RETRY_MS = 2000 };

#define METRICS_SCHEME "http://"

struct url {
    char text[sizeof METRICS_SCHEME + MAX_URL_BYTES];
};

static unsigned address_count(const struct options *options) {
    return options->listen.count + (*options->metrics_listen != '\0');
}

static struct url address_at(const struct options *options, unsigned index) {
    const bool is_metrics = index == options->listen.count;
    struct url url;
    snprintf(url.text, sizeof url.text, "%s%s", is_metrics ? METRICS_SCHEME : "",
             is_metrics ? options->metrics_listen : options->listen.all[index]);
    return url;
}

/* NULL for other schemes. */
static const char *socket_path_of(const char *url) {
    const char *path = after_prefix(url, "unix://");
    return path ? path : after_prefix(url, "ipc://");
}

uniqd_status listeners_check(const struct options *options, uniqd_error *err) {
    for (unsigned i = 0; i < options->listen.count; i++) {
        const char *url = options->listen.all[i], *path = socket_path_of(url);
        if (path) TRY(socket_address(path, &(struct sockaddr_un){0}, err));
        else if (url_is_tcp(url)) TRY(tcp_address_parse(url, &(struct tcp_address){0}, err));
        else
            return error_set(err, UNIQD_E_INVALID,
                             "listen takes tls+tcp://, tcp://, ipc:// or unix://, not %s", url);
    }
    return UNIQD_OK;
}

/* Gives an errno. */
static int bind_briefly(const struct addrinfo *address) {
    const int trial = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (trial < 0) return errno;
    setsockopt(trial, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int));
    const int failure = bind(trial, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    close(trial);
    return failure;
}

/* UNIQD_E_AGAIN if it is in use. */
static uniqd_status try_address(struct url url, uniqd_error *err) {
    if (socket_path_of(url.text)) return UNIQD_OK;
    struct url parts = url;
    char *host = strstr(parts.text, "://") + strlen("://"), *colon = strrchr(host, ':');
    *colon = '\0';
    if (*host == '[') *strchrnul(++host, ']') = '\0';
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                                   .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    struct addrinfo *found;
    const int unknown = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &found);
    const int failure = unknown ? 0 : bind_briefly(found);
    if (!unknown) freeaddrinfo(found);
    if (!unknown && !failure) return UNIQD_OK;
    return error_set(err, failure == EADDRINUSE ? UNIQD_E_AGAIN : UNIQD_E_SYSTEM,
                     "cannot listen on %s: %s", url.text,
                     unknown ? gai_strerror(unknown) : strerror(failure));
}

uniqd_status listeners_try(const struct options *options, uniqd_error *err) {
    for (unsigned i = 0; i < address_count(options); i++) {
        const uniqd_status status = try_address(address_at(options, i), err);
        if (status != UNIQD_OK && status != UNIQD_E_AGAIN) return status;
    }
    return UNIQD_OK;
}

static uniqd_status open_endpoint(struct server *server, const char *url, struct endpoint **out,
                                  uniqd_error *err) {
    const char *path = after_prefix(url, "unix://"), *site = after_prefix(url, METRICS_SCHEME);
    if (path) return local_endpoint_open(server, path, out, err);
    if (site) return http_endpoint_open(server, site, out, err);
    return (url_is_tcp(url) ? tcp_endpoint_open : ipc_endpoint_open)(server, url, out, err);
}

uniqd_status listener_open(struct server *server, const char *url, uniqd_error *err) {
    struct endpoint *endpoint = NULL;
    const uniqd_status status = open_endpoint(server, url, &endpoint, err);
    if (status == UNIQD_OK) server->endpoints[server->endpoint_count++] = endpoint;
    else if (endpoint) endpoint->close(endpoint);
    return status;
}

/* On a worker, since a host's name can take long to resolve. A reload changes no address. */
static void try_missing(uv_work_t *trial) {
    struct server *server = CONTAINER_OF(trial, struct server, listeners.trial);
    struct listeners *listeners = &server->listeners;
    listeners->usable = 0;
    for (unsigned i = 0; i < MAX_ADDED_ADDRESSES; i++)
        if (listeners->missing >> i & 1 &&
            try_address(address_at(server->options, i), NULL) == UNIQD_OK)
            listeners->usable |= 1U << i;
}

static void on_retry(uv_timer_t *retry);

static void open_usable(uv_work_t *trial, int status) {
    struct server *server = CONTAINER_OF(trial, struct server, listeners.trial);
    struct listeners *listeners = &server->listeners;
    if (server->scheduler.stopping) return;
    for (unsigned i = 0; i < MAX_ADDED_ADDRESSES; i++)
        if (listeners->usable >> i & 1 &&
            listener_open(server, address_at(server->options, i).text, NULL) == UNIQD_OK)
            listeners->missing &= ~(1U << i);
    if (listeners->missing) uv_timer_start(&listeners->retry, on_retry, RETRY_MS, 0);
    else systemd_notify_status(server);
}

static void on_retry(uv_timer_t *retry) {
    struct server *server = CONTAINER_OF(retry, struct server, listeners.retry);
    if (!server->scheduler.stopping)
        uv_queue_work(&server->loop, &server->listeners.trial, try_missing, open_usable);
}

uniqd_status listeners_open(struct server *server, uniqd_error *err) {
    struct listeners *listeners = &server->listeners;
    for (unsigned i = 0; i < address_count(server->options); i++) {
        const uniqd_status status = listener_open(server, address_at(server->options, i).text, err);
        if (status == UNIQD_OK) continue;
        if (!systemd_is_listening()) return status;
        log_error("%s; serving without it, and trying again", err->message);
        listeners->missing |= 1U << i;
    }
    if (!listeners->missing) return UNIQD_OK;
    uv_timer_init(&server->loop, &listeners->retry);
    uv_unref((uv_handle_t *)&listeners->retry);
    uv_timer_start(&listeners->retry, on_retry, RETRY_MS, 0);
    return UNIQD_OK;
}
