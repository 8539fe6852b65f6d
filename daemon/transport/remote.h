/* What the settings ask for by way of TCP. */
#pragma once

#include "daemon/config/options.h"
#include "proto/net/tls.h"

bool url_is_tcp(const char *url);
bool remote_needs_tokens(const struct options *options);

/* Reads the certificate and key if an address needs those; else *out is NULL. It can block. */
uniqd_status remote_load(const struct options *options, struct tls_context **out, uniqd_error *err);
