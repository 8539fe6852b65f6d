/* Changing the file of tokens. A new file replaces the old one whole, with every other line as it
 * was. These calls block, and only one may run at a time. */
#pragma once

#include <uniqd/types.h>

enum { NEW_TOKEN_LENGTH = 32 };

/* The user is a name or a uid, and is written as given. */
uniqd_status tokens_add(const char *state_dir, const char *user, char out[NEW_TOKEN_LENGTH + 1],
                        uniqd_error *err);
/* Removes every line of that user, who need no longer exist. */
uniqd_status tokens_revoke(const char *state_dir, const char *user, uniqd_error *err);

/* With a token for the daemon's own user. A failure is only logged. */
void tokens_create_if_missing(const char *state_dir);
