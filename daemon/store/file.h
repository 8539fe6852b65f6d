/* Reading a named array: a read-only mapping that outlives the array's replacement or removal.
 *
 * A reader finds a member, verifies what it will read, reads, and calls store_file_check() before
 * it trusts what it read. Threads may share a file. Each file holds a descriptor.
 */
#pragma once

#include "daemon/store/store.h"

struct store_file;

/* Verifies the header and the table of members, but no data. UNIQD_E_NOT_FOUND or UNIQD_E_DAMAGED,
 * which is also the status for a newer format. Only format 1's padded text is read at once, since
 * it is converted into memory.
 *
 * It takes no more host memory than *memory, the mapping aside, and sets that to what it took. If
 * that is too little it gives UNIQD_E_AGAIN, and sets a larger amount to try. */
uniqd_status store_file_open(struct store *store, const struct store_key *key, uint64_t *memory,
                             struct store_file **out, uniqd_error *err);
/* Accepts NULL. */
void store_file_close(struct store_file *file);

/* Verifies the blocks that hold these bytes of the mapping, but for those that passed before. Call
 * it on a few MiB at a time to work in chunks. One bad block damages the whole file. */
uniqd_status store_file_verify(struct store_file *file, const void *data, uint64_t bytes,
                               uniqd_error *err);

/* The rest does not block. */

bool store_file_is_verified(const struct store_file *file, const void *data, uint64_t bytes);

/* UNIQD_E_DAMAGED if a block has failed, a read has faulted (it then gave zeros), or the file has
 * been cut short or written to since it was opened. It costs one fstat(). */
uniqd_status store_file_check(struct store_file *file, uniqd_error *err);

const struct store_entry *store_file_entry(const struct store_file *file);

/* The member that a reference means, by its member, form and version; else UNIQD_E_CHANGED. */
uniqd_status store_file_find(const struct store_file *file, const uniqd_reference *reference,
                             const struct store_member **out, uniqd_error *err);

/* Sets the members of a Contents: from that index on, as many as fit. They point into the file. */
void store_file_page(const struct store_file *file, uint32_t first, Uniqd__Contents *out);
