#include "daemon/transport/remote.h"

#include "proto/net/hosts.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

bool url_is_tcp(const char *url) {
    return after_prefix(url, TCP_SCHEME) || after_prefix(url, TLS_SCHEME);
}

static bool listens_on(const struct options *options, const char *scheme) {
    for (unsigned i = 0; i < options->listen.count; i++)
        if (after_prefix(options->listen.all[i], scheme)) return true;
    return false;
}

bool remote_needs_tokens(const struct options *options) {
    return listens_on(options, TCP_SCHEME) || listens_on(options, TLS_SCHEME);
}

uniqd_status remote_load(const struct options *options, struct tls_context **out,
                         uniqd_error *err) {
    *out = NULL;
    if (!listens_on(options, TLS_SCHEME)) return UNIQD_OK;
    if (!*options->tls_certificate || !*options->tls_key)
        return error_set(err, UNIQD_E_INVALID, TLS_SCHEME " needs tls_certificate and tls_key");
    return tls_server_context(options->tls_certificate, options->tls_key, out, err);
}
