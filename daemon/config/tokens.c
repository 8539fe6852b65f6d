#include "daemon/config/tokens.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/config/lines.h"
#include "daemon/config/policy.h"
#include "daemon/util/log.h"
#include "proto/net/secret.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The holder of a token that must not work, whatever another line says. */
#define NOBODY ((uid_t)-1)

struct auth_token {
    uid_t uid;
    char text[MAX_TOKEN_LENGTH + 1]; /* padded with zeros */
};

static struct auth_token *find(const struct tokens *tokens, const char *text) {
    struct auth_token given = {0};
    const size_t length = strlen(text);
    if (length > MAX_TOKEN_LENGTH) return NULL;
    memcpy(given.text, text, length + 1);
    for (size_t entry = 0; entry < tokens->count; entry++) {
        struct auth_token *token = &tokens->entries[entry];
        unsigned char difference = 0;
        for (size_t i = 0; i < sizeof given.text; i++) difference |= given.text[i] ^ token->text[i];
        if (!difference) return token;
    }
    return NULL;
}

bool tokens_identify(const struct tokens *tokens, const char *text, uid_t *out) {
    const struct auth_token *token = find(tokens, text);
    if (!token || token->uid == NOBODY) return false;
    *out = token->uid;
    return true;
}

/* Gives what is wrong with the line, or NULL. It never quotes the line, which may hold a token. */
static const char *add_line(struct tokens *tokens, char *line) {
    char *rest;
    const char *user = strtok_r(line, TOKEN_BLANKS, &rest);
    if (!user || *user == '#') return NULL;
    const char *text = strtok_r(NULL, TOKEN_BLANKS, &rest);
    const char *extra = strtok_r(NULL, TOKEN_BLANKS, &rest);
    if (!text || (extra && *extra != '#')) return "expected USER TOKEN";
    const size_t length = strlen(text);
    if (length < MIN_TOKEN_LENGTH || length > MAX_TOKEN_LENGTH)
        return "a token has 16 to 128 characters";
    struct auth_token token = {0};
    if (!find_user(user, &token.uid)) token.uid = NOBODY;
    memcpy(token.text, text, length + 1);

    struct auth_token *same = find(tokens, text);
    if (same && same->uid != token.uid) {
        same->uid = NOBODY;
        return "another user has the same token, so it works for neither";
    }
    if (!same) {
        struct auth_token *grown = reallocarray(tokens->entries, tokens->count + 1, sizeof token);
        if (!grown) return "out of memory";
        grown[tokens->count++] = token;
        tokens->entries = grown;
    }
    return token.uid == NOBODY ? "the first word is no user's name or uid" : NULL;
}

static uniqd_status read_lines(struct tokens *tokens, FILE *file, const char *path,
                               uniqd_error *err) {
    struct line_reader lines = {.file = file};
    while (lines_next(&lines)) {
        const char *problem = lines.problem ? lines.problem : add_line(tokens, lines.text);
        if (!problem) continue;
        log_error("%s, line %u: %s", path, lines.number, problem);
        tokens->bad_lines++;
    }
    if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path);
    /* No error, or a reload could not revoke the last one. */
    if (!tokens->count) log_warning("%s holds no token, so TCP serves nobody", path);
    return UNIQD_OK;
}

struct tokens_path tokens_path_in(const char *state_dir) {
    struct tokens_path path;
    snprintf(path.text, sizeof path.text, "%s/tokens", state_dir);
    return path;
}

uniqd_status tokens_open(const char *path, FILE **out, uniqd_error *err) {
    *out = NULL;
    if (access(path, F_OK) != 0 && errno == ENOENT) return UNIQD_OK;
    return secret_open(path, S_IRWXG | S_IRWXO, out, err);
}

uniqd_status tokens_load(struct tokens *tokens, const char *state_dir, uniqd_error *err) {
    const struct tokens_path path = tokens_path_in(state_dir);
    FILE *file;
    TRY(tokens_open(path.text, &file, err));
    if (!file) return UNIQD_OK;
    const uniqd_status status = read_lines(tokens, file, path.text, err);
    fclose(file);
    if (status != UNIQD_OK) tokens_free(tokens);
    return status;
}

void tokens_free(struct tokens *tokens) {
    free(tokens->entries);
    *tokens = (struct tokens){0};
}
