#include "daemon/rpc/put.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/store/format.h"
#include "daemon/store/put.h"
#include "proto/util/error.h"

/* What a member's description takes in memory, beside its message. */
enum { MEMBER_OVERHEAD_BYTES = 512 };

struct put {
    struct catalog *catalog;
    struct user *user;
    uint64_t number;
    LIST_ENTRY(put) link; /* in its connection, until it has ended */
    bool has_ended;
    struct store_entry entry;
    struct store_put *file;
    struct version *preallocated;
    struct charge name, disk, descriptor, memory;
    uint64_t memory_bytes;
    char login[UNIQD_MAX_USER_NAME + 1];

    /* The request in hand. */
    struct request *request;
    struct work_item item;
    struct buffer *source;
    struct lock_ticket ticket;
    unsigned spoil_count; /* the source's, when the request arrived */
    const char *data;
    uint64_t bytes;
    uniqd_status status;
    uniqd_error error;
};

static struct put *put_of(struct work_item *item) { return CONTAINER_OF(item, struct put, item); }

static void start(struct put *put, void (*run)(struct work_item *),
                  void (*done)(struct work_item *)) {
    put->item = (struct work_item){.run = run, .done = done};
    work_start(&put->item, put->user, WORK_PIN_OR_DISK);
}

static void put_free(struct put *put) {
    free(put->preallocated);
    charge_release(&put->name);
    charge_release(&put->disk);
    charge_release(&put->descriptor);
    charge_release(&put->memory);
    if (put->request) request_answer(put->request, put->status, &put->error);
    user_unref(put->user);
    free(put);
}

static void delete_file(struct work_item *item) { store_put_abort(put_of(item)->file); }

static void after_delete(struct work_item *item) { put_free(put_of(item)); }

static void unlist(struct put *put) {
    if (!put->has_ended) LIST_REMOVE(put, link);
    put->has_ended = true;
}

/* The request in hand is answered last, so that a second try finds the quota free. */
static void discard(struct put *put) {
    unlist(put);
    if (put->file) start(put, delete_file, after_delete);
    else put_free(put);
}

static void abandon(struct put *put) {
    if (put->request) unlist(put);
    else discard(put);
}

static void reply_or_discard(struct put *put, Uniqd__Reply *reply) {
    if (put->has_ended && put->status == UNIQD_OK)
        put->status = error_set(&put->error, UNIQD_E_CANCELLED, "the put was abandoned");
    if (put->status != UNIQD_OK) {
        discard(put);
        return;
    }
    struct request *request = put->request;
    put->request = NULL;
    request_reply(request, UNIQD_OK, NULL, reply, NULL, 0);
}

static uniqd_status charge_up_to(struct put *put, struct charge *charge, enum account account,
                                 uint64_t bytes, uniqd_error *err) {
    return charge_grow(charge, charge_for(put->user, account, bytes), "the named array", err);
}

static void create_file(struct work_item *item) {
    struct put *put = put_of(item);
    look_up_login(put->entry.key.uid, put->login);
    put->status = store_put_begin(put->catalog->store, &put->entry.key, put->entry.is_public,
                                  &put->file, &put->error);
}

static void after_create(struct work_item *item) {
    struct put *put = put_of(item);
    memcpy(put->user->login, put->login, sizeof put->login);
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_PUT;
    reply.put = put->number;
    reply_or_discard(put, &reply);
}

static uniqd_status admit(struct put *put, uint64_t bytes, uniqd_error *err) {
    if (!catalog_at(put->catalog, &put->entry.key))
        TRY(charge_take(&put->name, charge_for(put->user, ACCOUNT_NAMES, 1), "the put", err));
    TRY(charge_up_to(put, &put->disk, ACCOUNT_DISK, MAX(bytes, 1), err));
    TRY(charge_take(&put->descriptor, charge_for(put->user, ACCOUNT_FILES, 1), "the put", err));
    put->memory_bytes = FORMAT_BLOCK;
    TRY(charge_up_to(put, &put->memory, ACCOUNT_HOST, put->memory_bytes, err));
    if ((put->preallocated = malloc(sizeof *put->preallocated))) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a name");
}

uniqd_status put_begin(struct request *request, const Uniqd__Put *message, uniqd_error *err) {
    struct connection *connection = request->connection;
    TRY(name_check(message->name, err));
    TRY(catalog_check_usable(&services_of(connection)->catalog, err));
    struct put *put = malloc(sizeof *put);
    if (!put) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another put");
    *put =
        (struct put){.catalog = &services_of(connection)->catalog,
                     .user = user_ref(connection->user),
                     .number = ++connection->last_put,
                     .entry = {.key.uid = connection->user->uid, .is_public = message->is_public},
                     .request = request};
    memcpy(put->entry.key.name, message->name.data, message->name.len);
    LIST_INSERT_HEAD(&connection->puts, put, link);
    put->status = admit(put, message->bytes, &put->error);
    if (put->status == UNIQD_OK) start(put, create_file, after_create);
    else discard(put);
    return UNIQD_OK;
}

static struct put *find(const struct connection *connection, uint64_t number) {
    struct put *put;
    LIST_FOREACH (put, &connection->puts, link)
        if (put->number == number) break;
    return put;
}

/* Hands the request to its put. */
static uniqd_status take_request(struct request *request, uint64_t number, struct put **out,
                                 uniqd_error *err) {
    struct put *put = find(request->connection, number);
    if (!put)
        return error_set(err, UNIQD_E_NOT_FOUND, "this connection has no put %" PRIu64, number);
    if (put->request) {
        abandon(put);
        return error_set(err, UNIQD_E_INVALID, "a put takes one request at a time");
    }
    put->request = request;
    *out = put;
    return UNIQD_OK;
}

