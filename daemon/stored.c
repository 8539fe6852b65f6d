#include "daemon/stored.h"

#include <stdlib.h>

#include "daemon/cache.h"
#include "daemon/disposal.h"
#include "daemon/log.h"
#include "proto/error.h"

/* Smaller tables are paid for by the descriptor's quota. */
#define MIN_CHARGED_TABLE_BYTES (64 * KIB)

static void close_now(void *file) { store_file_close(*(struct store_file **)file); }

static void drop_copies(struct stored *stored) {
    const uint32_t count = stored->file ? store_file_entry(stored->file)->member_count : 0;
    for (uint32_t i = 0; i < count; i++)
        if (stored->members[i].copy) copy_evict(stored->members[i].copy);
}

static void close_file(struct stored *stored) {
    if (!stored->file) return;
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
    stored->references++;
    return stored;
}

void stored_unref(struct stored *stored) {
    if (!stored) return;
    stored->used_us = now_us();
    if (--stored->references) return;
    close_file(stored);
    free(stored);
}

/* A handle keeps the file on the disk, for which its former owner must not pay. */
static void charge_a_viewer(struct stored *stored) {
    charge_release(&stored->disk);
    const struct view *view = LIST_FIRST(&stored->views);
    if (view)
        charge_force(&stored->disk, charge_for(view->user, ACCOUNT_DISK, stored->entry.bytes));
}

void stored_retire(struct stored *stored) {
    stored->is_retired = true;
    drop_copies(stored);
    charge_release(&stored->name);
    charge_a_viewer(stored);
    stored_unref(stored);
}

void stored_close_if_unused(struct stored *stored) {
    if (stored->references == 1) close_file(stored);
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

void view_open(struct view *view, struct stored *stored, const struct store_member *member,
               struct user *user) {
    *view = (struct view){.stored = stored_ref(stored), .member = member, .user = user_ref(user)};
    LIST_INSERT_HEAD(&stored->views, view, link);
}

void view_close(struct view *view) {
    LIST_REMOVE(view, link);
    if (view->stored->is_retired) charge_a_viewer(view->stored);
    stored_unref(view->stored);
    user_unref(view->user);
}

static struct reading *reading_of(struct errand *errand) {
    return CONTAINER_OF(errand, struct reading, errand);
}

static void open_file(struct errand *errand) {
    struct reading *reading = reading_of(errand);
    const struct stored *stored = reading->stored;
    reading->status =
        store_file_open(stored->store, &stored->entry.key, &reading->opened, &reading->error);
}

static uniqd_status adopt_file(struct reading *reading) {
    struct stored *stored = reading->stored;
    const uint32_t count = store_file_entry(reading->opened)->member_count;
    stored->members = calloc(MAX(count, 1), sizeof *stored->members);
    if (!stored->members)
        return error_set(&reading->error, UNIQD_E_NOMEM, "the daemon has no memory for an array");
    stored->file = reading->opened;
    reading->opened = NULL;
    stored->descriptor = charge_move(&reading->descriptor);
    const uint64_t bytes = store_file_memory(stored->file) + count * sizeof *stored->members;
    if (bytes >= MIN_CHARGED_TABLE_BYTES)
        charge_force(&stored->memory, charge_for(stored->descriptor.user, ACCOUNT_HOST, bytes));
    return UNIQD_OK;
}

static void after_reading(struct errand *errand) {
    struct reading *reading = reading_of(errand);
    /* Another reader may have opened it meanwhile. */
    if (reading->opened && !reading->stored->file) reading->status = adopt_file(reading);
    store_file_close(reading->opened);
    charge_release(&reading->descriptor);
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
    TRY(charge_take(&reading->descriptor, charge_for(user, ACCOUNT_FILES, 1), "the array", err));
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
    charge_release(&reading->descriptor);
    return true;
}
