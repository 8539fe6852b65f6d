#include "daemon/naming.h"

#include <stdlib.h>

#include "daemon/server.h"
#include "proto/util/error.h"

struct inquiry {
    struct envelope *envelope;
    struct stored *stored;
    struct allocations *parts;
    const char *name;
    const uniqd_reference *reference; /* for open */
    uint32_t first;                   /* for lookup */
    struct reading reading;

    struct errand removal;
    uniqd_status status;
    uniqd_error error;
};

static struct server *server_of(const struct inquiry *inquiry) {
    return inquiry->envelope->connection->server;
}

/* A failure is also answered. */
static void inquiry_end(struct inquiry *inquiry, uniqd_status status, const uniqd_error *error) {
    if (status != UNIQD_OK) envelope_answer(inquiry->envelope, status, error);
    stored_unref(inquiry->stored);
    allocations_free(inquiry->parts);
    free(inquiry);
}

static uniqd_status inquiry_new(struct envelope *envelope, ProtobufCBinaryData name,
                                struct inquiry **out, uniqd_error *err) {
    struct connection *connection = envelope->connection;
    struct inquiry *inquiry = calloc(1, sizeof *inquiry);
    if (!inquiry) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    inquiry->envelope = envelope;
    uniqd_status status =
        catalog_find(&connection->server->catalog, connection->user, name, &inquiry->stored, err);
    if (status == UNIQD_OK)
        status = text_decode(name, "the name", &inquiry->name, &inquiry->parts, err);
    if (status == UNIQD_OK) *out = inquiry;
    else inquiry_end(inquiry, UNIQD_OK, NULL);
    return status;
}

static void describe(const struct stored *stored, const struct store_entry *entry,
                     Uniqd__Entry *out) {
    store_entry_encode(entry, out);
    if (stored->name.user) out->owner = stored->name.user->login;
    out->damage = (char *)stored->entry.damage.message;
}

static void reply_with_contents(const struct inquiry *inquiry) {
    const struct store_file *file = inquiry->stored->file;
    Uniqd__Entry entry;
    describe(inquiry->stored, store_file_entry(file), &entry);
    Uniqd__Contents contents = UNIQD__CONTENTS__INIT;
    contents.entry = &entry;
    store_file_page(file, inquiry->first, &contents);
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_CONTENTS;
    reply.contents = &contents;
    envelope_reply(inquiry->envelope, UNIQD_OK, NULL, &reply, NULL, 0);
}

static uniqd_status reply_with_view(const struct inquiry *inquiry, uniqd_error *err) {
    struct server *server = server_of(inquiry);
    const struct store_member *member;
    struct buffer *buffer;
    TRY(store_file_find(inquiry->stored->file, inquiry->reference, &member, err));
    TRY(buffer_view(&server->buffers, devices_cpu(&server->devices),
                    inquiry->envelope->connection->user, inquiry->stored, member, &buffer, err));
    envelope_reply_with_handle(inquiry->envelope, buffer);
    return UNIQD_OK;
}

static void go_on(struct reading *reading, uniqd_status status, const uniqd_error *failure) {
    struct inquiry *inquiry = CONTAINER_OF(reading, struct inquiry, reading);
    uniqd_error *err = &inquiry->error;
    if (status != UNIQD_OK) *err = *failure;
    else
        status = reading_open(reading, inquiry->stored, inquiry->envelope->connection->user,
                              inquiry->name, err);
    if (status == UNIQD_E_AGAIN) return;
    if (status == UNIQD_OK) status = stored_check(inquiry->stored, err);
    if (status == UNIQD_OK && inquiry->reference) status = reply_with_view(inquiry, err);
    else if (status == UNIQD_OK) reply_with_contents(inquiry);
    inquiry_end(inquiry, status, err);
}

