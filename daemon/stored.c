#include "daemon/stored.h"

#include <stdlib.h>

#include "daemon/cache.h"
#include "daemon/disposal.h"
#include "daemon/log.h"
#include "proto/util/error.h"

static void close_now(void *file) { store_file_close(*(struct store_file **)file); }

static void drop_copies(struct stored *stored) {
    const uint32_t count = stored->file ? store_file_entry(stored->file)->member_count : 0;
    for (uint32_t i = 0; i < count; i++)
        if (stored->members[i].copy) copy_evict(stored->members[i].copy);
}

static void set_idle(struct stored *stored, bool is_idle) {
    if (is_idle == stored->is_idle) return;
    stored->is_idle = is_idle;
    struct idle_files *files = &stored->descriptor.user->idle_files[stored->memory.amount > 0];
    if (is_idle) {
        stored->idle_since_us = now_us();
        TAILQ_INSERT_TAIL(files, stored, in_idle);
    } else {
        TAILQ_REMOVE(files, stored, in_idle);
    }
}

static void close_file(struct stored *stored) {
    if (!stored->file) return;
    set_idle(stored, false);
    stored->descriptor.user->users->open_named_files--;
    drop_copies(stored);
    dispose(stored->descriptor.user->users->errands.loop, NULL, close_now, (void *)&stored->file,
            sizeof(struct store_file *));
    stored->file = NULL;
    free(stored->members);
    stored->members = NULL;
    charge_release(&stored->descriptor);
    charge_release(&stored->memory);
}

struct stored *stored_ref(struct stored *stored) {
    set_idle(stored, false);
    stored->references++;
    return stored;
}

void stored_unref(struct stored *stored) {
    if (!stored) return;
    if (--stored->references) {
        set_idle(stored, stored->references == 1 && !stored->is_retired && stored->file);
        return;
    }
    close_file(stored);
    free(stored);
}

/* The daemon's total does not change, so only the quota counts. */
static bool can_pay_for_disk(const struct stored *stored, struct user *user) {
    return user == stored->disk.user ||
           charge_shortage(charge_for(user, ACCOUNT_DISK, stored->entry.bytes)) != OVER_QUOTA;
}

static void set_payer(struct stored *stored, const struct view *view) {
    stored->payer = view;
    charge_release(&stored->disk);
    if (view)
        charge_force(&stored->disk, charge_for(view->user, ACCOUNT_DISK, stored->entry.bytes));
}

/* The caller holds a reference. */
static void find_payer(struct stored *stored) {
    struct view *view;
    while ((view = LIST_FIRST(&stored->views)) && !can_pay_for_disk(stored, view->user)) {
        LIST_REMOVE(view, link);
        view->is_revoked = true;
        view->revoke(view->owner);
    }
    set_payer(stored, view);
}

void stored_retire(struct stored *stored) {
    stored->is_retired = true;
    drop_copies(stored);
    charge_release(&stored->name);
    find_payer(stored);
    stored_unref(stored);
}

/* Of that user's or, with NULL, of anyone's. */
static struct stored *longest_idle(struct users *users, const struct user *only,
                                   bool must_hold_memory) {
    struct stored *longest = NULL;
    const struct user *user;
    LIST_FOREACH (user, &users->all, link) {
        if (only && user != only) continue;
        for (size_t i = must_hold_memory; i < COUNT_OF(user->idle_files); i++) {
            struct stored *first = TAILQ_FIRST(&user->idle_files[i]);
            if (first && (!longest || first->idle_since_us < longest->idle_since_us))
                longest = first;
        }
    }
    return longest;
}

bool stored_close_one_idle(struct users *users, uint64_t since_us) {
    struct stored *stored = longest_idle(users, NULL, false);
    if (!stored || stored->idle_since_us > since_us) return false;
    close_file(stored);
    return true;
}

bool stored_reclaim(struct user *user, enum account account, bool own_only) {
    if (account != ACCOUNT_FILES && account != ACCOUNT_HOST) return false;
    struct stored *stored =
        longest_idle(user->users, own_only ? user : NULL, account == ACCOUNT_HOST);
    if (stored) close_file(stored);
    return stored != NULL;
}

bool entry_is_visible(const struct store_entry *entry, const struct user *user) {
    return entry->is_public || user_oversees(user, entry->key.uid);
}

uniqd_status no_such_name(const char *name, uniqd_error *err) {
    return error_set(err, UNIQD_E_NOT_FOUND, "there is no array named '%s'%s", name,
                     strchr(name, '/') ? ", or it is private" : "");
}

static uniqd_status note_damage(struct stored *stored, uniqd_status status,
                                const uniqd_error *error) {
    if (status != UNIQD_E_DAMAGED) return status;
    if (!stored->entry.damage.message[0])
        log_warning("uid %u: %s", stored->entry.key.uid, error->message);
    stored->entry.damage = *error;
    return status;
}

uniqd_status stored_check(struct stored *stored, uniqd_error *err) {
    return note_damage(stored, store_file_check(stored->file, err), err);
}

