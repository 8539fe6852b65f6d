#include "proto/net/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

enum { IPV4_AT = 12 };

static const struct host ipv4_prefix = {{[10] = 0xff, [11] = 0xff}};

bool host_is_loopback(struct host host) {
    if (memcmp(host.bytes, ipv4_prefix.bytes, IPV4_AT) == 0)
        return host.bytes[IPV4_AT] == IN_LOOPBACKNET;
    return memcmp(host.bytes, in6addr_loopback.s6_addr, sizeof host.bytes) == 0;
}

static bool names_loopback(const char *name) {
    struct host host = ipv4_prefix;
    const bool is_number = inet_pton(AF_INET, name, host.bytes + IPV4_AT) == 1 ||
                           inet_pton(AF_INET6, name, host.bytes) == 1;
    return is_number ? host_is_loopback(host) : strcmp(name, "localhost") == 0;
}

static bool is_port(const char *text) {
    char *end;
    return isdigit((unsigned char)*text) && strtoul(text, &end, 10) <= UINT16_MAX && !*end;
}

uniqd_status tcp_address_parse(const char *url, struct tcp_address *out, uniqd_error *err) {
    const bool uses_tls = after_prefix(url, TLS_SCHEME);
    *out = (struct tcp_address){uses_tls ? strstr(url, TCP_SCHEME) : url, .uses_tls = uses_tls};
    nng_url *parsed;
    const int failure = nng_url_parse(&parsed, out->plain_url);
    if (failure == NNG_ENOMEM) return error_set(err, UNIQD_E_NOMEM, "no memory to read an address");
    bool is_valid = !failure;
    if (is_valid) {
        is_valid = is_port(parsed->u_port) && !*parsed->u_path && !parsed->u_userinfo &&
                   strlen(parsed->u_hostname) < sizeof out->host;
        snprintf(out->host, sizeof out->host, "%s", parsed->u_hostname);
        nng_url_free(parsed);
    }
    if (!is_valid)
        return error_set(err, UNIQD_E_INVALID, "the address %.120s is not of the form %sHOST:PORT",
                         url, uses_tls ? TLS_SCHEME : TCP_SCHEME);
    if (uses_tls || names_loopback(out->host)) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     TCP_SCHEME " is not encrypted, so it is for loopback only; use tls+%.120s",
                     url);
}

struct host host_of_peer(nng_stream *stream) {
    struct host host = {0};
    nng_sockaddr address;
    if (nng_stream_get_addr(stream, NNG_OPT_REMADDR, &address) != 0) return host;
    if (address.s_family == NNG_AF_INET6) {
        memcpy(host.bytes, address.s_in6.sa_addr, sizeof host.bytes);
    } else if (address.s_family == NNG_AF_INET) {
        host = ipv4_prefix;
        memcpy(host.bytes + IPV4_AT, &address.s_in.sa_addr, sizeof address.s_in.sa_addr);
    }
    return host;
}
