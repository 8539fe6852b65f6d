#include "client/cli/commands/token.h"

#include "proto/util/base.h"
#include "proto/util/error.h"

uniqd_status run_token(struct invocation *call, uniqd_error *err) {
    const char *verb = call->args.verb, *user = call->args.word;
    struct properties *properties = &call->answer.properties;
    if (strcmp(verb, "revoke") == 0) {
        add_text(properties, "revoked", user)->detail = true;
        return uniqd_revoke_tokens(call->client, user, err);
    }
    if (strcmp(verb, "add") != 0)
        return error_set(err, UNIQD_E_INVALID, "token takes add or revoke, not '%s'",
                         text_shortened(verb).text);
    char *token = NULL;
    TRY(uniqd_add_token(call->client, user, &token, err));
    call->answer.backing = token;
    add_text(properties, "token", token);
    return UNIQD_OK;
}

void summarize_token(const struct invocation *call) {
    const char *token = call->answer.backing;
    fputs(token ? "A new token for " : "Revoked the tokens of ", stdout);
    text_put(stdout, call->args.word);
    if (token) {
        fputs(", which is not shown again:\n", stdout);
        text_put(stdout, token);
    }
    puts(token ? "" : ".");
}