static void write_chunk(struct work_item *item) {
    struct put *put = put_of(item);
    const uint64_t chunk = MIN(put->bytes, DISK_CHUNK_BYTES);
    if (put->status == UNIQD_OK && put->source)
        put->status = buffer_check_holes(put->source, &put->error);
    if (put->status != UNIQD_OK || !chunk) return;
    put->status = store_put_append(put->file, put->data, chunk, &put->error);
    if (put->status == UNIQD_OK && put->source)
        put->status = memfd_check_map(&put->source->shared.map, &put->error);
    put->data += chunk;
    put->bytes -= chunk;
}

static void after_write(struct work_item *item) {
    struct put *put = put_of(item);
    if (put->bytes && put->status == UNIQD_OK && !put->has_ended) {
        start(put, write_chunk, after_write);
        return;
    }
    if (put->source) {
        rwlock_release(&put->source->lock, &put->ticket);
        buffer_unref(put->source);
        put->source = NULL;
    }
    reply_or_discard(put, &(Uniqd__Reply)UNIQD__REPLY__INIT);
}

static void on_source_granted(struct lock_ticket *ticket) {
    struct put *put = ticket->owner;
    put->status = buffer_check_unspoiled(put->source, put->spoil_count, &put->error);
    start(put, write_chunk, after_write);
}

static uniqd_status add_member(struct put *put, const Uniqd__Member *member, uniqd_error *err) {
    put->memory_bytes += MEMBER_OVERHEAD_BYTES + protobuf_c_message_get_packed_size(&member->base);
    TRY(charge_up_to(put, &put->memory, ACCOUNT_HOST, put->memory_bytes, err));
    TRY(store_put_member(put->file, member, err));
    return charge_up_to(put, &put->disk, ACCOUNT_DISK, store_put_size(put->file), err);
}

static uniqd_status start_append(struct put *put, const Uniqd__Append *message,
                                 const struct frame *frame, uniqd_error *err) {
    struct buffer *source = NULL;
    if (message->handle)
        TRY(handle_find(&put->request->connection->handles, message->handle, &source, err));
    if (source && (source->location->backend->is_gpu || source->kind == BUFFER_VIEW))
        return error_set(err, UNIQD_E_INVALID,
                         "append takes a handle that is shared, or resident on the CPU");
    const uint64_t available = source ? source->bytes : frame->payload_size;
    if (message->offset > available || message->bytes > available - message->offset)
        return error_set(err, UNIQD_E_INVALID,
                         "append is out of range: it needs %" PRIu64 " bytes from offset %" PRIu64
                         ", but %s has %" PRIu64,
                         message->bytes, message->offset, source ? "its handle" : "the payload",
                         available);
    if (message->member) TRY(add_member(put, message->member, err));
    put->bytes = message->bytes;
    if (put->bytes)
        put->data = (source ? source->data : (const char *)frame->payload) + message->offset;
    if (!source) {
        start(put, write_chunk, after_write);
        return UNIQD_OK;
    }
    put->source = buffer_ref(source);
    put->spoil_count = source->spoil_count;
    put->ticket = (struct lock_ticket){.on_granted = on_source_granted, .owner = put};
    rwlock_acquire(&source->lock, &put->ticket);
    return UNIQD_OK;
}

uniqd_status put_append(struct request *request, const Uniqd__Append *message,
                        const struct frame *frame, uniqd_error *err) {
    struct put *put;
    TRY(take_request(request, message->put, &put, err));
    const uniqd_status status = start_append(put, message, frame, err);
    if (status == UNIQD_OK) return UNIQD_OK;
    put->status = status;
    put->error = *err;
    discard(put);
    return UNIQD_OK;
}

static void commit_file(struct work_item *item) {
    struct put *put = put_of(item);
    put->status = store_put_commit(put->file, &put->entry, &put->error);
}

static void after_commit(struct work_item *item) {
    struct put *put = put_of(item);
    charge_release(&put->disk); /* first, so that the old version's readers are judged fairly */
    if (put->entry.version) {
        catalog_enter(put->catalog, put->preallocated, put->user, &put->entry);
        put->preallocated = NULL;
    }
    put_free(put);
}

uniqd_status put_commit(struct request *request, uint64_t number, uniqd_error *err) {
    struct put *put;
    TRY(take_request(request, number, &put, err));
    unlist(put);
    /* The name that it was to replace may have been removed since. */
    if (!put->name.user && !catalog_at(put->catalog, &put->entry.key))
        put->status = charge_take(&put->name, charge_for(put->user, ACCOUNT_NAMES, 1), "the put",
                                  &put->error);
    if (put->status == UNIQD_OK) start(put, commit_file, after_commit);
    else discard(put);
    return UNIQD_OK;
}

uniqd_status put_abandon(struct request *request, uint64_t number, uniqd_error *err) {
    struct put *put = find(request->connection, number);
    if (put && !put->request) {
        put->request = request;
        discard(put);
        return UNIQD_OK;
    }
    if (put) abandon(put);
    request_answer(request, UNIQD_OK, NULL);
    return UNIQD_OK;
}

void put_fail(struct connection *connection, uint64_t number) {
    struct put *put = find(connection, number);
    if (put) abandon(put);
}

void puts_abandon_all(struct connection *connection) {
    for (struct put *put = LIST_FIRST(&connection->puts), *next; put; put = next) {
        next = LIST_NEXT(put, link);
        abandon(put);
    }
}
