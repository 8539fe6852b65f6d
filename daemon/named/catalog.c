#include "daemon/named/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "daemon/util/log.h"
#include "daemon/util/paths.h"
#include "proto/util/error.h"

static int compare_keys(const struct store_key *a, const struct store_key *b) {
    return a->uid != b->uid ? COMPARE_NUMBERS(a->uid, b->uid) : strcmp(a->name, b->name);
}

static int compare_names(const struct version *a, const struct version *b) {
    return compare_keys(&a->entry.key, &b->entry.key);
}

TREE_FUNCTIONS(all_names, version, in_all, compare_names)
TREE_FUNCTIONS(public_names, version, in_public, compare_names)

struct version *catalog_at(struct catalog *catalog, const struct store_key *key) {
    struct version sought;
    sought.entry.key = *key;
    return RB_FIND(all_names, &catalog->all, &sought);
}

static struct version *first_after(struct catalog *catalog, const struct store_key *key,
                                   bool is_public) {
    struct version sought;
    sought.entry.key = *key;
    struct version *found = is_public ? RB_NFIND(public_names, &catalog->public, &sought)
                                      : RB_NFIND(all_names, &catalog->all, &sought);
    if (!found || compare_names(found, &sought) != 0) return found;
    return is_public ? RB_NEXT(public_names, NULL, found) : RB_NEXT(all_names, NULL, found);
}

struct version *catalog_after(struct catalog *catalog, struct viewer viewer,
                              const struct store_key *key) {
    if (viewer.is_root) return first_after(catalog, key, false);
    const struct store_key before_own = {.uid = viewer.user->uid};
    struct version *own =
        first_after(catalog, key->uid < viewer.user->uid ? &before_own : key, false);
    struct version *public = first_after(catalog, key, true);
    if (!own || own->entry.key.uid != viewer.user->uid) return public;
    return public && compare_names(public, own) < 0 ? public : own;
}

struct name_totals catalog_hidden_from(const struct catalog *catalog, struct viewer viewer) {
    if (viewer.is_root) return (struct name_totals){0};
    return (struct name_totals){catalog->private_names.count - viewer.user->private_names.count,
                                catalog->private_names.bytes - viewer.user->private_names.bytes};
}

static void count_private(struct catalog *catalog, const struct version *version, int change) {
    struct name_totals *both[] = {&catalog->private_names, &version->name.user->private_names};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->count += (uint64_t)change;
        both[i]->bytes += (uint64_t)change * version->entry.bytes;
    }
}

static void remove_name(struct catalog *catalog, struct version *version) {
    RB_REMOVE(all_names, &catalog->all, version);
    if (version->entry.is_public) RB_REMOVE(public_names, &catalog->public, version);
    else count_private(catalog, version, -1);
    version_retire(version);
}

void catalog_remove(struct catalog *catalog, const struct store_key *key) {
    struct version *version = catalog_at(catalog, key);
    if (version) remove_name(catalog, version);
}

void catalog_enter(struct catalog *catalog, struct version *preallocated, struct user *owner,
                   const struct store_entry *entry) {
    *preallocated = (struct version){.references = 1, .store = catalog->store, .entry = *entry};
    charge_force(&preallocated->name, charge_for(owner, ACCOUNT_NAMES, 1));
    charge_force(&preallocated->disk, charge_for(owner, ACCOUNT_DISK, entry->bytes));
    catalog_remove(catalog, &entry->key);
    RB_INSERT(all_names, &catalog->all, preallocated);
    if (entry->is_public) RB_INSERT(public_names, &catalog->public, preallocated);
    else count_private(catalog, preallocated, 1);
}

static uniqd_status on_found(void *context, const struct store_entry *entry, uniqd_error *err) {
    struct catalog *catalog = context;
    struct user *owner;
    TRY(user_join(catalog->users, entry->key.uid, &owner, err));
    if (owner->references == 1) look_up_login(owner->uid, owner->login);
    struct version *version = malloc(sizeof *version);
    if (version) catalog_enter(catalog, version, owner, entry);
    if (entry->damage.message[0]) log_warning("uid %u: %s", owner->uid, entry->damage.message);
    user_unref(owner);
    return version ? UNIQD_OK
                   : error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a name");
}

static uniqd_status read_folder(struct catalog *catalog, const char *state_dir, uniqd_error *err) {
    struct statvfs disk;
    TRY(make_dirs(state_dir, 0700, err));
    if (statvfs(state_dir, &disk) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot use %s", state_dir);
    catalog->users->accounting.totals[ACCOUNT_DISK] = (uint64_t)disk.f_blocks * disk.f_frsize;
    TRY(store_open(state_dir, &catalog->store, err));
    return store_enumerate(catalog->store, on_found, catalog, err);
}

void catalog_open(struct catalog *catalog, struct users *users, const char *state_dir) {
    *catalog = (struct catalog){.users = users};
    if (read_folder(catalog, state_dir, &catalog->no_store_reason) == UNIQD_OK) return;
    log_warning("serving without named arrays: %s", catalog->no_store_reason.message);
    catalog_close(catalog);
}

void catalog_close(struct catalog *catalog) {
    while (!RB_EMPTY(&catalog->all)) remove_name(catalog, RB_ROOT(&catalog->all));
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

uniqd_status catalog_find(struct catalog *catalog, struct viewer viewer, ProtobufCBinaryData name,
                          struct version **out, uniqd_error *err) {
    struct name parsed;
    TRY(name_parse(name, &parsed, err));
    TRY(catalog_check_usable(catalog, err));
    struct store_key key = {.uid = viewer.user->uid};
    memcpy(key.name, parsed.text, sizeof key.name);
    const bool has_owner = !parsed.user[0] || find_uid(catalog->users, parsed.user, &key.uid);
    struct version *version = has_owner ? catalog_at(catalog, &key) : NULL;
    if (version && entry_is_visible(&version->entry, viewer)) {
        *out = version_ref(version);
        return UNIQD_OK;
    }
    char spelled[sizeof parsed + 1];
    snprintf(spelled, sizeof spelled, "%.*s", (int)name.len, (const char *)name.data);
    return no_such_name(spelled, err);
}
