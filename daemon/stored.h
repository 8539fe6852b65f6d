/* One version of a named array, which lasts while its name, a job or a handle refers to it.
 *
 * Its file is opened when first read, and closed again once it has been idle.
 */
#pragma once

#include "daemon/store/file.h"
#include "daemon/user.h"

struct stored {
    unsigned references;
    struct store *store;
    struct store_entry entry;
    bool is_retired; /* replaced or removed */
    struct charge name, disk;
    LIST_HEAD(, view) views;

    struct store_file *file; /* or NULL, and then so is the rest */
    struct charge descriptor, memory;
    struct member_state {
        struct copy *copy;
        bool was_used;
    } * members;
    uint64_t used_us;
};

/* What a handle to one of its members holds. */
struct view {
    struct stored *stored;
    const struct store_member *member;
    struct user *user;
    LIST_ENTRY(view) link;
};

struct stored *stored_ref(struct stored *stored);
/* Accepts NULL. */
void stored_unref(struct stored *stored);

/* Its name has let go of it. */
void stored_retire(struct stored *stored);
/* If only its name and its copies refer to it. */
void stored_close_if_unused(struct stored *stored);

/* To anyone else, a private array is one that does not exist. */
bool entry_is_visible(const struct store_entry *entry, const struct user *user);
uniqd_status no_such_name(const char *name, uniqd_error *err);

/* For an open file: whether what has been read from it can be believed. */
uniqd_status stored_check(struct stored *stored, uniqd_error *err);

void view_open(struct view *view, struct stored *stored, const struct store_member *member,
               struct user *user);
void view_close(struct view *view);

/* Disk work towards reading it, which its caller keeps alive until done is called. */
struct reading {
    void (*done)(struct reading *reading, uniqd_status status, const uniqd_error *error);
    struct errand errand;
    struct stored *stored;
    const char *data;
    uint64_t bytes;
    struct store_file *opened;
    struct charge descriptor;
    uniqd_status status;
    uniqd_error error;
};

/* Each gives UNIQD_OK if there is nothing to do, or UNIQD_E_AGAIN when it has started an errand for
 * some of the work; call it again when that is done. The caller holds a reference. */
uniqd_status reading_open(struct reading *reading, struct stored *stored, struct user *user,
                          const char *name, uniqd_error *err);
uniqd_status reading_verify(struct reading *reading, struct stored *stored, struct user *user,
                            const char *data, uint64_t bytes);
/* As errand_withdraw(). */
bool reading_withdraw(struct reading *reading);

/* How much one errand reads, so that a user's others, and cancels, wait no longer than that. */
#define DISK_PIECE_BYTES (64 * MIB)
