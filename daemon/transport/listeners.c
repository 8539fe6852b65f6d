#include "daemon/transport/listeners.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/transport/http_endpoint.h"
#include "daemon/transport/ipc_endpoint.h"
#include "daemon/transport/local_endpoint.h"
#include "daemon/transport/tcp_endpoint.h"
#include "daemon/util/log.h"
#include "daemon/util/paths.h"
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

static bool url_is_tcp(const char *url) {
    return after_prefix(url, TCP_SCHEME) || after_prefix(url, TLS_SCHEME);
}

static bool listens_on(const struct options *options, const char *scheme) {
    for (unsigned i = 0; i < options->listen.count; i++)
        if (after_prefix(options->listen.all[i], scheme)) return true;
    return false;
}

bool listeners_need_tokens(const struct options *options) {
    return listens_on(options, TCP_SCHEME) || listens_on(options, TLS_SCHEME);
}

uniqd_status listeners_load_tls(const struct options *options, struct tls_context **out,
                                uniqd_error *err) {
    *out = NULL;
    if (!listens_on(options, TLS_SCHEME)) return UNIQD_OK;
    if (!*options->tls_certificate || !*options->tls_key)
        return error_set(err, UNIQD_E_INVALID, TLS_SCHEME " needs tls_certificate and tls_key");
    return tls_server_context(options->tls_certificate, options->tls_key, out, err);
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

static uniqd_status open_endpoint(struct endpoint_context *shared, const char *url,
                                  struct endpoint **out, uniqd_error *err) {
    const char *path = after_prefix(url, "unix://"),
               *host_and_port = after_prefix(url, METRICS_SCHEME);
    if (path) return local_endpoint_open(shared, path, out, err);
    if (host_and_port) return http_endpoint_open(shared, host_and_port, out, err);
    return (url_is_tcp(url) ? tcp_endpoint_open : ipc_endpoint_open)(shared, url, out, err);
}

static uniqd_status listener_open(struct listeners *listeners, const char *url, uniqd_error *err) {
    struct endpoint *endpoint = NULL;
    const uniqd_status status = open_endpoint(&listeners->context, url, &endpoint, err);
    if (status == UNIQD_OK) listeners->endpoints[listeners->count++] = endpoint;
    else if (endpoint) endpoint->close(endpoint);
    return status;
}

/* On a worker, since a host's name can take long to resolve. A reload changes no address. */
static void try_missing(uv_work_t *trial) {
    struct listeners *listeners = CONTAINER_OF(trial, struct listeners, trial);
    const struct services *services = listeners->context.services;
    listeners->usable = 0;
    for (unsigned i = 0; i < MAX_ADDED_ADDRESSES; i++)
        if (listeners->missing >> i & 1 &&
            try_address(address_at(services->options, i), NULL) == UNIQD_OK)
            listeners->usable |= 1U << i;
}

static void on_retry(uv_timer_t *retry);

static void open_usable(uv_work_t *trial, int status) {
    struct listeners *listeners = CONTAINER_OF(trial, struct listeners, trial);
    struct services *services = listeners->context.services;
    if (services_are_stopping(services)) return;
    for (unsigned i = 0; i < MAX_ADDED_ADDRESSES; i++)
        if (listeners->usable >> i & 1 &&
            listener_open(listeners, address_at(services->options, i).text, NULL) == UNIQD_OK)
            listeners->missing &= ~(1U << i);
    if (listeners->missing) uv_timer_start(&listeners->retry, on_retry, RETRY_MS, 0);
    else services->on_status_change(services);
}

static void on_retry(uv_timer_t *retry) {
    struct listeners *listeners = CONTAINER_OF(retry, struct listeners, retry);
    if (!services_are_stopping(listeners->context.services))
        uv_queue_work(retry->loop, &listeners->trial, try_missing, open_usable);
}

static uniqd_status open_added(struct listeners *listeners, bool may_retry, uniqd_error *err) {
    struct services *services = listeners->context.services;
    for (unsigned i = 0; i < address_count(services->options); i++) {
        const uniqd_status status =
            listener_open(listeners, address_at(services->options, i).text, err);
        if (status == UNIQD_OK) continue;
        if (!may_retry) return status;
        log_error("%s; serving without it, and trying again", err->message);
        listeners->missing |= 1U << i;
    }
    if (!listeners->missing) return UNIQD_OK;
    uv_timer_init(&services->loop, &listeners->retry);
    uv_unref((uv_handle_t *)&listeners->retry);
    uv_timer_start(&listeners->retry, on_retry, RETRY_MS, 0);
    return UNIQD_OK;
}

static uniqd_status open_endpoints(struct listeners *listeners, bool may_retry, uniqd_error *err) {
    struct services *services = listeners->context.services;
    const struct options *options = services->options;
    /* The folder decides who may connect, and only a daemon that root starts is everyone's. */
    TRY(make_dirs(options->runtime_dir, getuid() == 0 ? 0755 : 0700, err));
    char dir[PATH_MAX], url[PATH_MAX + 64];
    if (!realpath(options->runtime_dir, dir))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot use %s", options->runtime_dir);
    snprintf(url, sizeof url, "ipc://%s/" IPC_SOCKET_NAME, dir);
    TRY(listener_open(listeners, url, err));
    TRY(open_added(listeners, may_retry, err));
    /* Last, so that whoever finds this socket finds them all. */
    snprintf(services->local_socket, sizeof services->local_socket, "%s/" LOCAL_SOCKET_NAME, dir);
    snprintf(url, sizeof url, "unix://%s", services->local_socket);
    return listener_open(listeners, url, err);
}

static uniqd_status open_other_inherited(struct listeners *listeners, uniqd_error *err) {
    while (listeners->context.activation.count) {
        const struct sockaddr_un address = listeners->context.activation.sockets[0].address;
        char url[sizeof "unix://" + sizeof address.sun_path];
        snprintf(url, sizeof url, "unix://%s", address.sun_path);
        TRY(listener_open(listeners, url, err));
    }
    return UNIQD_OK;
}

uniqd_status listeners_open(struct listeners *listeners, bool may_retry, uniqd_error *err) {
    TRY(open_endpoints(listeners, may_retry, err));
    return open_other_inherited(listeners, err);
}

void listeners_close(struct listeners *listeners) {
    for (unsigned i = listeners->count; i-- > 0;)
        listeners->endpoints[i]->close(listeners->endpoints[i]);
}