uniqd_status naming_lookup(struct envelope *envelope, const Uniqd__Lookup *message,
                           uniqd_error *err) {
    struct inquiry *inquiry;
    TRY(inquiry_new(envelope, message->name, &inquiry, err));
    inquiry->first = message->first;
    inquiry->reading.done = go_on;
    go_on(&inquiry->reading, UNIQD_OK, NULL);
    return UNIQD_OK;
}

uniqd_status naming_open(struct envelope *envelope, const Uniqd__Reference *message,
                         uniqd_error *err) {
    struct inquiry *inquiry;
    TRY(inquiry_new(envelope, message->name, &inquiry, err));
    inquiry->reading.done = go_on;
    go_on(&inquiry->reading, reference_decode(message, &inquiry->reference, &inquiry->parts, err),
          err);
    return UNIQD_OK;
}

uniqd_status naming_list(struct envelope *envelope, const Uniqd__List *message, uniqd_error *err) {
    struct catalog *catalog = &envelope->connection->server->catalog;
    TRY(catalog_check_usable(catalog, err));
    struct store_key key = {.uid = message->after_uid};
    if (message->after_name.len) {
        TRY(name_check(message->after_name, err));
        memcpy(key.name, message->after_name.data, message->after_name.len);
    }
    Uniqd__Entry entries[LISTING_PAGE], *listed[LISTING_PAGE];
    Uniqd__Listing listing = UNIQD__LISTING__INIT;
    listing.entries = listed;
    const struct user *asker = envelope->connection->user;
    for (const struct stored *stored; (stored = catalog_after(catalog, asker, &key));
         key = stored->entry.key) {
        listing.more = listing.n_entries == LISTING_PAGE;
        if (listing.more) break;
        Uniqd__Entry *entry = &entries[listing.n_entries];
        describe(stored, &stored->entry, entry);
        listed[listing.n_entries++] = entry;
    }
    const struct name_totals hidden = catalog_hidden_from(catalog, asker);
    listing.other_arrays = hidden.count;
    listing.other_bytes = hidden.bytes;
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_LISTING;
    reply.listing = &listing;
    envelope_reply(envelope, UNIQD_OK, NULL, &reply, NULL, 0);
    return UNIQD_OK;
}

static void remove_file(struct errand *errand) {
    struct inquiry *inquiry = CONTAINER_OF(errand, struct inquiry, removal);
    const struct stored *stored = inquiry->stored;
    inquiry->status = store_remove(stored->store, &stored->entry.key, &inquiry->error);
}

static void after_remove(struct errand *errand) {
    struct inquiry *inquiry = CONTAINER_OF(errand, struct inquiry, removal);
    struct catalog *catalog = &server_of(inquiry)->catalog;
    const struct store_key *key = &inquiry->stored->entry.key;
    /* A name whose file was deleted behind our back must be removable too. */
    if (inquiry->status == UNIQD_E_NOT_FOUND && catalog_at(catalog, key))
        inquiry->status = UNIQD_OK;
    if (inquiry->status == UNIQD_OK) {
        catalog_remove(catalog, key);
        envelope_answer(inquiry->envelope, UNIQD_OK, NULL);
    }
    inquiry_end(inquiry, inquiry->status, &inquiry->error);
}

uniqd_status naming_remove(struct envelope *envelope, ProtobufCBinaryData name, uniqd_error *err) {
    struct inquiry *inquiry;
    TRY(inquiry_new(envelope, name, &inquiry, err));
    struct user *owner = inquiry->stored->name.user;
    if (!user_oversees(envelope->connection->user, owner->uid)) {
        error_format(err, "'%s' is not yours: only its owner or root can remove it", inquiry->name);
        inquiry_end(inquiry, UNIQD_E_DENIED, err);
        return UNIQD_OK;
    }
    /* In the owner's queue, which puts all changes to a name in one order. */
    inquiry->removal = (struct errand){.run = remove_file, .done = after_remove};
    errand_start(&inquiry->removal, owner, ERRAND_PIN_OR_DISK);
    return UNIQD_OK;
}
