/* The tokens that say which user a tcp:// request comes from. */
#pragma once

#include <sys/types.h>
#include <uniqd/types.h>

enum { MIN_TOKEN_LENGTH = 16, MAX_TOKEN_LENGTH = 128 };

struct tokens {
    struct auth_token *entries;
    size_t count;
    unsigned bad_lines;
};

/* With a token for the daemon's own user. A failure is only logged. */
void tokens_create_if_missing(const char *state_dir);
/* Reads STATE_DIR/tokens into a zeroed struct. A bad line is logged and counted, and its token does
 * not work. A missing file holds no token, and a failure leaves none. */
uniqd_status tokens_load(struct tokens *tokens, const char *state_dir, uniqd_error *err);
void tokens_free(struct tokens *tokens);

/* Takes the same time wherever a wrong token differs. */
bool tokens_identify(const struct tokens *tokens, const char *text, uid_t *out);
