/* The link for ipc://, tcp:// and tls+tcp://: SP framing over an nng stream. */
#pragma once

#include "client/lib/transport/link.h"
#include "proto/net/tls.h"

/* Blocks until it has connected, or until that time. trust is for tls+tcp://. */
uniqd_status link_open_nng(const char *address, struct tls_context *trust, uint64_t until,
                           struct link **out, uniqd_error *err);

/* For a forked child, where any call to nng would abort if the parent had made one. */
void link_nng_after_fork(void);
