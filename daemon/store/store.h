/* The folder that holds the named arrays, one immutable file each. docs/protocol.md has the
 * format.
 *
 * Everything in daemon/store/ blocks unless it says otherwise, and may be called on any thread.
 * Who may do what, quotas, and the order of two changes to one name are the caller's business.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "daemon/store/format.h"

/* For the other modules of this folder. */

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

/* For the layers above. */

/* Makes DIR/arrays inside a state folder that exists, and locks it: UNIQD_E_UNAVAILABLE if another
 * daemon has it. Also guards the process against SIGBUS in stored files, for which no thread that
 * reads one may block that signal. */
uniqd_status store_open(const char *state_dir, struct store **out, uniqd_error *err);
/* After its puts have ended; open files outlive it. Accepts NULL. */
void store_close(struct store *store);

/* Before the first put: deletes what unfinished puts left, and reports each array in any order,
 * from its header alone. It stops at the first failure of found(). */
uniqd_status store_enumerate(struct store *store,
                             uniqd_status (*found)(void *context, const struct store_entry *entry,
                                                   uniqd_error *err),
                             void *context, uniqd_error *err);

/* Durably, damaged or not. UNIQD_E_NOT_FOUND if there is none. */
uniqd_status store_remove(struct store *store, const struct store_key *key, uniqd_error *err);

/* Does not block. The message points into the entry, and has no owner. */
void store_entry_encode(const struct store_entry *entry, Uniqd__Entry *out);
