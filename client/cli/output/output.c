#include "client/cli/output/output.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/formats/npz.h"
#include "client/cli/write.h"
#include "proto/base.h"
#include "proto/error.h"

/* The file being written, which takes the destination's name once it is whole. */
static char draft[PATH_MAX + 32];
static volatile sig_atomic_t draft_exists;

static void discard_draft(void) {
    if (draft_exists) unlink(draft);
    draft_exists = false;
}

static void on_interrupt(int number) {
    discard_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static void discard_draft_on_interrupt(void) {
    static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (signal(interrupts[i], on_interrupt) == SIG_IGN) signal(interrupts[i], SIG_IGN);
}

static bool ends_in(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ending) == 0;
}

uniqd_status output_check_name(const char *path, uniqd_error *err) {
    if (ends_in(path, ".npy") || ends_in(path, ".npz")) return UNIQD_OK;
    return error_set(
        err, UNIQD_E_INVALID,
        "-o writes NumPy's files, so '%s' must end in .npy or .npz; for text, redirect "
        "the output",
        text_shortened(path).text);
}

uniqd_status output_check_columns(const char *path, const struct answer *answer, uniqd_error *err) {
    if (answer->column_count < 2 || ends_in(path, ".npz")) return UNIQD_OK;
    char keys[128], *end = keys;
    for (unsigned i = 0; i < answer->column_count; i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), answer->columns[i].key);
    return error_set(
        err, UNIQD_E_INVALID,
        "a .npy file holds one array, but the answer has %u (%s); end the name in .npz",
        answer->column_count, keys);
}

static mode_t mode_of_new_files(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* What is to be saved. The helpers below return false with errno set. */
struct contents {
    bool is_archive;
    unsigned count;
    struct npz_member members[ROLE_COUNT];
};

static bool write_contents(int fd, const struct contents *contents) {
    if (contents->is_archive) return npz_write(fd, contents->members, contents->count);
    const struct npz_member *only = contents->members;
    return write_all(fd, only->header.data, only->header.bytes) &&
           write_all(fd, only->data, only->bytes);
}

static bool write_draft(const char *beside, mode_t mode, const struct contents *contents) {
    const char *slash = strrchr(beside, '/');
    snprintf(draft, sizeof draft, "%.*s.uniqctl-XXXXXX", slash ? (int)(slash + 1 - beside) : 0,
             beside);
    discard_draft_on_interrupt();
    const int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) return false;
    draft_exists = true;
    fchmod(fd, mode); /* a file system without modes refuses, and that is no reason to stop */
    const bool written = write_contents(fd, contents) && fsync(fd) == 0;
    return close(fd) == 0 && written;
}

static uniqd_status replace(const char *path, const struct contents *contents, uniqd_error *err) {
    /* As with a plain write, a link is followed and an old file's permissions hold. */
    const struct phrase name = text_shortened(path);
    char resolved[PATH_MAX];
    struct stat old;
    const bool replaces = realpath(path, resolved) && stat(resolved, &old) == 0;
    if (replaces && !S_ISREG(old.st_mode))
        return error_set(err, UNIQD_E_INVALID, "cannot write %s: it is not a regular file",
                         name.text);
    const char *target = replaces ? resolved : path;
    const mode_t mode = replaces ? old.st_mode & ACCESSPERMS : mode_of_new_files();
    if ((replaces && access(target, W_OK) != 0) || !write_draft(target, mode, contents) ||
        rename(draft, target) != 0) {
        error_format_errno(err, "cannot write %s", name.text);
        discard_draft();
        return UNIQD_E_SYSTEM;
    }
    draft_exists = false;
    return UNIQD_OK;
}

static uniqd_status add_member(struct contents *contents, struct column *column, uniqd_error *err) {
    struct array *array = &column->array;
    TRY(array_compact(array, err));
    struct npz_member *member = &contents->members[contents->count++];
    *member = (struct npz_member){column->key, .data = array->data,
                                  .bytes = array->length * array->stride};
    return npy_make_header(array, &member->header, err);
}

uniqd_status output_save(const char *path, struct answer *answer, uniqd_error *err) {
    struct contents contents = {.is_archive = ends_in(path, ".npz")};
    uniqd_status status = UNIQD_OK;
    for (unsigned i = 0; i < answer->column_count && status == UNIQD_OK; i++)
        status = add_member(&contents, &answer->columns[i], err);
    if (status == UNIQD_OK) status = replace(path, &contents, err);
    for (unsigned i = 0; i < contents.count; i++) free(contents.members[i].header.data);
    return status;
}
