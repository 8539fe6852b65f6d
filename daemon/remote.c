#include "daemon/remote.h"

#include "proto/base.h"
#include "proto/error.h"
#include "proto/net/hosts.h"

bool url_is_tcp(const char *url) {
    return after_prefix(url, TCP_SCHEME) || after_prefix(url, TLS_SCHEME);
}

uniqd_status remote_load(const struct options *options, struct tls_context **out,
                         uniqd_error *err) {
    bool needs_tls = false;
    for (unsigned i = 0; i < options->listen.count; i++) {
        struct tcp_address address;
        if (!url_is_tcp(options->listen.all[i])) continue;
        TRY(tcp_address_parse(options->listen.all[i], &address, err));
        needs_tls |= address.uses_tls;
    }
    *out = NULL;
    if (!needs_tls) return UNIQD_OK;
    if (!*options->tls_certificate || !*options->tls_key)
        return error_set(err, UNIQD_E_INVALID, TLS_SCHEME " needs tls_certificate and tls_key");
    return tls_server_context(options->tls_certificate, options->tls_key, out, err);
}
