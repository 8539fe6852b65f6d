#include "client/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/npy.h"
#include "proto/base.h"
#include "proto/error.h"
#include "proto/job.h"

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

uniqd_status output_check_name(const char *path, uniqd_error *err) {
    const char *ending = strrchr(path, '.');
    if (ending && strcmp(ending, ".npy") == 0) return UNIQD_OK;
    return error_set(
        err, UNIQD_E_INVALID,
        "-o writes .npy files, so '%s' must end in .npy; for text, redirect the output",
        text_shortened(path).text);
}

static mode_t mode_of_new_files(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* The helpers below return false with errno set. */

static bool write_all(int fd, const char *data, uint64_t bytes) {
    while (bytes) {
        /* In pieces, as a handled signal waits for a write to a file to end. */
        const ssize_t written = write(fd, data, MIN(bytes, 16 * MIB));
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return false;
        data += written;
        bytes -= (uint64_t)written;
    }
    return true;
}

static bool write_draft(const char *beside, mode_t mode, const char *header, uniqd_array array) {
    const char *slash = strrchr(beside, '/');
    snprintf(draft, sizeof draft, "%.*s.uniqctl-XXXXXX", slash ? (int)(slash + 1 - beside) : 0,
             beside);
    discard_draft_on_interrupt();
    const int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) return false;
    draft_exists = true;
    fchmod(fd, mode); /* a file system without modes refuses, and that is no reason to stop */
    const bool written = write_all(fd, header, NPY_WRITTEN_HEADER_BYTES) &&
                         write_all(fd, array.data, array_bytes(&array)) && fsync(fd) == 0;
    return close(fd) == 0 && written;
}

uniqd_status output_save(const char *path, uniqd_array array, uniqd_error *err) {
    char header[NPY_WRITTEN_HEADER_BYTES];
    TRY(npy_make_header(array, header, err));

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
    if ((replaces && access(target, W_OK) != 0) || !write_draft(target, mode, header, array) ||
        rename(draft, target) != 0) {
        error_format_errno(err, "cannot write %s", name.text);
        discard_draft();
        return UNIQD_E_SYSTEM;
    }
    draft_exists = false;
    return UNIQD_OK;
}
