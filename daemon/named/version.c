#include "daemon/named/version.h"

#include <stdlib.h>

#include "daemon/device/disposal.h"
#include "daemon/memory/cache.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

static void close_now(void *file) { store_file_close(*(struct store_file **)file); }

static void drop_copies(struct version *version) {
    const uint32_t count = version->file ? store_file_entry(version->file)->member_count : 0;
    for (uint32_t i = 0; i < count; i++)
        if (version->members[i].copy) copy_evict(version->members[i].copy);
}

static void set_idle(struct version *version, bool is_idle) {
    if (is_idle == version->is_idle) return;
    version->is_idle = is_idle;
    struct idle_files *files = &version->descriptor.user->idle_files[version->memory.amount > 0];
    if (is_idle) {
        version->idle_since_us = now_us();
        TAILQ_INSERT_TAIL(files, version, in_idle);
    } else {
        TAILQ_REMOVE(files, version, in_idle);
    }
}

static void close_file(struct version *version) {
    if (!version->file) return;
    set_idle(version, false);
    version->descriptor.user->users->open_named_files--;
    drop_copies(version);
    dispose(version->descriptor.user->users->workers.loop, NULL, close_now, (void *)&version->file,
            sizeof(struct store_file *));
    version->file = NULL;
    free(version->members);
    version->members = NULL;
    charge_release(&version->descriptor);
    charge_release(&version->memory);
}

struct version *version_ref(struct version *version) {
    set_idle(version, false);
    version->references++;
    return version;
}

void version_unref(struct version *version) {
    if (!version) return;
    if (--version->references) {
        set_idle(version, version->references == 1 && !version->is_retired && version->file);
        return;
    }
    close_file(version);
    free(version);
}

/* The daemon's total does not change, so only the quota counts. */
static bool can_pay_for_disk(const struct version *version, struct user *user) {
    return user == version->disk.user ||
           charge_shortage(charge_for(user, ACCOUNT_DISK, version->entry.bytes)) != OVER_QUOTA;
}

static void set_payer(struct version *version, const struct view *view) {
    version->payer = view;
    charge_release(&version->disk);
    if (view)
        charge_force(&version->disk, charge_for(view->user, ACCOUNT_DISK, version->entry.bytes));
}

/* The caller holds a reference. */
static void find_payer(struct version *version) {
    struct view *view;
    while ((view = LIST_FIRST(&version->views)) && !can_pay_for_disk(version, view->user)) {
        LIST_REMOVE(view, link);
        view->is_revoked = true;
        view->revoke(view->owner);
    }
    set_payer(version, view);
}

void version_retire(struct version *version) {
    version->is_retired = true;
    drop_copies(version);
    charge_release(&version->name);
    find_payer(version);
    version_unref(version);
}

/* Of that user's or, with NULL, of anyone's. */
static struct version *longest_idle(struct users *users, const struct user *only,
                                    bool must_hold_memory) {
    struct version *longest = NULL;
    const struct user *user;
    LIST_FOREACH (user, &users->all, link) {
        if (only && user != only) continue;
        for (size_t i = must_hold_memory; i < COUNT_OF(user->idle_files); i++) {
            struct version *first = TAILQ_FIRST(&user->idle_files[i]);
            if (first && (!longest || first->idle_since_us < longest->idle_since_us))
                longest = first;
        }
    }
    return longest;
}

bool version_close_one_idle(struct users *users, uint64_t since_us) {
    struct version *version = longest_idle(users, NULL, false);
    if (!version || version->idle_since_us > since_us) return false;
    close_file(version);
    return true;
}

bool version_reclaim(struct user *user, enum account account, bool own_only) {
    if (account != ACCOUNT_FILES && account != ACCOUNT_HOST) return false;
    struct version *version =
        longest_idle(user->users, own_only ? user : NULL, account == ACCOUNT_HOST);
    if (version) close_file(version);
    return version != NULL;
}

bool entry_is_visible(const struct store_entry *entry, const struct user *user) {
    return entry->is_public || user_oversees(user, entry->key.uid);
}

uniqd_status no_such_name(const char *name, uniqd_error *err) {
    return error_set(err, UNIQD_E_NOT_FOUND, "there is no array named '%s'%s", name,
                     strchr(name, '/') ? ", or it is private" : "");
}

static uniqd_status note_damage(struct version *version, uniqd_status status,
                                const uniqd_error *error) {
    if (status != UNIQD_E_DAMAGED) return status;
    if (!version->entry.damage.message[0])
        log_warning("uid %u: %s", version->entry.key.uid, error->message);
    version->entry.damage = *error;
    return status;
}

uniqd_status version_check(struct version *version, uniqd_error *err) {
    return note_damage(version, store_file_check(version->file, err), err);
}

uniqd_status view_open(struct view *view, uniqd_error *err) {
    struct version *version = view->version;
    if (version->is_retired && !version->payer) {
        if (!can_pay_for_disk(version, view->user)) {
            view->version = NULL;
            return view_explain_revocation(view->user, err);
        }
        set_payer(version, view);
    }
    version_ref(version);
    user_ref(view->user);
    LIST_INSERT_HEAD(&version->views, view, link);
    return UNIQD_OK;
}

