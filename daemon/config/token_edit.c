#include "daemon/config/token_edit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "daemon/config/lines.h"
#include "daemon/config/policy.h"
#include "daemon/config/tokens.h"
#include "daemon/util/log.h"
#include "daemon/util/paths.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct token_edit {
    const char *user;
    const char *new_token; /* or NULL, to remove the user's lines */
    uid_t uid;
    bool user_exists;
    unsigned removed;
};

static bool removes_line(const struct token_edit *edit, char *line) {
    const char *holder = strtok_r(line, TOKEN_BLANKS, &(char *){NULL});
    if (edit->new_token || !holder || *holder == '#') return false;
    uid_t uid;
    return strcmp(holder, edit->user) == 0 ||
           (edit->user_exists && find_user(holder, &uid) && uid == edit->uid);
}

/* From the file itself, since the reader cuts a bad line short. */
static bool copy_other_lines(struct token_edit *edit, FILE *old, int to) {
    struct line_reader lines = {.file = old};
    for (off_t start = 0; lines_next(&lines); start = ftello(old)) {
        const ssize_t size = ftello(old) - start;
        if (removes_line(edit, lines.text)) {
            edit->removed++;
            continue;
        }
        if (sendfile(to, fileno(old), &start, (size_t)size) != size) return false;
        if (feof(old) && write(to, "\n", 1) != 1) return false;
    }
    return !ferror(old);
}

static uniqd_status write_draft(struct token_edit *edit, const char *path, int draft,
                                uniqd_error *err) {
    FILE *old;
    TRY(tokens_open(path, &old, err));
    const bool is_written =
        (!old || copy_other_lines(edit, old, draft)) &&
        (!edit->new_token || dprintf(draft, "%s %s\n", edit->user, edit->new_token) > 0) &&
        fsync(draft) == 0;
    const uniqd_status status =
        is_written ? UNIQD_OK : error_from_errno(err, UNIQD_E_SYSTEM, "cannot rewrite %s", path);
    if (old) fclose(old);
    if (status != UNIQD_OK || edit->new_token || edit->removed) return status;
    return error_set(err, UNIQD_E_NOT_FOUND, "%s has no token in %s", quote(edit->user).text, path);
}

static uniqd_status replace_with(const char *path, const char *draft_path, uniqd_error *err) {
    /* A file that has grown too large to load would revoke every token. */
    FILE *loadable;
    TRY(tokens_open(draft_path, &loadable, err));
    if (loadable) fclose(loadable);
    if (rename(draft_path, path) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot replace %s", path);
    return UNIQD_OK;
}

/* Else a power cut could bring a revoked token back. */
static uniqd_status sync_folder(const char *path, uniqd_error *err) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const uniqd_status status = folder >= 0 && fsync(folder) == 0
                                    ? UNIQD_OK
                                    : error_from_errno(err, UNIQD_E_SYSTEM, "cannot sync %s", path);
    if (folder >= 0) close(folder);
    return status;
}

static uniqd_status apply(struct token_edit *edit, const char *state_dir, uniqd_error *err) {
    TRY(make_dirs(state_dir, 0700, err));
    /* A symbolic link stays one. */
    struct tokens_path path;
    if (!realpath(tokens_path_in(state_dir).text, path.text)) path = tokens_path_in(state_dir);
    char draft_path[sizeof path + sizeof ".XXXXXX"];
    snprintf(draft_path, sizeof draft_path, "%s.XXXXXX", path.text);
    const int draft = mkostemp(draft_path, O_CLOEXEC);
    if (draft < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot write %s", path.text);
    uniqd_status status = write_draft(edit, path.text, draft, err);
    close(draft);
    if (status == UNIQD_OK) status = replace_with(path.text, draft_path, err);
    if (status == UNIQD_OK) return sync_folder(dirname(path.text), err);
    unlink(draft_path);
    return status;
}

uniqd_status tokens_add(const char *state_dir, const char *user, char out[NEW_TOKEN_LENGTH + 1],
                        uniqd_error *err) {
    struct token_edit edit = {.user = user, .new_token = out};
    if (!find_user(user, &edit.uid))
        return error_set(err, UNIQD_E_INVALID, "%s is no user's name or uid", quote(user).text);
    if (strpbrk(user, TOKEN_BLANKS "#"))
        return error_set(err, UNIQD_E_INVALID, "the tokens file cannot hold the name %s; use %u",
                         quote(user).text, edit.uid);
    uint64_t secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a random token");
    snprintf(out, NEW_TOKEN_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    TRY(apply(&edit, state_dir, err));
    log_line("wrote a token for uid %u to %s", edit.uid, tokens_path_in(state_dir).text);
    return UNIQD_OK;
}

uniqd_status tokens_revoke(const char *state_dir, const char *user, uniqd_error *err) {
    struct token_edit edit = {.user = user};
    edit.user_exists = find_user(user, &edit.uid);
    TRY(apply(&edit, state_dir, err));
    log_line("revoked %u token%s of %s", edit.removed, edit.removed == 1 ? "" : "s",
             quote(user).text);
    return UNIQD_OK;
}

void tokens_create_if_missing(const char *state_dir) {
    if (access(tokens_path_in(state_dir).text, F_OK) == 0) return;
    char user[16], token[NEW_TOKEN_LENGTH + 1];
    snprintf(user, sizeof user, "%u", getuid());
    uniqd_error error;
    if (tokens_add(state_dir, user, token, &error) != UNIQD_OK)
        log_error("TCP serves nobody: %s", error.message);
}
