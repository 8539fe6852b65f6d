#include "daemon/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "daemon/log.h"
#include "daemon/paths.h"
#include "proto/error.h"

static int compare_keys(const struct store_key *a, const struct store_key *b) {
    return a->uid != b->uid ? (a->uid > b->uid) - (a->uid < b->uid) : strcmp(a->name, b->name);
}

size_t catalog_after(const struct catalog *catalog, const struct store_key *key) {
    size_t low = 0, high = catalog->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (compare_keys(&catalog->all[middle]->entry.key, key) > 0) high = middle;
        else low = middle + 1;
    }
    return low;
}

struct stored *catalog_at(const struct catalog *catalog, const struct store_key *key) {
    const size_t after = catalog_after(catalog, key);
    struct stored *stored = after ? catalog->all[after - 1] : NULL;
    return stored && compare_keys(&stored->entry.key, key) == 0 ? stored : NULL;
}

uniqd_status catalog_promise(struct catalog *catalog, struct stored **out, uniqd_error *err) {
    if (catalog->count + catalog->promised == catalog->capacity) {
        const size_t capacity = MAX(2 * catalog->capacity, 64);
        void *grown = reallocarray((void *)catalog->all, capacity, sizeof(struct stored *));
        if (!grown) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a name");
        catalog->all = (struct stored **)grown;
        catalog->capacity = capacity;
    }
    *out = malloc(sizeof **out);
    if (!*out) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a name");
    catalog->promised++;
    return UNIQD_OK;
}

static void shift_tail(struct catalog *catalog, size_t from, size_t to) {
    memmove((void *)(catalog->all + to), (void *)(catalog->all + from),
            (catalog->count - from) * sizeof(struct stored *));
    catalog->count += to - from;
}

void catalog_remove(struct catalog *catalog, const struct store_key *key) {
    struct stored *stored = catalog_at(catalog, key);
    if (!stored) return;
    const size_t after = catalog_after(catalog, key);
    shift_tail(catalog, after, after - 1);
    stored_retire(stored);
}

void catalog_enter(struct catalog *catalog, struct stored *promised, struct user *owner,
                   const struct store_entry *entry) {
    catalog->promised--;
    if (!entry) {
        free(promised);
        return;
    }
    *promised = (struct stored){.references = 1, .store = catalog->store, .entry = *entry};
    charge_force(&promised->name, charge_for(owner, ACCOUNT_NAMES, 1));
    charge_force(&promised->disk, charge_for(owner, ACCOUNT_DISK, entry->bytes));
    catalog_remove(catalog, &entry->key);
    const size_t index = catalog_after(catalog, &entry->key);
    shift_tail(catalog, index, index + 1);
    catalog->all[index] = promised;
}

static uniqd_status on_found(void *context, const struct store_entry *entry, uniqd_error *err) {
    struct catalog *catalog = context;
    struct user *owner;
    TRY(user_join(catalog->users, entry->key.uid, &owner, err));
    if (owner->references == 1) look_up_login(owner->uid, owner->login);
    struct stored *stored;
    const uniqd_status status = catalog_promise(catalog, &stored, err);
    if (status == UNIQD_OK) catalog_enter(catalog, stored, owner, entry);
    if (entry->damage.message[0]) log_warning("uid %u: %s", owner->uid, entry->damage.message);
    user_unref(owner);
    return status;
}

static uniqd_status read_folder(struct catalog *catalog, const char *state_dir, uniqd_error *err) {
    struct statvfs disk;
    TRY(make_dirs(state_dir, 0700, err));
    if (statvfs(state_dir, &disk) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot use %s", state_dir);
    catalog->users->ledger.wholes[ACCOUNT_DISK] = (uint64_t)disk.f_blocks * disk.f_frsize;
    TRY(store_open(state_dir, &catalog->store, err));
    return store_scan(catalog->store, on_found, catalog, err);
}

void catalog_open(struct catalog *catalog, struct users *users, const char *state_dir) {
    *catalog = (struct catalog){.users = users};
    if (read_folder(catalog, state_dir, &catalog->no_store_reason) == UNIQD_OK) return;
    log_warning("serving without named arrays: %s", catalog->no_store_reason.message);
    catalog_close(catalog);
}

void catalog_close(struct catalog *catalog) {
    while (catalog->count) stored_retire(catalog->all[--catalog->count]);
    free((void *)catalog->all);
    store_close(catalog->store);
    *catalog =
        (struct catalog){.users = catalog->users, .no_store_reason = catalog->no_store_reason};
}

uniqd_status catalog_check_usable(const struct catalog *catalog, uniqd_error *err) {
    if (catalog->store) return UNIQD_OK;
    return error_set(err, UNIQD_E_UNAVAILABLE, "this daemon has no named arrays: %s",
                     catalog->no_store_reason.message);
}

/* Only owners of arrays matter, so the loop never has to wait for the password database. */
static bool find_uid(const struct users *users, const char *text, uid_t *out) {
    if (!text[strspn(text, "0123456789")]) {
        const unsigned long long number = strtoull(text, NULL, 10);
        *out = (uid_t)number;
        return number == *out;
    }
    const struct user *user;
    LIST_FOREACH (user, &users->all, link)
        if (strcmp(user->login, text) == 0) break;
    if (user) *out = user->uid;
    return user != NULL;
}

uniqd_status catalog_find(struct catalog *catalog, struct user *user, ProtobufCBinaryData name,
                          struct stored **out, uniqd_error *err) {
    struct name parsed;
    TRY(name_parse(name, &parsed, err));
    TRY(catalog_check_usable(catalog, err));
    struct store_key key = {.uid = user->uid};
    memcpy(key.name, parsed.text, sizeof key.name);
    const bool has_owner = !parsed.user[0] || find_uid(catalog->users, parsed.user, &key.uid);
    struct stored *stored = has_owner ? catalog_at(catalog, &key) : NULL;
    if (stored && entry_is_visible(&stored->entry, user)) {
        *out = stored_ref(stored);
        if (!stored->file) catalog_spare_descriptor(catalog, user);
        return UNIQD_OK;
    }
    char spelled[sizeof parsed + 1];
    snprintf(spelled, sizeof spelled, "%.*s", (int)name.len, (const char *)name.data);
    return no_such_name(spelled, err);
}

bool catalog_close_unused(struct catalog *catalog, uint64_t since_us) {
    bool any_open = false;
    for (size_t i = 0; i < catalog->count; i++) {
        struct stored *stored = catalog->all[i];
        if (stored->used_us <= since_us) stored_close_if_unused(stored);
        any_open |= stored->file != NULL;
    }
    return any_open;
}

void catalog_spare_descriptor(struct catalog *catalog, struct user *user) {
    const struct charge wanted = charge_for(user, ACCOUNT_FILES, 1);
    enum shortage shortage = charge_shortage(wanted);
    for (size_t i = 0; i < catalog->count && shortage != NO_SHORTAGE; i++) {
        struct stored *stored = catalog->all[i];
        if (!stored->file || (shortage == OVER_QUOTA && stored->descriptor.user != user)) continue;
        stored_close_if_unused(stored);
        shortage = charge_shortage(wanted);
    }
}
