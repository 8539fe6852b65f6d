/* The addresses of tcp:// and tls+tcp://, and which of them stay on this machine. */
#pragma once

#include <nng/nng.h>
#include <uniqd/types.h>

#define TCP_SCHEME "tcp://"
#define TLS_SCHEME "tls+" TCP_SCHEME

struct tcp_address {
    const char *plain_url; /* the end of the given URL, from tcp:// on */
    char host[256];        /* empty for every interface */
    bool uses_tls;
};

/* Refuses tcp:// to any host but loopback, since tokens and arrays would travel in clear. */
uniqd_status tcp_address_parse(const char *url, struct tcp_address *out, uniqd_error *err);

/* An IPv4 address is mapped into IPv6. All zeros if the peer has already gone. */
struct host {
    uint8_t bytes[16];
};

struct host host_of_peer(nng_stream *stream);
bool host_is_loopback(struct host host);
