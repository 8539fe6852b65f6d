#include "daemon/store/put.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "daemon/store/notes.h"
#include "proto/util/error.h"
#include "proto/wire/frame.h"
#include "proto/wire/member.h"

struct byte_vector {
    uint8_t *data;
    size_t used, capacity;
};

struct store_put {
    struct store *store;
    struct store_key key;
    struct file_name unfinished; /* empty unless there is a file to delete */
    int fd;
    struct store_header header; /* counts the members that have begun, as if they were whole */
    struct byte_vector checksums, table;
    void *member_names; /* a tsearch() tree */
    const char *member_name;
    uint64_t member_lacks;    /* bytes */
    uint64_t flushed;         /* bytes of data in the file */
    struct byte_vector block; /* those that follow */
};

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a put");
}

static uniqd_status extend(struct byte_vector *bytes, size_t more, uint8_t **added,
                           uniqd_error *err) {
    if (!bytes->data || more > bytes->capacity - bytes->used) {
        const size_t capacity = MAX(MAX(bytes->used + more, 2 * bytes->capacity), FORMAT_PAGE);
        uint8_t *data = realloc(bytes->data, capacity);
        if (!data) return no_memory(err);
        bytes->data = data;
        bytes->capacity = capacity;
    }
    *added = bytes->data + bytes->used;
    bytes->used += more;
    return UNIQD_OK;
}

static uniqd_status add(struct byte_vector *bytes, const void *data, size_t size,
                        uniqd_error *err) {
    uint8_t *added;
    TRY(extend(bytes, size, &added, err));
    memcpy(added, data, size);
    return UNIQD_OK;
}

static uniqd_status disk_failed(const struct store_put *put, uniqd_error *err) {
    const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return error_from_errno(err, is_full ? UNIQD_E_DISK_FULL : UNIQD_E_SYSTEM,
                            "the array %s was not stored, for the daemon's disk %s",
                            quote(put->key.name).text, is_full ? "is full" : "failed");
}

static uniqd_status write_exactly(const struct store_put *put, const void *data, size_t bytes,
                                  uint64_t offset, uniqd_error *err) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t wrote =
            pwrite(put->fd, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (wrote >= 0) done += (size_t)wrote;
        else if (errno != EINTR) return disk_failed(put, err);
    }
    return UNIQD_OK;
}

static uniqd_status create_file(struct store_put *put, uniqd_error *err) {
    uint64_t *version = &put->header.version;
    while (!*version)
        if (getrandom(version, sizeof *version, 0) < 0 && errno != EINTR)
            return error_from_errno(err, UNIQD_E_SYSTEM, "cannot draw a version for the array");
    struct file_name name;
    snprintf(name.text, sizeof name.text, UNFINISHED_PREFIX "%016" PRIx64, *version);
    put->fd = openat(put->store->folder, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     S_IRUSR | S_IWUSR);
    if (put->fd < 0) return disk_failed(put, err);
    put->unfinished = name;
    return UNIQD_OK;
}

uniqd_status store_put_begin(struct store *store, const struct store_key *key, bool is_public,
                             struct store_put **out, uniqd_error *err) {
    TRY(name_check(text_encode(key->name), err));
    struct store_put *put = malloc(sizeof *put);
    if (!put) return no_memory(err);
    *put = (struct store_put){
        store, *key, .fd = -1,
        .header = {.format = FIRST_FORMAT, .flags = is_public ? FLAG_PUBLIC : 0}};
    const uniqd_status status = create_file(put, err);
    if (status == UNIQD_OK) *out = put;
    else store_put_abort(put);
    return status;
}

