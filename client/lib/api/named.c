/* Looking up, listing and removing named arrays. */
#include <stdlib.h>

#include "client/lib/api/common.h"
#include "proto/model/children.h"
#include "proto/wire/array_name.h"
#include "proto/wire/member.h"

/* An array can be replaced between two pages of its members. */
enum { MAX_LOOKUPS = 8 };

struct named_lookup {
    uniqd_named named;
    uniqd_member *members;
    uniqd_reference *references;
    const uniqd_member **by_name;
    uint32_t decoded;
    const char *name;
    struct allocations *parts;
};

static uniqd_status check_name(uniqd_client *client, const char *name, uniqd_error *err) {
    struct name parsed;
    TRY(name_parse(text_encode(name), &parsed, err));
    return client_needs_daemon(client, "a named array", err);
}

static void entry_decode(const Uniqd__Entry *message, uniqd_entry *out) {
    *out = (uniqd_entry){.uid = message->uid,
                         .is_public = message->is_public,
                         .member_count = message->member_count,
                         .bytes = message->bytes,
                         .stored_at = message->stored_at,
                         .version = message->version};
    if (message->name.len)
        memcpy(out->name, message->name.data, MIN(message->name.len, UNIQD_MAX_NAME));
    /* A name that USER/NAME could not hold would be of no use. */
    char qualified[UNIQD_MAX_USER_NAME + sizeof "/x" + 1];
    struct name parsed;
    snprintf(qualified, sizeof qualified, "%s/x", message->owner);
    if (name_parse(text_encode(qualified), &parsed, NULL) == UNIQD_OK && *parsed.user)
        SET_TEXT(out->owner, parsed.user);
    else snprintf(out->owner, sizeof out->owner, "%u", out->uid);
    SET_TEXT(out->damage, message->damage);
}

/* Looking up */

static uniqd_status allocate_members(struct named_lookup *found, const char *name,
                                     uniqd_error *err) {
    const size_t count = found->named.entry.member_count;
    if (count > UNIQD_MAX_MEMBERS)
        return error_set(err, UNIQD_E_PROTOCOL, "the daemon reports %zu members", count);
    void *memory;
    const size_t each = sizeof(uniqd_member) + sizeof(uniqd_reference) + sizeof(void *);
    TRY(allocations_add(&found->parts, count * each, &memory, err));
    found->named.members = found->members = memory;
    found->references = (uniqd_reference *)(found->members + count);
    found->by_name = (const uniqd_member **)(found->references + count);
    return text_decode(text_encode(name), "the name", &found->name, &found->parts, err);
}

static uniqd_status decode_members(struct named_lookup *found, const char *name,
                                   const Uniqd__Contents *page, uniqd_error *err) {
    uniqd_entry *entry = &found->named.entry;
    if (!page->entry || !page->n_members) {
        if (found->decoded) return UNIQD_E_AGAIN;
        return error_set(err, UNIQD_E_PROTOCOL, "the daemon's reply lacks the array's members");
    }
    if (!found->decoded) {
        entry_decode(page->entry, entry);
        TRY(allocate_members(found, name, err));
    }
    if (page->entry->version != entry->version) return UNIQD_E_AGAIN;
    for (size_t i = 0; i < page->n_members && found->decoded < entry->member_count; i++) {
        uniqd_member *member = &found->members[found->decoded];
        uniqd_reference *reference = &found->references[found->decoded];
        TRY(member_decode(page->members[i], member, &found->parts, err));
        *reference = (uniqd_reference){found->name, member->name, .form = page->members[i]->form};
        uniqd_array *array = &member->array;
        if (!array->children) array->named = reference;
        for (uint32_t child = 0; child < array_child_count(array); child++)
            ((uniqd_array *)array->children)[child].named = reference; /* the lookup's own */
        found->by_name[found->decoded++] = member;
    }
    return UNIQD_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const uniqd_member *const *)a)->name, (*(const uniqd_member *const *)b)->name);
}

