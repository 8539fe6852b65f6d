#include "client/lib/transport/credentials.h"

#include <stdlib.h>

#include "client/lib/job/client.h"
#include "proto/net/hosts.h"
#include "proto/net/secret.h"
#include "proto/net/tls.h"
#include "proto/util/error.h"

#define BLANKS " \t\r\n"

enum { MAX_TOKEN_FILE_BYTES = 1024 };

const char *given_or_environment(const char *given, const char *variable) {
    const char *value = given ? given : secure_getenv(variable);
    return value && *value ? value : NULL;
}

static uniqd_status read_token(struct channel *channel, const char *path, uniqd_error *err) {
    FILE *file;
    TRY(secret_open(path, S_IRWXG | S_IRWXO, &file, err));
    char text[MAX_TOKEN_FILE_BYTES + 1] = "", *rest;
    const bool is_whole = fread(text, 1, sizeof text - 1, file) < sizeof text - 1;
    fclose(file);
    const char *token = strtok_r(text, BLANKS, &rest);
    const uniqd_status status =
        is_whole && token && !strtok_r(NULL, BLANKS, &rest)
            ? set_text(&channel->token, token, err)
            : error_set(err, UNIQD_E_INVALID, "%s must hold one token and nothing else", path);
    explicit_bzero(text, sizeof text);
    return status;
}

uniqd_status credentials_load(struct channel *channel, const uniqd_options *options,
                              uniqd_error *err) {
    struct tcp_address address;
    TRY(tcp_address_parse(channel->address, &address, err));
    if (address.uses_tls)
        TRY(tls_client_context(given_or_environment(options->ca_file, "UNIQD_CA_FILE"),
                               &channel->tls, err));
    const char *token = given_or_environment(options->token, "UNIQD_TOKEN");
    if (token) return set_text(&channel->token, token, err);
    const char *path = given_or_environment(NULL, "UNIQD_TOKEN_FILE");
    return path ? read_token(channel, path, err) : UNIQD_OK;
}
