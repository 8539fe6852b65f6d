/* The tokens that say which user a tcp:// request comes from. */
#pragma once

#include <sys/types.h>
#include <uniqd/types.h>

struct tokens {
    struct token *entries;
    size_t count;
    bool is_loaded;
};

/* Reads STATE_DIR/tokens. With no such file, makes one with a token for the daemon's own user. */
uniqd_status tokens_load(struct tokens *tokens, const char *state_dir, uniqd_error *err);
void tokens_free(struct tokens *tokens);

/* Takes the same time wherever a wrong token differs. */
bool tokens_identify(const struct tokens *tokens, const char *text, uid_t *out);
