#include "daemon/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/paths.h"
#include "daemon/policy.h"
#include "proto/base.h"
#include "proto/error.h"
#include "proto/net/secret.h"

enum { MIN_TOKEN_LENGTH = 16, MAX_TOKEN_LENGTH = 128 };

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct token {
    uid_t uid;
    char text[MAX_TOKEN_LENGTH + 1]; /* padded with zeros */
};

bool tokens_identify(const struct tokens *tokens, const char *text, uid_t *out) {
    struct token given = {0};
    const size_t length = strlen(text);
    if (length > MAX_TOKEN_LENGTH) return false;
    memcpy(given.text, text, length + 1);
    for (size_t entry = 0; entry < tokens->count; entry++) {
        const struct token *token = &tokens->entries[entry];
        unsigned char difference = 0;
        for (size_t i = 0; i < sizeof given.text; i++) difference |= given.text[i] ^ token->text[i];
        if (difference) continue;
        *out = token->uid;
        return true;
    }
    return false;
}

/* Gives what is wrong with the line, or NULL. It never quotes the line, which may hold a token. */
static const char *add_line(struct tokens *tokens, char *line) {
    /* Else a comment would hide every line after it. */
    const char *ending = strchrnul(line, '\r');
    if (ending[strspn(ending, BLANKS)]) return "lines must end in LF or CRLF, not in CR alone";
    char *rest;
    const char *user = strtok_r(line, BLANKS, &rest);
    if (!user || *user == '#') return NULL;
    const char *text = strtok_r(NULL, BLANKS, &rest);
    const char *extra = strtok_r(NULL, BLANKS, &rest);
    if (!text || (extra && *extra != '#')) return "expected USER TOKEN, in UTF-8";
    struct token token = {0};
    uid_t holder;
    const size_t length = strlen(text);
    if (!find_user(user, &token.uid)) return "the first word is no user's name or uid";
    if (length < MIN_TOKEN_LENGTH || length > MAX_TOKEN_LENGTH)
        return "a token has 16 to 128 characters";
    if (tokens_identify(tokens, text, &holder) && holder != token.uid)
        return "another user has the same token";
    memcpy(token.text, text, length + 1);

    struct token *grown = reallocarray(tokens->entries, tokens->count + 1, sizeof token);
    if (!grown) return "out of memory";
    grown[tokens->count++] = token;
    tokens->entries = grown;
    return NULL;
}

static uniqd_status read_lines(struct tokens *tokens, FILE *file, const char *path,
                               uniqd_error *err) {
    char *line = NULL;
    size_t capacity = 0;
    unsigned number = 0;
    const char *problem = NULL;
    while (!problem && getline(&line, &capacity, file) >= 0) {
        char *unmarked = (char *)after_prefix(line, BYTE_ORDER_MARK);
        number++;
        problem = add_line(tokens, unmarked ? unmarked : line);
    }
    free(line);
    if (problem) return error_set(err, UNIQD_E_INVALID, "%s, line %u: %s", path, number, problem);
    if (!feof(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path);
    /* No error, or a reload could not revoke the last one. */
    if (!tokens->count) log_warning("%s holds no token, so TCP serves nobody", path);
    tokens->is_loaded = true;
    return UNIQD_OK;
}

static uniqd_status create_if_missing(const char *path, uniqd_error *err) {
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno == EEXIST) return UNIQD_OK;
    if (file < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot create %s", path);
    uint64_t secret[2];
    uniqd_status status = UNIQD_OK;
    if (getrandom(secret, sizeof secret, 0) == sizeof secret &&
        dprintf(file, "%u %016" PRIx64 "%016" PRIx64 "\n", getuid(), secret[0], secret[1]) > 0 &&
        fsync(file) == 0) {
        log_line("wrote a token for uid %u to %s", getuid(), path);
    } else {
        status = error_from_errno(err, UNIQD_E_SYSTEM, "cannot write %s", path);
        unlink(path);
    }
    close(file);
    return status;
}

uniqd_status tokens_load(struct tokens *tokens, const char *state_dir, uniqd_error *err) {
    char path[PATH_MAX + sizeof "/tokens"];
    snprintf(path, sizeof path, "%s/tokens", state_dir);
    TRY(make_dirs(state_dir, 0700, err));
    TRY(create_if_missing(path, err));
    FILE *file;
    TRY(secret_open(path, S_IRWXG | S_IRWXO, &file, err));
    const uniqd_status status = read_lines(tokens, file, path, err);
    fclose(file);
    return status;
}

void tokens_free(struct tokens *tokens) {
    free(tokens->entries);
    *tokens = (struct tokens){0};
}
