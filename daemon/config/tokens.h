/* The tokens that say which user a tcp:// request comes from. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>
#include <uniqd/types.h>

#define TOKEN_BLANKS " \t\r\n"

enum { MIN_TOKEN_LENGTH = 16, MAX_TOKEN_LENGTH = 128 };

struct tokens {
    struct auth_token *entries;
    size_t count;
    unsigned bad_lines;
};

struct tokens_path {
    char text[PATH_MAX + sizeof "/tokens"];
};

struct tokens_path tokens_path_in(const char *state_dir);
/* Refuses a file that is open to others. Gives NULL if there is none. */
uniqd_status tokens_open(const char *path, FILE **out, uniqd_error *err);

/* Reads STATE_DIR/tokens into a zeroed struct. A bad line is logged and counted, and its token does
 * not work. A missing file holds no token, and a failure leaves none. */
uniqd_status tokens_load(struct tokens *tokens, const char *state_dir, uniqd_error *err);
void tokens_free(struct tokens *tokens);

/* Takes the same time wherever a wrong token differs. */
bool tokens_identify(const struct tokens *tokens, const char *text, uid_t *out);