uniqd_status view_open(struct view *view, uniqd_error *err) {
    struct stored *stored = view->stored;
    if (stored->is_retired && !stored->payer) {
        if (!can_pay_for_disk(stored, view->user)) {
            view->stored = NULL;
            return view_explain_revocation(view->user, err);
        }
        set_payer(stored, view);
    }
    stored_ref(stored);
    user_ref(view->user);
    LIST_INSERT_HEAD(&stored->views, view, link);
    return UNIQD_OK;
}

void view_close(struct view *view) {
    struct stored *stored = view->stored;
    if (!stored) return;
    view->stored = NULL;
    if (!view->is_revoked) LIST_REMOVE(view, link);
    if (view == stored->payer) find_payer(stored);
    stored_unref(stored);
    user_unref(view->user);
}

uniqd_status view_explain_revocation(const struct user *user, uniqd_error *err) {
    return error_set(err, UNIQD_E_CHANGED,
                     "the named array was replaced or removed, and uid %u has too little disk left "
                     "to keep the old version (%s)",
                     user->uid, limit_name(LIMIT_USER_DISK));
}

static struct reading *reading_of(struct errand *errand) {
    return CONTAINER_OF(errand, struct reading, errand);
}

static void open_file(struct errand *errand) {
    struct reading *reading = reading_of(errand);
    const struct stored *stored = reading->stored;
    reading->status = store_file_open(stored->store, &stored->entry.key, &reading->open_bytes,
                                      &reading->opened, &reading->error);
}

/* The limit on open files bounds the smallest. */
static bool is_charged(uint64_t open_bytes) { return open_bytes > CHARGE_UNIT; }

static uniqd_status adopt_file(struct reading *reading) {
    struct stored *stored = reading->stored;
    const uint32_t count = store_file_entry(reading->opened)->member_count;
    stored->members = calloc(MAX(count, 1), sizeof *stored->members);
    if (!stored->members)
        return error_set(&reading->error, UNIQD_E_NOMEM, "the daemon has no memory for an array");
    stored->file = reading->opened;
    reading->opened = NULL;
    stored->descriptor = charge_move(&reading->descriptor);
    struct user *opener = stored->descriptor.user;
    opener->users->open_named_files++;
    if (is_charged(reading->open_bytes)) /* no more than the reading has taken */
        charge_force(&stored->memory, charge_for(opener, ACCOUNT_HOST, reading->open_bytes));
    return UNIQD_OK;
}

static void release_charges(struct reading *reading) {
    charge_release(&reading->descriptor);
    charge_release(&reading->memory);
}

static void after_reading(struct errand *errand) {
    struct reading *reading = reading_of(errand);
    /* Another reader may have opened it meanwhile. */
    if (reading->opened && !reading->stored->file) reading->status = adopt_file(reading);
    store_file_close(reading->opened);
    release_charges(reading);
    if (reading->open_bytes) reading->stored->open_bytes = reading->open_bytes;
    if (reading->status == UNIQD_E_AGAIN) reading->status = UNIQD_OK; /* with more memory */
    reading->done(reading, note_damage(reading->stored, reading->status, &reading->error),
                  &reading->error);
}

static void prepare(struct reading *reading, struct stored *stored, void (*run)(struct errand *)) {
    *reading = (struct reading){
        .done = reading->done, .errand = {.run = run, .done = after_reading}, .stored = stored};
}

uniqd_status reading_open(struct reading *reading, struct stored *stored, struct user *user,
                          const char *name, uniqd_error *err) {
    /* What was opened may be a replacement that is just landing, and private. */
    if (stored->file)
        return entry_is_visible(store_file_entry(stored->file), user) ? UNIQD_OK
                                                                      : no_such_name(name, err);
    prepare(reading, stored, open_file);
    reading->open_bytes = MAX(stored->open_bytes, CHARGE_UNIT);
    uniqd_status status =
        charge_take(&reading->descriptor, charge_for(user, ACCOUNT_FILES, 1), "the array", err);
    if (status == UNIQD_OK && is_charged(reading->open_bytes))
        status = charge_take(&reading->memory, charge_for(user, ACCOUNT_HOST, reading->open_bytes),
                             "the array's table of members", err);
    if (status != UNIQD_OK) {
        release_charges(reading);
        return status;
    }
    errand_start(&reading->errand, user, ERRAND_PIN_OR_DISK);
    return UNIQD_E_AGAIN;
}

static void verify_piece(struct errand *errand) {
    struct reading *reading = reading_of(errand);
    reading->status =
        store_file_verify(reading->stored->file, reading->data, reading->bytes, &reading->error);
}

uniqd_status reading_verify(struct reading *reading, struct stored *stored, struct user *user,
                            const char *data, uint64_t bytes) {
    for (uint64_t start = 0; start < bytes; start += DISK_PIECE_BYTES) {
        const uint64_t piece = MIN(bytes - start, DISK_PIECE_BYTES);
        if (store_file_is_verified(stored->file, data + start, piece)) continue;
        prepare(reading, stored, verify_piece);
        reading->data = data + start;
        reading->bytes = piece;
        errand_start(&reading->errand, user, ERRAND_PIN_OR_DISK);
        return UNIQD_E_AGAIN;
    }
    return UNIQD_OK;
}

bool reading_withdraw(struct reading *reading) {
    if (!errand_withdraw(&reading->errand)) return false;
    release_charges(reading);
    return true;
}
