/* Writing a named array. A put takes one call at a time, and after a failure only the abort. */
#pragma once

#include "daemon/store/store.h"

struct store_put;

uniqd_status store_put_begin(struct store *store, const struct store_key *key, bool is_public,
                             struct store_put **out, uniqd_error *err);

/* Checks and begins the next member. It does not block, and keeps nothing of the message, so it can
 * be called on the loop while the request is at hand. */
uniqd_status store_put_member(struct store_put *put, const Uniqd__Member *message,
                              uniqd_error *err);

/* Adds to the latest member. The data is read once, so it may be memory that a client can change.
 * UNIQD_E_DISK_FULL, here and at any other step, leaves the old version. */
uniqd_status store_put_append(struct store_put *put, const void *data, uint64_t bytes,
                              uniqd_error *err);

/* The size that the file will have once the members begun so far are whole: what to charge after
 * each store_put_member(). It bounds the put's memory too. Does not block. */
uint64_t store_put_size(const struct store_put *put);

/* Puts the array in place of the old one, so that it survives a crash or a power cut. Frees the put
 * whether or not it succeeds. out->version is 0 unless the file took the name, which it also has if
 * only the last step failed, the syncing of the folder. */
uniqd_status store_put_commit(struct store_put *put, struct store_entry *out, uniqd_error *err);

/* Deletes what was written, and frees the put. Accepts NULL. */
void store_put_abort(struct store_put *put);
