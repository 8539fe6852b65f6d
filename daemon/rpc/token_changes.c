#include "daemon/rpc/token_changes.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/config/token_edit.h"
#include "proto/util/error.h"

struct token_change {
    STAILQ_ENTRY(token_change) link;
    struct request *request;
    bool revokes;
    char user[LOGIN_NAME_MAX];
    char token[NEW_TOKEN_LENGTH + 1];
    uniqd_status status;
    uniqd_error error;
};

static uniqd_status check_asker(const struct connection *connection, uniqd_error *err) {
    const struct viewer asker = connection_viewer(connection);
    /* Else whoever stole one token could outlast its revocation. */
    if (connection->transport->needs_token)
        return error_set(err, UNIQD_E_DENIED, "tokens can be changed only on a local socket");
    if (asker.is_root || (asker.user->uid == getuid() && !user_is_root(asker.user)))
        return UNIQD_OK;
    return error_set(
        err, UNIQD_E_DENIED, "only the host's root or the daemon's own user can change tokens%s",
        user_is_root(asker.user) ? "; this root may be a container's (trust_root)" : "");
}

uniqd_status token_change_begin(struct request *request, ProtobufCBinaryData user, bool revokes,
                                uniqd_error *err) {
    TRY(check_asker(request->connection, err));
    if (!user.len || user.len >= LOGIN_NAME_MAX || memchr(user.data, '\0', user.len))
        return error_set(err, UNIQD_E_INVALID, "a user's name has 1 to %d bytes, and no NUL",
                         LOGIN_NAME_MAX - 1);
    struct token_change *change = calloc(1, sizeof *change);
    if (!change) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for the request");
    change->request = request;
    change->revokes = revokes;
    memcpy(change->user, user.data, user.len);
    struct services *services = services_of(request->connection);
    STAILQ_INSERT_TAIL(&services->token_changes, change, link);
    services->start_reload(services);
    return UNIQD_OK;
}

void token_changes_apply(struct token_changes *changes, const char *state_dir) {
    for (struct token_change *change = STAILQ_FIRST(changes); change;
         change = STAILQ_NEXT(change, link))
        change->status = change->revokes
                             ? tokens_revoke(state_dir, change->user, &change->error)
                             : tokens_add(state_dir, change->user, change->token, &change->error);
}

void token_changes_answer(struct token_changes *changes, uniqd_status status,
                          const uniqd_error *error) {
    for (struct token_change *change; (change = STAILQ_FIRST(changes)); free(change)) {
        STAILQ_REMOVE_HEAD(changes, link);
        if (change->status != UNIQD_OK)
            request_answer(change->request, change->status, &change->error);
        else if (status != UNIQD_OK) request_answer(change->request, status, error);
        else
            request_reply(change->request, UNIQD_OK, NULL, &(Uniqd__Reply)UNIQD__REPLY__INIT,
                          &(struct iovec){change->token, strlen(change->token)}, 1);
    }
}
