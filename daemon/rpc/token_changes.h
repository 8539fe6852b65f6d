/* Requests to add and revoke tokens. Each waits for a reload, whose worker changes the file. */
#pragma once

#include "daemon/rpc/services.h"

uniqd_status token_change_begin(struct request *request, ProtobufCBinaryData user, bool revokes,
                                uniqd_error *err);

/* On a worker. */
void token_changes_apply(struct token_changes *changes, const char *state_dir);

/* Empties the list. A change that has not failed by itself is answered with this status. */
void token_changes_answer(struct token_changes *changes, uniqd_status status,
                          const uniqd_error *error);
