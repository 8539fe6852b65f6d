#include "daemon/check.h"

#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/config/options.h"
#include "daemon/config/token_edit.h"
#include "daemon/transport/listeners.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

static uniqd_status check_socket_length(const char *runtime_dir, uniqd_error *err) {
    char path[PATH_MAX + sizeof LOCAL_SOCKET_NAME];
    if (!realpath(runtime_dir, path)) snprintf(path, sizeof path, "%s", runtime_dir);
    snprintf(path + strlen(path), sizeof "/" LOCAL_SOCKET_NAME, "/" LOCAL_SOCKET_NAME);
    return socket_address(path, &(struct sockaddr_un){0}, err);
}

uniqd_status check_start(const struct options *options, struct tokens *tokens,
                         struct tls_context **tls, uniqd_error *err) {
    if (!find_isa(options->cpu.isa))
        return error_set(err, UNIQD_E_INVALID,
                         "this CPU lacks the instructions that cpu_isa names");
    TRY(check_socket_length(options->runtime_dir, err));
    TRY(listeners_check(options, err));
    TRY(listeners_load_tls(options, tls, err));
    *tokens = (struct tokens){0};
    if (!listeners_need_tokens(options)) return UNIQD_OK;
    if (options->action == ACTION_SERVE) tokens_create_if_missing(options->state_dir);
    const uniqd_status status = tokens_load(tokens, options->state_dir, err);
    if (status != UNIQD_OK) tls_context_free(*tls);
    return status;
}

/* Outside the unit's sandbox, a check would see what ProtectHome and PrivateTmp hide. */
static uniqd_status check_not_hidden(const char *path, uniqd_error *err) {
    static const char *const hidden[] = {"/home/", "/root/", "/run/user/", "/tmp/", "/var/tmp/"};
    char real[PATH_MAX];
    if (!realpath(path, real)) snprintf(real, sizeof real, "%s", path);
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (after_prefix(real, hidden[i]) || after_prefix(path, hidden[i]))
            return error_set(err, UNIQD_E_INVALID, "uniqd.service hides %s, so it cannot use %s",
                             hidden[i], path);
    return UNIQD_OK;
}

static uniqd_status become_service(const struct options *options, uniqd_error *err) {
    const char *const paths[] = {options->config, options->state_dir, options->tls_certificate,
                                 options->tls_key};
    for (size_t i = 0; i < COUNT_OF(paths); i++) TRY(check_not_hidden(paths[i], err));
    const struct passwd *user = getpwnam(SERVICE_USER);
    if (!user)
        return error_set(err, UNIQD_E_INVALID,
                         "there is no user " SERVICE_USER "; run systemd-sysusers");
    const uid_t uid = user->pw_uid;
    const gid_t gid = user->pw_gid;
    if (initgroups(SERVICE_USER, gid) != 0 || setgid(gid) != 0 || setuid(uid) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot become the user " SERVICE_USER);
    if (!*options->config || access(options->config, R_OK) == 0) return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", options->config);
}

/* Whether the daemon could write to the folder, or make it. */
static uniqd_status check_folder(const char *folder, uniqd_error *err) {
    char copy[PATH_MAX], *existing = copy;
    snprintf(copy, sizeof copy, "%s", folder);
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0)
        existing = dirname(existing);
    char inside[PATH_MAX + 2];
    snprintf(inside, sizeof inside, "%s/.", existing);
    if (access(inside, W_OK) == 0) return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_SYSTEM, "cannot write to %s%s", folder,
                            errno == EROFS ? " (is it in the unit's ReadWritePaths?)" : "");
}

/* systemd or the login makes the default folders, which need not exist before the start. */
static uniqd_status check_folders(const struct options *options, uniqd_error *err) {
    struct options defaults = {.is_system = options->is_system};
    options_set_default_folders(&defaults);
    if (strcmp(options->runtime_dir, defaults.runtime_dir) != 0)
        TRY(check_folder(options->runtime_dir, err));
    if (strcmp(options->state_dir, defaults.state_dir) != 0)
        TRY(check_folder(options->state_dir, err));
    return UNIQD_OK;
}

static uniqd_status check_as_this_user(const struct options *options, uniqd_error *err) {
    struct tokens tokens;
    struct tls_context *tls;
    TRY(check_start(options, &tokens, &tls, err));
    const unsigned bad_lines = options->bad_lines + tokens.bad_lines;
    tokens_free(&tokens);
    tls_context_free(tls);
    TRY(check_folders(options, err));
    TRY(listeners_try(options, err));
    if (!bad_lines) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%u bad line%s, which the daemon does without",
                     bad_lines, bad_lines == 1 ? "" : "s");
}

uniqd_status check_config(const struct options *options, uniqd_error *err) {
    if (!options->is_system || getuid() != 0) return check_as_this_user(options, err);
    uniqd_error cause;
    uniqd_status status = become_service(options, &cause);
    if (status == UNIQD_OK) status = check_as_this_user(options, &cause);
    if (status == UNIQD_OK) return status;
    return error_set(err, status, "as the user " SERVICE_USER ": %s", cause.message);
}
