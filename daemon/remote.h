/* What the settings ask for by way of TCP. */
#pragma once

#include "daemon/options.h"
#include "proto/net/tls.h"

bool url_is_tcp(const char *url);

/* Checks the TCP addresses, and reads the certificate and key if one of them needs those; else *out
 * is NULL. It can block. */
uniqd_status remote_load(const struct options *options, struct tls_context **out, uniqd_error *err);
