#include "daemon/named/version.h"

#include <stdlib.h>

#include "daemon/util/log.h"
#include "proto/util/error.h"

static void close_now(void *file) { store_file_close(*(struct store_file **)file); }

static void drop_copies(struct version *version) {
    const uint32_t count = version->file ? store_file_entry(version->file)->member_count : 0;
    for (uint32_t i = 0; i < count; i++) {
        struct member_state *state = &version->members[i];
        if (state->copy) copy_evict(state->copy);
        for (size_t j = 0; j < COUNT_OF(state->tables); j++)
            if (state->tables[j]) copy_evict(state->tables[j]);
    }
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
    defer_free(version->descriptor.user->users->loop, NULL, close_now, (void *)&version->file,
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

static void set_payer(struct version *version, const struct member_view *view) {
    version->payer = view;
    charge_release(&version->disk);
    if (view)
        charge_force(&version->disk, charge_for(view->user, ACCOUNT_DISK, version->entry.bytes));
}

/* The caller holds a reference. */
static void find_payer(struct version *version) {
    struct member_view *view;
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

bool entry_is_visible(const struct store_entry *entry, struct viewer viewer) {
    return entry->is_public || viewer_oversees(viewer, entry->key.uid);
}

uniqd_status no_such_name(const char *name, uniqd_error *err) {
    return error_set(err, UNIQD_E_NOT_FOUND, "there is no array named '%s'%s", name,
                     strchr(name, '/') ? ", or it is private" : "");
}

uniqd_status version_note_damage(struct version *version, uniqd_status status,
                                 const uniqd_error *error) {
    if (status != UNIQD_E_DAMAGED) return status;
    if (!version->entry.damage.message[0])
        log_warning("uid %u: %s", version->entry.key.uid, error->message);
    version->entry.damage = *error;
    return status;
}

uniqd_status version_check(struct version *version, uniqd_error *err) {
    return version_note_damage(version, store_file_check(version->file, err), err);
}

uniqd_status view_open(struct member_view *view, uniqd_error *err) {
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

void view_close(struct member_view *view) {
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

struct view_buffer {
    struct buffer buffer;
    struct member_view view;
};

static void close_view(void *view) { view_close(view); }

static void release_view_buffer(struct buffer *buffer) {
    struct view_buffer *whole = CONTAINER_OF(buffer, struct view_buffer, buffer);
    view_close(&whole->view);
    free(whole);
}

uniqd_status view_buffer_new(struct device *cpu, struct user *user, struct version *version,
                             const struct store_member *member, struct buffer **out,
                             uniqd_error *err) {
    struct view_buffer *whole = malloc(sizeof *whole);
    if (!whole) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another array");
    buffer_init(&whole->buffer, BUFFER_VIEW, release_view_buffer, cpu, member->bytes);
    whole->buffer.writable = false;
    whole->buffer.data = member->described.array.data;
    whole->view = (struct member_view){version, member, user, close_view, .owner = &whole->view};
    const uniqd_status status = view_open(&whole->view, err);
    if (status == UNIQD_OK) *out = &whole->buffer;
    else free(whole);
    return status;
}

const struct member_view *view_of(const struct buffer *buffer) {
    return buffer->kind == BUFFER_VIEW ? &CONTAINER_OF(buffer, struct view_buffer, buffer)->view
                                       : NULL;
}
