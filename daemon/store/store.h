/* The folder that holds the named arrays, one immutable file each. docs/named-arrays.md has the
 * format.
 *
 * Everything in daemon/store/ blocks unless it says otherwise, and may be called on any thread.
 * Who may do what, quotas, and the order of two changes to one name are the caller's business.
 */
#pragma once

#include "daemon/store/entry.h"

/* Makes DIR/arrays inside a state folder that exists, and locks it: UNIQD_E_UNAVAILABLE if another
 * daemon has it. Also guards the process against SIGBUS in stored files, for which no thread that
 * reads one may block that signal. */
uniqd_status store_open(const char *state_dir, struct store **out, uniqd_error *err);
/* After its puts have ended; open files outlive it. Accepts NULL. */
void store_close(struct store *store);

/* Before the first put: deletes what unfinished puts left, and reports each array in any order,
 * from its header alone. It stops at the first failure of found(). */
uniqd_status store_scan(struct store *store,
                        uniqd_status (*found)(void *context, const struct store_entry *entry,
                                              uniqd_error *err),
                        void *context, uniqd_error *err);

/* Durably, damaged or not. UNIQD_E_NOT_FOUND if there is none. */
uniqd_status store_remove(struct store *store, const struct store_key *key, uniqd_error *err);

/* Does not block. The message points into the entry, and has no owner. */
void store_entry_encode(const struct store_entry *entry, Uniqd__Entry *out);