void view_close(struct view *view) {
    struct version *version = view->version;
    if (!version) return;
    view->version = NULL;
    if (!view->is_revoked) LIST_REMOVE(view, link);
    if (view == version->payer) find_payer(version);
    version_unref(version);
    user_unref(view->user);
}

uniqd_status view_explain_revocation(const struct user *user, uniqd_error *err) {
    return error_set(err, UNIQD_E_CHANGED,
                     "the named array was replaced or removed, and uid %u has too little disk left "
                     "to keep the old version (%s)",
                     user->uid, limit_name(LIMIT_USER_DISK));
}

static struct disk_read *read_of(struct work_item *item) {
    return CONTAINER_OF(item, struct disk_read, item);
}

static void open_file(struct work_item *item) {
    struct disk_read *reading = read_of(item);
    const struct version *version = reading->version;
    reading->status = store_file_open(version->store, &version->entry.key, &reading->open_bytes,
                                      &reading->opened, &reading->error);
}

/* The limit on open files bounds the smallest. */
static bool is_charged(uint64_t open_bytes) { return open_bytes > CHARGE_UNIT; }

static uniqd_status adopt_file(struct disk_read *reading) {
    struct version *version = reading->version;
    const uint32_t count = store_file_entry(reading->opened)->member_count;
    version->members = calloc(MAX(count, 1), sizeof *version->members);
    if (!version->members)
        return error_set(&reading->error, UNIQD_E_NOMEM, "the daemon has no memory for an array");
    version->file = reading->opened;
    reading->opened = NULL;
    version->descriptor = charge_move(&reading->descriptor);
    struct user *opener = version->descriptor.user;
    opener->users->open_named_files++;
    if (is_charged(reading->open_bytes)) /* no more than the reading has taken */
        charge_force(&version->memory, charge_for(opener, ACCOUNT_HOST, reading->open_bytes));
    return UNIQD_OK;
}

static void release_charges(struct disk_read *reading) {
    charge_release(&reading->descriptor);
    charge_release(&reading->memory);
}

static void after_reading(struct work_item *item) {
    struct disk_read *reading = read_of(item);
    /* Another reader may have opened it meanwhile. */
    if (reading->opened && !reading->version->file) reading->status = adopt_file(reading);
    store_file_close(reading->opened);
    release_charges(reading);
    if (reading->open_bytes) reading->version->open_bytes = reading->open_bytes;
    if (reading->status == UNIQD_E_AGAIN) reading->status = UNIQD_OK; /* with more memory */
    reading->done(reading, note_damage(reading->version, reading->status, &reading->error),
                  &reading->error);
}

static void prepare(struct disk_read *reading, struct version *version,
                    void (*run)(struct work_item *)) {
    *reading = (struct disk_read){
        .done = reading->done, .item = {.run = run, .done = after_reading}, .version = version};
}

uniqd_status disk_read_open(struct disk_read *reading, struct version *version, struct user *user,
                            const char *name, uniqd_error *err) {
    /* What was opened may be a replacement that is just landing, and private. */
    if (version->file)
        return entry_is_visible(store_file_entry(version->file), user) ? UNIQD_OK
                                                                       : no_such_name(name, err);
    prepare(reading, version, open_file);
    reading->open_bytes = MAX(version->open_bytes, CHARGE_UNIT);
    uniqd_status status =
        charge_take(&reading->descriptor, charge_for(user, ACCOUNT_FILES, 1), "the array", err);
    if (status == UNIQD_OK && is_charged(reading->open_bytes))
        status = charge_take(&reading->memory, charge_for(user, ACCOUNT_HOST, reading->open_bytes),
                             "the array's table of members", err);
    if (status != UNIQD_OK) {
        release_charges(reading);
        return status;
    }
    work_start(&reading->item, user, WORK_PIN_OR_DISK);
    return UNIQD_E_AGAIN;
}

static void verify_chunk(struct work_item *item) {
    struct disk_read *reading = read_of(item);
    reading->status =
        store_file_verify(reading->version->file, reading->data, reading->bytes, &reading->error);
}

uniqd_status disk_read_verify(struct disk_read *reading, struct version *version, struct user *user,
                              const char *data, uint64_t bytes) {
    for (uint64_t start = 0; start < bytes; start += DISK_CHUNK_BYTES) {
        const uint64_t chunk = MIN(bytes - start, DISK_CHUNK_BYTES);
        if (store_file_is_verified(version->file, data + start, chunk)) continue;
        prepare(reading, version, verify_chunk);
        reading->data = data + start;
        reading->bytes = chunk;
        work_start(&reading->item, user, WORK_PIN_OR_DISK);
        return UNIQD_E_AGAIN;
    }
    return UNIQD_OK;
}

bool disk_read_withdraw(struct disk_read *reading) {
    if (!work_withdraw(&reading->item)) return false;
    release_charges(reading);
    return true;
}
