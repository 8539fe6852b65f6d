/* One version of a named array, which lasts while its name, a job or a handle refers to it.
 *
 * Its file is opened when first read, and closed again once it has been idle.
 */
#pragma once

#include "daemon/memory/cache.h"
#include "daemon/store/file.h"

struct version {
    unsigned references;
    struct store *store;
    struct store_entry entry;
    bool is_retired; /* replaced or removed */
    struct charge name, disk;
    RB_ENTRY(version) in_all, in_public;
    LIST_HEAD(, member_view) views;
    const struct member_view *payer; /* of the disk, once it is retired */
    uint64_t open_bytes;             /* the memory that opening it is expected to take */

    struct store_file *file; /* or NULL, and then so is the rest */
    struct charge descriptor, memory;
    struct member_state {
        struct copy *copy;
        struct copy *tables[2]; /* as a set, on the CPU and on a GPU */
        bool was_used;
    } * members;
    bool is_idle; /* only its name refers to it, so it is in its opener's idle_files */
    TAILQ_ENTRY(version) in_idle;
    uint64_t idle_since_us;
};

/* What a job or a handle holds of one of its members.
 *
 * A retired version stays on the disk for the sake of its views, so one of their users pays for
 * it. A view whose user would have to, and has no quota left, is revoked.
 */
struct member_view {
    struct version *version;
    const struct store_member *member; /* a job's is NULL until the file is open */
    struct user *user;
    void (*revoke)(void *owner); /* must see to it that the view is closed soon */
    void *owner;
    bool is_revoked;
    LIST_ENTRY(member_view) link;
};

struct version *version_ref(struct version *version);
/* Accepts NULL. */
void version_unref(struct version *version);

/* Its name has let go of it. */
void version_retire(struct version *version);

/* Closes one file that has been idle since then, and gives whether there was one. */
bool version_close_one_idle(struct users *users, uint64_t since_us);
/* For the accounting's reclaim(): closes one that gives back some of that account. */
bool version_reclaim(struct user *user, enum account account, bool own_only);

/* To anyone else, a private array is one that does not exist. */
bool entry_is_visible(const struct store_entry *entry, struct viewer viewer);
uniqd_status no_such_name(const char *name, uniqd_error *err);

/* Records and logs UNIQD_E_DAMAGED. Gives the status. */
uniqd_status version_note_damage(struct version *version, uniqd_status status,
                                 const uniqd_error *error);
/* For an open file: whether what has been read from it is valid. */
uniqd_status version_check(struct version *version, uniqd_error *err);

/* Fill in all up to the owner first. It takes its own references. */
uniqd_status view_open(struct member_view *view, uniqd_error *err);
/* Leaves it with no version. Accepts one that has none. */
void view_close(struct member_view *view);
/* Why a view was revoked. */
uniqd_status view_explain_revocation(const struct user *user, uniqd_error *err);

/* A read-only buffer that holds a view, for a handle. */
uniqd_status view_buffer_new(struct device *cpu, struct user *user, struct version *version,
                             const struct store_member *member, struct buffer **out,
                             uniqd_error *err);
/* NULL for a buffer of another kind. */
const struct member_view *view_of(const struct buffer *buffer);
