#include "client/cli/formats/save.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/files/formats/npz.h"
#include "client/files/formats/safetensors.h"
#include "client/files/util/progress.h"
#include "client/files/util/write.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The temporary file, which is renamed over the destination once it is complete. */
static char temp_path[PATH_MAX + 32];
static volatile sig_atomic_t temp_exists;

static void remove_temp(void) {
    if (temp_exists) unlink(temp_path);
    temp_exists = false;
}

static void on_interrupt(int number) {
    remove_temp();
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_temp_on_interrupt(void) {
    static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (signal(interrupts[i], on_interrupt) == SIG_IGN) signal(interrupts[i], SIG_IGN);
}

uniqd_status save_check_name(const char *path, uniqd_error *err) {
    if (text_ends_with(path, ".npy") || text_ends_with(path, ".npz") ||
        text_ends_with(path, ".safetensors") || text_ends_with(path, ".csv"))
        return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "'%s' must end in .npy, .npz, .safetensors or .csv",
                     text_shortened(path).text);
}

uniqd_status save_check_count(const char *path, const struct saved *items, unsigned count,
                              uniqd_error *err) {
    if (count == 1 || !text_ends_with(path, ".npy")) return UNIQD_OK;
    char names[128] = "";
    for (size_t i = 0, used = 0; i < count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "",
                                 items[i].name);
    return error_set(
        err, UNIQD_E_INVALID,
        "a .npy file holds one array, but the answer has %u (%s); end the name in .npz or .csv",
        count, names);
}

static mode_t mode_of_new_files(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* What is to be saved. The helpers below return false with errno set. */
struct file_to_save {
    bool is_archive;
    unsigned count;
    const struct saved *items;
    struct npz_member *members; /* for NumPy's formats... */
    char *tensors_header;       /* ...or else this */
};

static bool write_arrays(FILE *to, const void *context) {
    const struct file_to_save *contents = context;
    if (contents->tensors_header)
        return safetensors_write(to, contents->tensors_header, contents->items, contents->count);
    if (contents->is_archive) return npz_write(to, contents->members, contents->count);
    const struct npz_member *only = contents->members;
    return fwrite_all(to, only->header.data, only->header.bytes) &&
           fwrite_all(to, only->data, only->bytes);
}

static bool write_temp(const char *beside, mode_t mode, uint64_t least_bytes,
                       file_writer *write_contents, const void *contents) {
    const char *slash = strrchr(beside, '/');
    snprintf(temp_path, sizeof temp_path, "%.*s.uniqctl-XXXXXX",
             slash ? (int)(slash + 1 - beside) : 0, beside);
    remove_temp_on_interrupt();
    const int fd = mkostemp(temp_path, O_CLOEXEC);
    if (fd < 0) return false;
    temp_exists = true;
    fchmod(fd, mode); /* a file system without modes refuses, and that is no reason to stop */
    const bool written = writeback_file(fd, least_bytes, write_contents, contents);
    return close(fd) == 0 && written;
}

/* Unlike realpath(), also to a file that does not exist yet. */
static bool follow_links(const char *path, char out[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    char link[PATH_MAX];
    for (size_t links = 0, kept = 0; links <= MOST_LINKS; links++, path = link) {
        errno = ENAMETOOLONG;
        if (!memccpy(out + kept, path, '\0', PATH_MAX - kept)) return false;
        const ssize_t bytes = readlink(out, link, sizeof link - 1);
        if (bytes < 0) return true;
        link[bytes] = '\0';
        const char *slash = strrchr(out, '/');
        kept = slash && *link != '/' ? (size_t)(slash + 1 - out) : 0;
    }
    errno = ELOOP;
    return false;
}

uniqd_status save_file(const char *path, uint64_t least_bytes, file_writer *write_contents,
                       const void *contents, uniqd_error *err) {
    /* As with a plain write, a link is followed and an old file's permissions hold. */
    const struct short_text name = text_shortened(path);
    char target[PATH_MAX];
    struct stat old;
    /* By the path, since only the kernel refuses another user's link in a folder like /tmp. */
    const bool replaces = stat(path, &old) == 0;
    if ((!replaces && errno != ENOENT) || !follow_links(path, target))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot write %s", name.text);
    if (replaces && !S_ISREG(old.st_mode))
        return error_set(err, UNIQD_E_INVALID, "cannot write %s: it is not a regular file",
                         name.text);
    const mode_t mode = replaces ? old.st_mode & ACCESSPERMS : mode_of_new_files();
    if ((replaces && access(target, W_OK) != 0) ||
        !write_temp(target, mode, least_bytes, write_contents, contents) ||
        rename(temp_path, target) != 0) {
        error_format_errno(err, "cannot write %s", name.text);
        remove_temp();
        return UNIQD_E_SYSTEM;
    }
    temp_exists = false;
    return UNIQD_OK;
}

static uniqd_status prepare_members(struct file_to_save *contents, uniqd_error *err) {
    contents->members = calloc(contents->count + 1, sizeof *contents->members);
    if (!contents->members) return error_set(err, UNIQD_E_NOMEM, "no memory to save the answer");
    for (unsigned i = 0; i < contents->count; i++) {
        struct array *array = contents->items[i].array;
        TRY(array_export(array, err));
        contents->members[i] = (struct npz_member){contents->items[i].name, .data = array->data,
                                                   .bytes = array->length * array->stride};
        TRY(npy_make_header(array, &contents->members[i].header, err));
    }
    return UNIQD_OK;
}

uniqd_status save_arrays(const char *path, const struct saved *items, unsigned count,
                         uniqd_error *err) {
    TRY(save_check_count(path, items, count, err));
    for (unsigned i = 0; i < count; i++)
        if (items[i].array->columns) TRY(array_export(items[i].array, err));
    struct file_to_save contents = {text_ends_with(path, ".npz"), count, .items = items};
    uniqd_status status = text_ends_with(path, ".safetensors")
                              ? safetensors_prepare(items, count, &contents.tensors_header, err)
                              : prepare_members(&contents, err);
    uint64_t bytes = 0;
    for (unsigned i = 0; i < count; i++) bytes += items[i].array->length * items[i].array->stride;
    progress_begin("writing", path, bytes);
    if (status == UNIQD_OK) status = save_file(path, bytes, write_arrays, &contents, err);
    for (unsigned i = 0; contents.members && i < count; i++) free(contents.members[i].header.data);
    free(contents.members);
    free(contents.tensors_header);
    return status;
}
