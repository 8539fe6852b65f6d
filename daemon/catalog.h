/* The names of the stored arrays, in the order of uid and then name. */
#pragma once

#include "daemon/stored.h"

struct catalog {
    struct users *users;
    struct store *store; /* NULL if the state folder cannot be used */
    uniqd_error no_store_reason;
    struct stored **all;
    size_t count, capacity;
    size_t promised; /* places kept for puts */
};

/* A daemon that cannot have the folder logs why, and serves all but named arrays. */
void catalog_open(struct catalog *catalog, struct users *users, const char *state_dir);
void catalog_close(struct catalog *catalog);
uniqd_status catalog_check_usable(const struct catalog *catalog, uniqd_error *err);

/* The index of the first array that comes after the key. */
size_t catalog_after(const struct catalog *catalog, const struct store_key *key);
struct stored *catalog_at(const struct catalog *catalog, const struct store_key *key);

/* NAME or USER/NAME, as that user may see it. Gives a reference. */
uniqd_status catalog_find(struct catalog *catalog, struct user *user, ProtobufCBinaryData name,
                          struct stored **out, uniqd_error *err);

/* Gets all that catalog_enter() needs, which cannot fail once the disk has changed. */
uniqd_status catalog_promise(struct catalog *catalog, struct stored **out, uniqd_error *err);
/* Takes what was promised. The entry replaces any array of its name; with NULL nothing changes. */
void catalog_enter(struct catalog *catalog, struct stored *promised, struct user *owner,
                   const struct store_entry *entry);
void catalog_remove(struct catalog *catalog, const struct store_key *key);

/* Closes the files that have not been used since then, and gives whether any is still open. */
bool catalog_close_unused(struct catalog *catalog, uint64_t since_us);
/* Closes unused files until the user can open another. */
void catalog_spare_descriptor(struct catalog *catalog, struct user *user);
