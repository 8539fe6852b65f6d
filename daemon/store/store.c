#include "daemon/store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "daemon/util/guard.h"
#include "proto/util/error.h"

#define SUFFIX ".uqa"

_Static_assert(sizeof "4294967295-" SUFFIX + (size_t)2 * UNIQD_MAX_NAME <= sizeof(struct file_name),
               "the longest name must fit a file's");

struct file_name file_name_of(const struct store_key *key) {
    static const char digits[] = "0123456789abcdef";
    struct file_name name;
    char *at = name.text + snprintf(name.text, sizeof name.text, "%u-", key->uid);
    for (const uint8_t *byte = (const uint8_t *)key->name; *byte; byte++) {
        *at++ = digits[*byte >> 4];
        *at++ = digits[*byte & 15];
    }
    memcpy(at, SUFFIX, sizeof SUFFIX);
    return name;
}

/* False for a file that is none of the store's. */
static bool key_of_file(const char *file_name, struct store_key *out) {
    char *dash;
    *out = (struct store_key){.uid = (uid_t)strtoul(file_name, &dash, 10)};
    if (*dash != '-') return false;
    const char *hex = dash + 1;
    const size_t length = MIN(strcspn(hex, ".") / 2, UNIQD_MAX_NAME);
    for (size_t i = 0; i < length; i++)
        out->name[i] = (char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    /* Each key has one spelling, so this catches whatever the loose reading above let by. */
    return name_check(text_encode(out->name), NULL) == UNIQD_OK &&
           strcmp(file_name_of(out).text, file_name) == 0;
}

static uniqd_status no_such_array(const struct store_key *key, uniqd_error *err) {
    return error_set(err, UNIQD_E_NOT_FOUND, "there is no array %s", quote(key->name).text);
}

uniqd_status folder_open_file(const struct store *store, const struct store_key *key,
                              struct opened_file *out, uniqd_error *err) {
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    *out = (struct opened_file){.fd = openat(store->folder, file_name_of(key).text, flags)};
    if (out->fd < 0 && errno == ENOENT) return no_such_array(key, err);
    if (out->fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open the array %s",
                                quote(key->name).text);
    if (out->fd < 0 || fstat(out->fd, &out->facts) != 0)
        return error_from_errno(err, UNIQD_E_DAMAGED, "its file cannot be opened");
    if (!S_ISREG(out->facts.st_mode))
        return error_set(err, UNIQD_E_DAMAGED, "its file is not a regular file");
    return header_read(out->fd, (uint64_t)out->facts.st_size, &out->header, err);
}

/* The daemon may have made any of them. One that it cannot open, or another disk's, it did not. */
static bool sync_parents(int folder, const struct stat *facts) {
    const int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0) return errno == EACCES;
    struct stat above;
    bool is_done = fstat(parent, &above) == 0;
    if (is_done && above.st_dev == facts->st_dev && above.st_ino != facts->st_ino)
        is_done = (fsync(parent) == 0 || errno == EROFS) && sync_parents(parent, &above);
    close(parent);
    return is_done;
}

uniqd_status folder_sync(struct store *store, uniqd_error *err) {
    struct stat facts;
    if (!store->parents_are_synced && fstat(store->folder, &facts) == 0 &&
        sync_parents(store->folder, &facts))
        store->parents_are_synced = true;
    if (store->parents_are_synced && fsync(store->folder) == 0) return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_SYSTEM,
                            "the change was made, but a power cut may undo it: cannot sync the "
                            "state folder");
}

static uniqd_status lock_folder(struct store *store, const char *state_dir, uniqd_error *err) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/arrays", state_dir) >= (int)sizeof path)
        return error_set(err, UNIQD_E_INVALID, "the state folder's path is too long");
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make the folder %s", path);
    store->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open %s", path);
    if (flock(store->folder, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? error_set(err, UNIQD_E_UNAVAILABLE,
                               "another uniqd is already using the state folder %s", state_dir)
                   : error_from_errno(err, UNIQD_E_SYSTEM, "cannot lock %s", path);
    struct stat facts;
    if (fstat(store->folder, &facts) != 0 ||
        (facts.st_mode & (S_IRWXG | S_IRWXO) && fchmod(store->folder, S_IRWXU) != 0))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make %s private", path);
    return UNIQD_OK;
}

uniqd_status store_open(const char *state_dir, struct store **out, uniqd_error *err) {
    struct store *store = calloc(1, sizeof *store);
    if (!store) return error_set(err, UNIQD_E_NOMEM, "no memory for the store");
    store->folder = -1;
    guard_install();
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file sizes fails the put, not the daemon */
    const uniqd_status status = lock_folder(store, state_dir, err);
    if (status == UNIQD_OK) *out = store;
    else store_close(store);
    return status;
}

void store_close(struct store *store) {
    if (store && store->folder >= 0) close(store->folder);
    free(store);
}

static uniqd_status read_entry(const struct store *store, const struct store_key *key,
                               struct store_entry *out, uniqd_error *err) {
    struct opened_file file;
    uniqd_error why;
    const uniqd_status status = folder_open_file(store, key, &file, &why);
    if (file.fd >= 0) close(file.fd);
    if (status == UNIQD_OK) *out = header_entry(&file.header, key);
    else if (status != UNIQD_E_DAMAGED) return error_set(err, status, "%s", why.message);
    else
        *out = (struct store_entry){*key, .bytes = (uint64_t)file.facts.st_size,
                                    .stored_at = file.facts.st_mtime, .damage = why};
    return UNIQD_OK;
}

uniqd_status store_enumerate(struct store *store,
                             uniqd_status (*found)(void *context, const struct store_entry *entry,
                                                   uniqd_error *err),
                             void *context, uniqd_error *err) {
    struct dirent **files;
    const int count = scandirat(store->folder, ".", &files, NULL, NULL);
    if (count < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot list the named arrays");
    uniqd_status status = UNIQD_OK;
    for (int i = 0; i < count; i++) {
        const char *name = files[i]->d_name;
        struct store_key key;
        struct store_entry entry;
        if (after_prefix(name, UNFINISHED_PREFIX)) unlinkat(store->folder, name, 0);
        if (status == UNIQD_OK && key_of_file(name, &key)) {
            status = read_entry(store, &key, &entry, err);
            if (status == UNIQD_OK) status = found(context, &entry, err);
        }
        free(files[i]);
    }
    free((void *)files);
    return status;
}

uniqd_status store_remove(struct store *store, const struct store_key *key, uniqd_error *err) {
    if (unlinkat(store->folder, file_name_of(key).text, 0) == 0) return folder_sync(store, err);
    if (errno == ENOENT) return no_such_array(key, err);
    return error_from_errno(err, UNIQD_E_SYSTEM, "cannot remove the array %s",
                            quote(key->name).text);
}

void store_entry_encode(const struct store_entry *entry, Uniqd__Entry *out) {
    *out = (Uniqd__Entry)UNIQD__ENTRY__INIT;
    out->name = text_encode(entry->key.name);
    out->uid = entry->key.uid;
    out->is_public = entry->is_public;
    out->bytes = entry->bytes;
    out->member_count = entry->member_count;
    out->stored_at = entry->stored_at;
    out->version = entry->version;
    out->damage = (char *)entry->damage.message;
}
