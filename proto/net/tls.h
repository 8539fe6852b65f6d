/* TLS 1.2 and 1.3 by OpenSSL, between buffers: the caller moves the encrypted bytes.
 *
 * nng 1.5's own TLS can miss the end of a connection, and does not say why a certificate was
 * refused. A session serves one thread at a time.
 */
#pragma once

#include <sys/uio.h>
#include <uniqd/types.h>

struct tls_context;
struct tls;

/* Both files are PEM. The key must be closed to users outside its owner and group. */
uniqd_status tls_server_context(const char *certificate, const char *key, struct tls_context **out,
                                uniqd_error *err);
/* Trusts only what the PEM file holds, or with NULL the system's authorities. */
uniqd_status tls_client_context(const char *ca_file, struct tls_context **out, uniqd_error *err);
/* Accepts NULL. Its sessions may outlive it. */
void tls_context_free(struct tls_context *context);

uniqd_status tls_accept(struct tls_context *context, struct tls **out, uniqd_error *err);
/* Nothing is written until the server has proved that it is this host. */
uniqd_status tls_connect(struct tls_context *context, const char *host, struct tls **out,
                         uniqd_error *err);
/* Accepts NULL. */
void tls_free(struct tls *tls);

/* Both make the handshake first. *moved is 0 while encrypted bytes must move; then offer the same
 * bytes again. UNIQD_E_LOST ends the session. */
uniqd_status tls_read(struct tls *tls, struct iovec plain, size_t *moved, uniqd_error *err);
uniqd_status tls_write(struct tls *tls, struct iovec plain, size_t *moved, uniqd_error *err);

/* Where to put bytes from the peer, and what to send to it. Each may be empty, and stays valid
 * until the call beside it says how many bytes have moved. */
struct iovec tls_inbox(struct tls *tls);
void tls_received(struct tls *tls, size_t bytes);
struct iovec tls_outbox(struct tls *tls);
void tls_sent(struct tls *tls, size_t bytes);
