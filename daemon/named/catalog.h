/* The names of the stored arrays, in the order of uid and then name. */
#pragma once

#include "daemon/named/version.h"
#include "daemon/store/store.h"

struct catalog {
    struct users *users;
    struct store *store; /* NULL if the state folder cannot be used */
    uniqd_error no_store_reason;
    RB_HEAD(all_names, version) all;
    RB_HEAD(public_names, version) public;
    struct name_totals private_names;
};

/* A daemon that cannot have the folder logs why, and serves all but named arrays. */
void catalog_open(struct catalog *catalog, struct users *users, const char *state_dir);
void catalog_close(struct catalog *catalog);
uniqd_status catalog_check_usable(const struct catalog *catalog, uniqd_error *err);

struct version *catalog_at(struct catalog *catalog, const struct store_key *key);
/* The first array after the key that the user may see, or NULL. */
struct version *catalog_after(struct catalog *catalog, struct viewer viewer,
                              const struct store_key *key);
/* The sum of those that it may not. */
struct name_totals catalog_hidden_from(const struct catalog *catalog, struct viewer viewer);

/* NAME or USER/NAME, as that user may see it. Gives a reference. */
uniqd_status catalog_find(struct catalog *catalog, struct viewer viewer, ProtobufCBinaryData name,
                          struct version **out, uniqd_error *err);

/* Replaces any array of the entry's name. It takes over a version from malloc(), and so cannot fail
 * once the disk has changed. */
void catalog_enter(struct catalog *catalog, struct version *preallocated, struct user *owner,
                   const struct store_entry *entry);
void catalog_remove(struct catalog *catalog, const struct store_key *key);