/* A block is whole pages, so the padding never spills out of it. */
static uniqd_status end_member(struct store_put *put, uniqd_error *err) {
    if (put->member_lacks)
        return error_set(err, UNIQD_E_INVALID,
                         "the member %s lacks %" PRIu64 " bytes of what its shape needs",
                         quote(put->member_name).text, put->member_lacks);
    static const uint8_t zeros[FORMAT_PAGE];
    return add(&put->block, zeros, round_up(put->block.used, FORMAT_PAGE) - put->block.used, err);
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static uniqd_status add_member_name(struct store_put *put, const char *name, uniqd_error *err) {
    if (tfind(name, &put->member_names, compare_names))
        return error_set(err, UNIQD_E_INVALID, "two members have the name %s", quote(name).text);
    char *kept = strdup(name);
    if (!kept || !tsearch(kept, &put->member_names, compare_names)) {
        free(kept);
        return no_memory(err);
    }
    put->member_name = kept;
    return UNIQD_OK;
}

static uniqd_status add_to_table(struct store_put *put, Uniqd__Member member, uniqd_error *err) {
    uint8_t *at;
    TRY(extend(&put->table, uniqd__member__get_packed_size(&member), &at, err));
    member.form = member_form(member, at);
    put->table.used = put->header.table_bytes;

    const size_t size = frame_head_size(&member.base);
    if (put->table.used + size > FORMAT_MAX_TABLE)
        return error_set(err, UNIQD_E_LIMIT,
                         "the members' names, layouts and notes are past the limit of %d bytes",
                         FORMAT_MAX_TABLE);
    TRY(extend(&put->table, size, &at, err));
    frame_write_head(&member.base, at);
    put->header.table_bytes = put->table.used;
    return UNIQD_OK;
}

static uniqd_status begin_member(struct store_put *put, const Uniqd__Member *message,
                                 const uniqd_member *member, uniqd_error *err) {
    const uint64_t bytes = member_bytes(member);
    if (put->header.member_count == UNIQD_MAX_MEMBERS)
        return error_set(err, UNIQD_E_LIMIT, "a name holds at most %d members", UNIQD_MAX_MEMBERS);
    if (put->header.data_bytes + bytes > MAX_ARRAY_BYTES)
        return error_set(err, UNIQD_E_LIMIT, "the members are past the limit of 2^48 bytes");
    TRY(add_member_name(put, member->name, err));
    TRY(add_to_table(put, *message, err));
    /* Format 1 where it says the same, so that the release before can still read the file. */
    if (message->is_zip || message->n_units || note_has_codes(member))
        put->header.format = COLUMNS_FORMAT;
    put->header.member_count++;
    put->header.data_bytes += round_up(bytes, FORMAT_PAGE);
    put->member_lacks = bytes;
    return UNIQD_OK;
}

uniqd_status store_put_member(struct store_put *put, const Uniqd__Member *message,
                              uniqd_error *err) {
    TRY(end_member(put, err));
    struct allocations *parts = NULL;
    uniqd_member member;
    uniqd_status status = member_decode(message, &member, &parts, err);
    if (status == UNIQD_OK) status = begin_member(put, message, &member, err);
    allocations_free(parts);
    return status;
}

static uniqd_status flush_block(struct store_put *put, uniqd_error *err) {
    struct byte_vector *block = &put->block;
    const uint64_t offset = FORMAT_PAGE + put->flushed, sum = checksum(block->data, block->used);
    TRY(add(&put->checksums, &sum, sizeof sum, err));
    TRY(write_exactly(put, block->data, block->used, offset, err));
    /* Only a hint, so that the commit finds little left to write. */
    sync_file_range(put->fd, (off_t)offset, (off_t)block->used, SYNC_FILE_RANGE_WRITE);
    put->flushed += block->used;
    block->used = 0;
    return UNIQD_OK;
}

uniqd_status store_put_append(struct store_put *put, const void *data, uint64_t bytes,
                              uniqd_error *err) {
    if (!put->header.member_count)
        return error_set(err, UNIQD_E_INVALID, "the put has data before its first member");
    if (bytes > put->member_lacks)
        return error_set(err, UNIQD_E_INVALID,
                         "the member %s has %" PRIu64 " bytes more than its shape holds",
                         quote(put->member_name).text, bytes - put->member_lacks);
    for (uint64_t done = 0, step; done < bytes; done += step) {
        if (put->block.used == FORMAT_BLOCK) TRY(flush_block(put, err));
        step = MIN(bytes - done, FORMAT_BLOCK - put->block.used);
        TRY(add(&put->block, (const char *)data + done, step, err));
    }
    put->member_lacks -= bytes;
    return UNIQD_OK;
}

uint64_t store_put_size(const struct store_put *put) { return file_bytes(&put->header); }

static uniqd_status complete_file(struct store_put *put, uniqd_error *err) {
    struct store_header *header = &put->header;
    if (!header->member_count) return error_set(err, UNIQD_E_INVALID, "the put has no member");
    TRY(end_member(put, err));
    if (put->block.used) TRY(flush_block(put, err));
    struct byte_vector *trailer = &put->checksums;
    TRY(add(trailer, put->table.data, put->table.used, err));
    TRY(write_exactly(put, trailer->data, trailer->used, trailer_offset(header), err));
    header->trailer_checksum = checksum(trailer->data, trailer->used);
    header->stored_at = time(NULL);
    header_seal(header);
    TRY(write_exactly(put, header, sizeof *header, 0, err));
    return fsync(put->fd) == 0 ? UNIQD_OK : disk_failed(put, err);
}

static uniqd_status publish(struct store_put *put, struct store_entry *out, uniqd_error *err) {
    TRY(complete_file(put, err));
    const int folder = put->store->folder;
    if (renameat(folder, put->unfinished.text, folder, file_name_of(&put->key).text) != 0)
        return disk_failed(put, err);
    put->unfinished.text[0] = '\0';
    *out = header_entry(&put->header, &put->key);
    return folder_sync(put->store, err);
}

uniqd_status store_put_commit(struct store_put *put, struct store_entry *out, uniqd_error *err) {
    *out = (struct store_entry){.key = put->key};
    const uniqd_status status = publish(put, out, err);
    store_put_abort(put);
    return status;
}

void store_put_abort(struct store_put *put) {
    if (!put) return;
    if (put->unfinished.text[0]) unlinkat(put->store->folder, put->unfinished.text, 0);
    if (put->fd >= 0) close(put->fd);
    tdestroy(put->member_names, free);
    free(put->checksums.data);
    free(put->table.data);
    free(put->block.data);
    free(put);
}
