#include "proto/net/tls.h"

#include <stdlib.h>

#include "proto/net/openssl.h"
#include "proto/net/secret.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { BUFFER_BYTES = 68 * KIB }; /* four records, in each direction */

struct tls {
    SSL *ssl;
    BIO *network; /* our half of a pair */
};

static SSL_CTX *openssl_of(struct tls_context *context) { return (SSL_CTX *)context; }

/* Empties this thread's queue of errors, which a program's own use of OpenSSL would trip over. */
static const char *take_reason(void) {
    const unsigned long first = openssl.ERR_peek_error();
    const char *reason = ERR_SYSTEM_ERROR(first) ? strerror(ERR_GET_REASON(first))
                                                 : openssl.ERR_reason_error_string(first);
    openssl.ERR_clear_error();
    return reason ? reason : "unknown error";
}

/* Contexts */

static uniqd_status context_new(bool is_server, SSL_CTX **out, uniqd_error *err) {
    TRY(openssl_load(err));
    /* nng's threads may still be decrypting when the program exits. */
    openssl.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
    openssl.ERR_clear_error();
    SSL_CTX *context = *out =
        openssl.SSL_CTX_new(is_server ? openssl.TLS_server_method() : openssl.TLS_client_method());
    if (!context) return error_set(err, UNIQD_E_NOMEM, "cannot start TLS: %s", take_reason());
    if (openssl.SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        openssl.SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    openssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    openssl.SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    openssl.SSL_CTX_set_num_tickets(context, 0);
    openssl.SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    return UNIQD_OK;
}

static uniqd_status hand_over(SSL_CTX *context, uniqd_status status, struct tls_context **out) {
    if (status == UNIQD_OK) *out = (struct tls_context *)context;
    else openssl.SSL_CTX_free(context);
    return status;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL's type */
static int refuse_passphrase(char *buffer, int size, int is_writing, void *was_asked) {
    *(bool *)was_asked = true;
    return -1;
}

static uniqd_status use_key(SSL_CTX *context, const char *path, uniqd_error *err) {
    FILE *file;
    TRY(secret_open(path, S_IRWXO, &file, err));
    bool is_encrypted = false;
    EVP_PKEY *key = openssl.PEM_read_PrivateKey(file, NULL, refuse_passphrase, &is_encrypted);
    fclose(file);
    const char *problem = NULL;
    if (!key) problem = is_encrypted ? "needs a passphrase" : "holds no private key in PEM";
    else if (!openssl.X509_check_private_key(openssl.SSL_CTX_get0_certificate(context), key) ||
             !openssl.SSL_CTX_use_PrivateKey(context, key))
        problem = "is not the certificate's key";
    openssl.EVP_PKEY_free(key);
    openssl.ERR_clear_error();
    return problem ? error_set(err, UNIQD_E_INVALID, "%s %s", path, problem) : UNIQD_OK;
}

uniqd_status tls_server_context(const char *certificate, const char *key, struct tls_context **out,
                                uniqd_error *err) {
    SSL_CTX *context;
    TRY(context_new(true, &context, err));
    const uniqd_status status =
        openssl.SSL_CTX_use_certificate_chain_file(context, certificate)
            ? use_key(context, key, err)
            : error_set(err, UNIQD_E_INVALID, "cannot use %s as a certificate in PEM: %s",
                        certificate, take_reason());
    return hand_over(context, status, out);
}

uniqd_status tls_client_context(const char *ca_file, struct tls_context **out, uniqd_error *err) {
    SSL_CTX *context;
    TRY(context_new(false, &context, err));
    openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    /* So that the file may hold the server's own certificate, whoever signed it. */
    if (ca_file)
        openssl.X509_VERIFY_PARAM_set_flags(openssl.SSL_CTX_get0_param(context),
                                            X509_V_FLAG_PARTIAL_CHAIN);
    uniqd_status status = UNIQD_OK;
    if (ca_file ? !openssl.SSL_CTX_load_verify_file(context, ca_file)
                : !openssl.SSL_CTX_set_default_verify_paths(context))
        status = error_set(err, UNIQD_E_INVALID, "cannot read certificates in PEM from %.120s: %s",
                           ca_file ? ca_file : "the system's store", take_reason());
    return hand_over(context, status, out);
}

void tls_context_free(struct tls_context *context) {
    if (context) openssl.SSL_CTX_free(openssl_of(context));
}

/* Sessions */

void tls_free(struct tls *tls) {
    if (!tls) return;
    openssl.SSL_free(tls->ssl);
    openssl.BIO_free(tls->network);
    free(tls);
}

static bool expect_host(SSL *ssl, const char *host) {
    /* To OpenSSL an empty name means any host, and one that starts with a dot any below it. */
    if (!*host || *host == '.') return false;
    openssl.SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return openssl.X509_VERIFY_PARAM_set1_ip_asc(openssl.SSL_get0_param(ssl), host) ||
           (openssl.SSL_set1_host(ssl, host) && openssl.SSL_set_tlsext_host_name(ssl, host));
}

static uniqd_status session_new(struct tls_context *context, struct tls **out, uniqd_error *err) {
    struct tls *tls = calloc(1, sizeof *tls);
    BIO *inner;
    if (tls) tls->ssl = openssl.SSL_new(openssl_of(context));
    if (!tls || !tls->ssl ||
        !openssl.BIO_new_bio_pair(&inner, BUFFER_BYTES, &tls->network, BUFFER_BYTES)) {
        tls_free(tls);
        return error_set(err, UNIQD_E_NOMEM, "no memory for TLS: %s", take_reason());
    }
    openssl.SSL_set_bio(tls->ssl, inner, inner);
    *out = tls;
    return UNIQD_OK;
}

uniqd_status tls_accept(struct tls_context *context, struct tls **out, uniqd_error *err) {
    TRY(session_new(context, out, err));
    openssl.SSL_set_accept_state((*out)->ssl);
    return UNIQD_OK;
}

uniqd_status tls_connect(struct tls_context *context, const char *host, struct tls **out,
                         uniqd_error *err) {
    struct tls *tls;
    TRY(session_new(context, &tls, err));
    openssl.SSL_set_connect_state(tls->ssl);
    const bool is_named = expect_host(tls->ssl, host);
    openssl.ERR_clear_error();
    if (!is_named) {
        tls_free(tls);
        return error_set(err, UNIQD_E_INVALID, "the address needs a host that a certificate names");
    }
    *out = tls;
    return UNIQD_OK;
}

static const char *advice_on(long verdict) {
    switch (verdict) {
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
        return "; UNIQD_CA_FILE names the certificates to trust";
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH: return "; use a host that it lists in subjectAltName";
    default: return "";
    }
}

static uniqd_status outcome(struct tls *tls, int result, uniqd_error *err) {
    const int kind = openssl.SSL_get_error(tls->ssl, result);
    if (kind == SSL_ERROR_NONE || kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return UNIQD_OK;
    const bool is_plain = ERR_GET_REASON(openssl.ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER;
    const char *reason = kind == SSL_ERROR_ZERO_RETURN ? "the peer ended it" : take_reason();
    const long verdict = openssl.SSL_get_verify_result(tls->ssl);
    if (verdict != X509_V_OK)
        return error_set(err, UNIQD_E_LOST, "its certificate is refused: %s%s",
                         openssl.X509_verify_cert_error_string(verdict), advice_on(verdict));
    if (is_plain) return error_set(err, UNIQD_E_LOST, "it does not speak TLS");
    return error_set(err, UNIQD_E_LOST, "TLS failed: %s", reason);
}

uniqd_status tls_read(struct tls *tls, struct iovec plain, size_t *moved, uniqd_error *err) {
    *moved = 0;
    openssl.ERR_clear_error();
    return outcome(tls, openssl.SSL_read_ex(tls->ssl, plain.iov_base, plain.iov_len, moved), err);
}

uniqd_status tls_write(struct tls *tls, struct iovec plain, size_t *moved, uniqd_error *err) {
    *moved = 0;
    openssl.ERR_clear_error();
    return outcome(tls, openssl.SSL_write_ex(tls->ssl, plain.iov_base, plain.iov_len, moved), err);
}

struct iovec tls_inbox(struct tls *tls) {
    /* Only an empty one: reading the last of a pair's bytes moves the place for the next. */
    if (openssl.BIO_ctrl_wpending(tls->network)) return (struct iovec){0};
    char *start = NULL;
    const int size = openssl.BIO_nwrite0(tls->network, &start);
    return (struct iovec){start, (size_t)MAX(size, 0)};
}

void tls_received(struct tls *tls, size_t bytes) {
    openssl.BIO_nwrite(tls->network, &(char *){NULL}, (int)bytes);
}

struct iovec tls_outbox(struct tls *tls) {
    char *start = NULL;
    const int size = openssl.BIO_nread0(tls->network, &start);
    return (struct iovec){start, (size_t)MAX(size, 0)};
}

void tls_sent(struct tls *tls, size_t bytes) {
    openssl.BIO_nread(tls->network, &(char *){NULL}, (int)bytes);
}
