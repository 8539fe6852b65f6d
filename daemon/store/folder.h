/* What the parts of the store share: its folder, and the names of the files in it. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "daemon/store/format.h"

#define UNFINISHED_PREFIX "unfinished-"

struct store {
    int folder; /* holds the lock */
    atomic_bool parents_are_synced;
};

struct file_name {
    char text[NAME_MAX + 1];
};

/* UID-HEX.uqa. In hexadecimal, no name can mean anything to the file system. */
struct file_name file_name_of(const struct store_key *key);
/* False for a file that is none of the store's. */
bool key_of_file(const char *file_name, struct store_key *out);

struct opened_file {
    int fd;
    struct stat facts;
    struct store_header header;
};

/* Opens a file and reads its header. With UNIQD_E_DAMAGED the message is the cause alone. The
 * caller closes out->fd unless it is negative, whatever the status. */
uniqd_status folder_open_file(const struct store *store, const struct store_key *key,
                              struct opened_file *out, uniqd_error *err);

/* Makes the changes to its names durable, and with them the path to the folder itself. */
uniqd_status folder_sync(struct store *store, uniqd_error *err);

uniqd_status no_such_array(const struct store_key *key, uniqd_error *err);
