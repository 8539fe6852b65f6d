#include "daemon/rpc/named.h"

#include <stdlib.h>

#include "proto/util/error.h"

struct named_request {
    struct request *request;
    struct version *version;
    struct allocations *parts;
    const char *name;
    const uniqd_reference *reference; /* for open */
    uint32_t first;                   /* for lookup */
    struct disk_read reading;

    struct work_item removal;
    uniqd_status status;
    uniqd_error error;
};

/* A failure is also answered. */
static void named_request_end(struct named_request *named, uniqd_status status,
                              const uniqd_error *error) {
    if (status != UNIQD_OK) request_answer(named->request, status, error);
    version_unref(named->version);
    allocations_free(named->parts);
    free(named);
}

static uniqd_status named_request_new(struct request *request, ProtobufCBinaryData name,
                                      struct named_request **out, uniqd_error *err) {
    struct connection *connection = request->connection;
    struct named_request *named = calloc(1, sizeof *named);
    if (!named) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a request");
    named->request = request;
    uniqd_status status = catalog_find(&services_of(connection)->catalog,
                                       connection_viewer(connection), name, &named->version, err);
    if (status == UNIQD_OK)
        status = text_decode(name, "the name", &named->name, &named->parts, err);
    if (status == UNIQD_OK) *out = named;
    else named_request_end(named, UNIQD_OK, NULL);
    return status;
}

static void describe(const struct version *version, const struct store_entry *entry,
                     Uniqd__Entry *out) {
    store_entry_encode(entry, out);
    if (version->name.user) out->owner = version->name.user->login;
    out->damage = (char *)version->entry.damage.message;
}

static void reply_with_contents(const struct named_request *named) {
    const struct store_file *file = named->version->file;
    Uniqd__Entry entry;
    describe(named->version, store_file_entry(file), &entry);
    Uniqd__Contents contents = UNIQD__CONTENTS__INIT;
    contents.entry = &entry;
    store_file_page(file, named->first, &contents);
    REQUEST_REPLY(named->request, CONTENTS, contents, &contents);
}

static uniqd_status reply_with_view(const struct named_request *named, uniqd_error *err) {
    struct services *services = services_of(named->request->connection);
    const struct store_member *member;
    struct buffer *buffer;
    TRY(store_file_find(named->version->file, named->reference, &member, err));
    TRY(view_buffer_new(devices_cpu(&services->devices), named->request->connection->user,
                        named->version, member, &buffer, err));
    request_reply_with_handle(named->request, buffer);
    return UNIQD_OK;
}

static void proceed(struct disk_read *reading, uniqd_status status, const uniqd_error *failure) {
    struct named_request *named = CONTAINER_OF(reading, struct named_request, reading);
    uniqd_error *err = &named->error;
    if (status != UNIQD_OK) *err = *failure;
    else
        status = disk_read_open(reading, named->version,
                                connection_viewer(named->request->connection), named->name, err);
    if (status == UNIQD_E_AGAIN) return;
    if (status == UNIQD_OK) status = version_check(named->version, err);
    if (status == UNIQD_OK && named->reference) status = reply_with_view(named, err);
    else if (status == UNIQD_OK) reply_with_contents(named);
    named_request_end(named, status, err);
}

uniqd_status named_lookup(struct request *request, const Uniqd__Lookup *message, uniqd_error *err) {
    struct named_request *named;
    TRY(named_request_new(request, message->name, &named, err));
    named->first = message->first;
    named->reading.done = proceed;
    proceed(&named->reading, UNIQD_OK, NULL);
    return UNIQD_OK;
}

uniqd_status named_open(struct request *request, const Uniqd__Reference *message,
                        uniqd_error *err) {
    struct named_request *named;
    TRY(named_request_new(request, message->name, &named, err));
    named->reading.done = proceed;
    proceed(&named->reading, reference_decode(message, &named->reference, &named->parts, err), err);
    return UNIQD_OK;
}

uniqd_status named_list(struct request *request, const Uniqd__List *message, uniqd_error *err) {
    struct catalog *catalog = &services_of(request->connection)->catalog;
    TRY(catalog_check_usable(catalog, err));
    struct store_key key = {.uid = message->after_uid};
    if (message->after_name.len) {
        TRY(name_check(message->after_name, err));
        memcpy(key.name, message->after_name.data, message->after_name.len);
    }
    Uniqd__Entry entries[LISTING_PAGE], *listed[LISTING_PAGE];
    Uniqd__Listing listing = UNIQD__LISTING__INIT;
    listing.entries = listed;
    const struct viewer asker = connection_viewer(request->connection);
    for (const struct version *version; (version = catalog_after(catalog, asker, &key));
         key = version->entry.key) {
        listing.more = listing.n_entries == LISTING_PAGE;
        if (listing.more) break;
        Uniqd__Entry *entry = &entries[listing.n_entries];
        describe(version, &version->entry, entry);
        listed[listing.n_entries++] = entry;
    }
    const struct name_totals hidden = catalog_hidden_from(catalog, asker);
    listing.other_arrays = hidden.count;
    listing.other_bytes = hidden.bytes;
    REQUEST_REPLY(request, LISTING, listing, &listing);
    return UNIQD_OK;
}

static void remove_file(struct work_item *item) {
    struct named_request *named = CONTAINER_OF(item, struct named_request, removal);
    const struct version *version = named->version;
    named->status = store_remove(version->store, &version->entry.key, &named->error);
}

static void after_remove(struct work_item *item) {
    struct named_request *named = CONTAINER_OF(item, struct named_request, removal);
    struct catalog *catalog = &services_of(named->request->connection)->catalog;
    const struct store_key *key = &named->version->entry.key;
    /* A name whose file was deleted behind our back must be removable too. */
    if (named->status == UNIQD_E_NOT_FOUND && catalog_at(catalog, key)) named->status = UNIQD_OK;
    if (named->status == UNIQD_OK) {
        catalog_remove(catalog, key);
        request_answer(named->request, UNIQD_OK, NULL);
    }
    named_request_end(named, named->status, &named->error);
}

uniqd_status named_remove(struct request *request, ProtobufCBinaryData name, uniqd_error *err) {
    struct named_request *named;
    TRY(named_request_new(request, name, &named, err));
    struct user *owner = named->version->name.user;
    if (!viewer_oversees(connection_viewer(request->connection), owner->uid)) {
        error_format(err, "'%s' is not yours: only its owner or root can remove it", named->name);
        named_request_end(named, UNIQD_E_DENIED, err);
        return UNIQD_OK;
    }
    /* In the owner's queue, which puts all changes to a name in one order. */
    named->removal = (struct work_item){.run = remove_file, .done = after_remove};
    work_start(&named->removal, owner, WORK_PIN_OR_DISK);
    return UNIQD_OK;
}
