#include "daemon/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

bool key_of_file(const char *file_name, struct store_key *out) {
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

uniqd_status no_such_array(const struct store_key *key, uniqd_error *err) {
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