/* UNIQD_E_AGAIN if it was replaced meanwhile. */
static uniqd_status fetch_members(uniqd_client *client, const char *name,
                                  struct named_lookup *found, uniqd_error *err) {
    Uniqd__Lookup lookup = UNIQD__LOOKUP__INIT;
    lookup.name = text_encode(name);
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_LOOKUP);
    outgoing.message.lookup = &lookup;
    do {
        lookup.first = found->decoded;
        Uniqd__Reply *reply;
        TRY(client_query(client, outgoing, &reply, err));
        const uniqd_status status = decode_members(found, name, reply->contents, err);
        reply_free(reply);
        if (status != UNIQD_OK) return status;
    } while (found->decoded < found->named.entry.member_count);
    qsort((void *)found->by_name, found->decoded, sizeof(void *), compare_names);
    return UNIQD_OK;
}

uniqd_status uniqd_lookup(uniqd_client *client, const char *name, uniqd_named **out,
                          uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(name);
    REQUIRE(out);
    TRY(check_name(client, name, err));
    for (int attempts = 0; attempts < MAX_LOOKUPS; attempts++) {
        struct named_lookup *found = calloc(1, sizeof *found);
        if (!found) return error_set(err, UNIQD_E_NOMEM, "no memory to look up an array");
        const uniqd_status status = fetch_members(client, name, found, err);
        if (status == UNIQD_OK) *out = &found->named;
        else uniqd_named_free(&found->named);
        if (status != UNIQD_E_AGAIN) return status;
    }
    return error_set(err, UNIQD_E_CHANGED,
                     "the array %s was replaced %d times while it was looked up (uniqd at %s)",
                     quote(name).text, MAX_LOOKUPS, uniqd_address(client));
}

void uniqd_named_fix_version(uniqd_named *named) {
    if (!named) return;
    const struct named_lookup *found = CONTAINER_OF(named, struct named_lookup, named);
    for (uint32_t i = 0; i < found->decoded; i++)
        found->references[i].version = named->entry.version;
}

const uniqd_member *uniqd_named_member(const uniqd_named *named, const char *name) {
    if (!named) return NULL;
    const struct named_lookup *found = CONTAINER_OF(named, struct named_lookup, named);
    if (!name) return found->decoded == 1 ? found->members : NULL;
    const uniqd_member *key = &(uniqd_member){.name = name};
    const uniqd_member *const *hit =
        (const uniqd_member *const *)bsearch((const void *)&key, (const void *)found->by_name,
                                             found->decoded, sizeof(void *), compare_names);
    return hit ? *hit : NULL;
}

void uniqd_named_free(uniqd_named *named) {
    if (!named) return;
    struct named_lookup *found = CONTAINER_OF(named, struct named_lookup, named);
    allocations_free(found->parts);
    free(found);
}

/* Listing and removing */

static uniqd_status append_entries(uniqd_listing *listing, const Uniqd__Listing *page,
                                   uniqd_error *err) {
    void *entries = listing->entries;
    TRY(vector_reserve(&entries, listing->count, page->n_entries, sizeof(uniqd_entry), err));
    listing->entries = entries;
    for (size_t i = 0; i < page->n_entries; i++)
        entry_decode(page->entries[i], &listing->entries[listing->count++]);
    listing->other_arrays = page->other_arrays;
    listing->other_bytes = page->other_bytes;
    return UNIQD_OK;
}

uniqd_status uniqd_list(uniqd_client *client, uniqd_listing *out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    TRY(client_needs_daemon(client, "listing named arrays", err));
    uniqd_listing listing = {0};
    Uniqd__List list = UNIQD__LIST__INIT;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_LIST);
    outgoing.message.list = &list;
    for (bool more = true; more;) {
        if (listing.count) {
            list.after_uid = listing.entries[listing.count - 1].uid;
            list.after_name = text_encode(listing.entries[listing.count - 1].name);
        }
        Uniqd__Reply *reply = NULL;
        uniqd_status status = client_query(client, outgoing, &reply, err);
        if (status == UNIQD_OK) status = append_entries(&listing, reply->listing, err);
        more = status == UNIQD_OK && reply->listing->more && reply->listing->n_entries;
        reply_free(reply);
        if (status == UNIQD_OK) continue;
        uniqd_listing_free(&listing);
        return status;
    }
    *out = listing;
    return UNIQD_OK;
}

void uniqd_listing_free(uniqd_listing *listing) {
    if (!listing) return;
    free(listing->entries);
    *listing = (uniqd_listing){0};
}

uniqd_status uniqd_remove(uniqd_client *client, const char *name, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(name);
    TRY(check_name(client, name, err));
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_REMOVE);
    outgoing.message.remove = text_encode(name);
    return client_query(client, outgoing, NULL, err);
}
