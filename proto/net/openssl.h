/* OpenSSL, loaded at the first use of TLS: linked, it would add milliseconds to every start.
 *
 * openssl.NAME() calls one of its functions, or a macro that stands for one.
 */
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <uniqd/types.h>

#define OPENSSL_CALLS(X)                                                                           \
    X(BIO_ctrl_wpending)                                                                           \
    X(BIO_free)                                                                                    \
    X(BIO_new_bio_pair)                                                                            \
    X(BIO_nread)                                                                                   \
    X(BIO_nread0)                                                                                  \
    X(BIO_nwrite)                                                                                  \
    X(BIO_nwrite0)                                                                                 \
    X(ERR_clear_error)                                                                             \
    X(ERR_peek_error)                                                                              \
    X(ERR_reason_error_string)                                                                     \
    X(EVP_PKEY_free)                                                                               \
    X(OPENSSL_init_ssl)                                                                            \
    X(PEM_read_PrivateKey)                                                                         \
    X(SSL_CTX_ctrl)                                                                                \
    X(SSL_CTX_free)                                                                                \
    X(SSL_CTX_get0_certificate)                                                                    \
    X(SSL_CTX_get0_param)                                                                          \
    X(SSL_CTX_load_verify_file)                                                                    \
    X(SSL_CTX_new)                                                                                 \
    X(SSL_CTX_set_default_verify_paths)                                                            \
    X(SSL_CTX_set_num_tickets)                                                                     \
    X(SSL_CTX_set_options)                                                                         \
    X(SSL_CTX_set_verify)                                                                          \
    X(SSL_CTX_use_PrivateKey)                                                                      \
    X(SSL_CTX_use_certificate_chain_file)                                                          \
    X(SSL_ctrl)                                                                                    \
    X(SSL_free)                                                                                    \
    X(SSL_get0_param)                                                                              \
    X(SSL_get_error)                                                                               \
    X(SSL_get_verify_result)                                                                       \
    X(SSL_new)                                                                                     \
    X(SSL_read_ex)                                                                                 \
    X(SSL_set1_host)                                                                               \
    X(SSL_set_accept_state)                                                                        \
    X(SSL_set_bio)                                                                                 \
    X(SSL_set_connect_state)                                                                       \
    X(SSL_set_hostflags)                                                                           \
    X(SSL_write_ex)                                                                                \
    X(TLS_client_method)                                                                           \
    X(TLS_server_method)                                                                           \
    X(X509_VERIFY_PARAM_set1_ip_asc)                                                               \
    X(X509_VERIFY_PARAM_set_flags)                                                                 \
    X(X509_check_private_key)                                                                      \
    X(X509_verify_cert_error_string)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define AS_OPENSSL_MEMBER(name) __typeof__(name) *name;
extern struct openssl { OPENSSL_CALLS(AS_OPENSSL_MEMBER) } openssl;

/* Any thread may call it, any number of times. */
uniqd_status openssl_load(uniqd_error *err);
