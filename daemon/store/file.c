#include "daemon/store/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/store/notes.h"
#include "daemon/util/guard.h"
#include "proto/model/names.h"
#include "proto/util/error.h"
#include "proto/wire/frame.h"
#include "proto/wire/member.h"
#include "proto/wire/message.h"

/* The table of members, decoded and indexed by name. */
struct member_table {
    uint32_t count;
    Uniqd__Member **messages;     /* in the order of the put */
    struct store_member *members; /* in the order of their names */
    struct allocations *parts;
    uint64_t memory, memory_limit; /* about what it all takes, and may take */
};

/* Each allocation of a message has a link and malloc's header, and is decoded into a copy. */
enum { ALLOCATION_OVERHEAD = 32, COPIES = 2 };

struct table_decoder {
    struct member_table *table;
    bool is_out_of_memory;
};

static void *allocate(void *context, size_t size) {
    struct table_decoder *decoder = context;
    void *memory = NULL;
    decoder->table->memory += COPIES * (size + ALLOCATION_OVERHEAD);
    if (decoder->table->memory > decoder->table->memory_limit) return NULL;
    if (allocations_add(&decoder->table->parts, size, &memory, NULL) != UNIQD_OK)
        decoder->is_out_of_memory = true;
    return memory;
}

static void leave_to_table(void *context, void *memory) {}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct store_member *)a)->described.name,
                  ((const struct store_member *)b)->described.name);
}

/* Takes the next message off the bytes. False for anything wrong with it. */
static bool decode_member(struct table_decoder *decoder, struct frame *bytes,
                          struct store_member *member) {
    struct member_table *table = decoder->table;
    ProtobufCAllocator allocator = {allocate, leave_to_table, decoder};
    if (frame_read(&uniqd__member__descriptor, &allocator, bytes->payload, bytes->payload_size,
                   bytes, NULL) != UNIQD_OK ||
        message_check_known(bytes->message, NULL) != UNIQD_OK)
        return false;
    table->messages[member->index] = (Uniqd__Member *)bytes->message;
    const uniqd_status status =
        member_decode(table->messages[member->index], &member->described, &table->parts, NULL);
    decoder->is_out_of_memory |= status == UNIQD_E_NOMEM;
    if (status == UNIQD_OK) member->bytes = member_bytes(&member->described);
    return status == UNIQD_OK;
}

static bool decode_members(struct table_decoder *decoder, const struct store_header *header,
                           uint8_t *bytes, char *data) {
    struct member_table *table = decoder->table;
    struct frame frame = {.payload = bytes, .payload_size = header->table_bytes};
    uint64_t offset = 0;
    for (uint32_t i = 0; i < table->count; i++) {
        struct store_member *member = &table->members[i];
        member->index = i;
        if (!decode_member(decoder, &frame, member)) return false;
        member->described.array.data = data + offset;
        offset += round_up(member->bytes, FORMAT_PAGE);
        if (offset > header->data_bytes) return false;
    }
    qsort(table->members, table->count, sizeof *table->members, by_name);
    for (uint32_t i = 1; i < table->count; i++)
        if (by_name(&table->members[i - 1], &table->members[i]) == 0) return false;
    return offset == header->data_bytes && !frame.payload_size;
}

/* What a table with no records takes, or somewhat more. */
static uint64_t table_usual_memory(const struct store_header *header) {
    enum { ALLOCATIONS = 4 }; /* the message, its name, its shape and its note */
    const uint64_t each = sizeof(void *) + sizeof(struct store_member) + sizeof(Uniqd__Member) +
                          (ALLOCATIONS + 1) * ALLOCATION_OVERHEAD;
    return COPIES * ((header->member_count + 1) * each + header->table_bytes);
}

/* With UNIQD_E_DAMAGED the message is the cause alone. Past the table's memory limit it gives
 * UNIQD_E_AGAIN. */
static uniqd_status explain_failure(const struct table_decoder *decoder, uniqd_error *err) {
    if (decoder->table->memory > decoder->table->memory_limit) return UNIQD_E_AGAIN;
    if (decoder->is_out_of_memory)
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for an array's members");
    return error_set(err, UNIQD_E_DAMAGED, "its table of members makes no sense");
}

/* data is the first member's. */
static uniqd_status table_decode(struct member_table *table, const struct store_header *header,
                                 uint8_t *bytes, char *data, uniqd_error *err) {
    struct table_decoder decoder = {.table = table};
    table->count = (uint32_t)header->member_count;
    table->messages = (Uniqd__Member **)allocate(&decoder, table->count * sizeof(void *));
    table->members = allocate(&decoder, table->count * sizeof *table->members);
    if (table->messages && table->members && decode_members(&decoder, header, bytes, data))
        return UNIQD_OK;
    return explain_failure(&decoder, err);
}

static const struct store_member *table_find(const struct member_table *table, const char *name) {
    const struct store_member key = {.described.name = name ? name : ""};
    return bsearch(&key, table->members, table->count, sizeof key, by_name);
}

struct store_file {
    struct opened_file opened;
    struct store_entry entry;
    struct guarded_map map;
    uint64_t *trailer; /* a copy, which begins with the blocks' checksums */
    atomic_bool *block_is_verified;
    struct member_table table;
    _Atomic(const char *) damage;
};

static uniqd_status damaged(const struct store_key *key, const char *cause, uniqd_error *err) {
    return error_set(err, UNIQD_E_DAMAGED, "the array %s cannot be used: %s", quote(key->name).text,
                     cause);
}

static char *data_of(const struct store_file *file) { return file->map.data + FORMAT_PAGE; }

static uint64_t fixed_memory(const struct store_header *header) {
    return sizeof(struct store_file) + trailer_bytes(header) + block_count(header);
}

/* Verifying */

struct block_range {
    uint64_t first, end;
};

static struct block_range blocks_of(const struct store_file *file, const void *data,
                                    uint64_t bytes) {
    const uint64_t offset = (uintptr_t)data - (uintptr_t)data_of(file);
    /* Text that was converted lies outside the file. */
    if (!bytes || offset >= file->opened.header.data_bytes) return (struct block_range){0, 0};
    return (struct block_range){offset / FORMAT_BLOCK, divide_up(offset + bytes, FORMAT_BLOCK)};
}

static void verify_block(struct store_file *file, uint64_t block) {
    const uint64_t offset = block * FORMAT_BLOCK;
    const uint64_t bytes = MIN(file->opened.header.data_bytes - offset, FORMAT_BLOCK);
    if (checksum(data_of(file) + offset, bytes) == file->trailer[block])
        file->block_is_verified[block] = true;
    else file->damage = "its data fails its checksum";
}

static void verify_blocks(struct store_file *file, const void *data, uint64_t bytes) {
    const struct block_range blocks = blocks_of(file, data, bytes);
    for (uint64_t block = blocks.first; block < blocks.end && !file->damage; block++)
        if (!file->block_is_verified[block]) verify_block(file, block);
}

/* Format 1's notes */

/* Too large for a worker's stack. */
struct upgrade {
    struct noted_member noted;
    struct member_message message;
    uint8_t packed[FRAME_MAX_HEAD];
};

/* Text is converted once, into memory that counts as the table's. */
static bool convert_text(struct table_decoder *decoder, const struct noted_member *noted,
                         struct store_member *member) {
    struct member_table *table = decoder->table;
    const uint64_t bytes = member->bytes + CHILD_ALIGNMENT;
    table->memory += bytes;
    if (table->memory > table->memory_limit) return false;
    void *memory;
    decoder->is_out_of_memory = allocations_add(&table->parts, bytes, &memory, NULL) != UNIQD_OK;
    if (decoder->is_out_of_memory) return false;
    member->described.array.data = (char *)memory + -(uintptr_t)memory % CHILD_ALIGNMENT;
    noted_convert(noted, &member->described.array);
    return true;
}

/* From then on it is the member that a put in format 2 would have made. */
static uniqd_status upgrade_member(struct store_file *file, struct store_member *member,
                                   struct upgrade *upgrade, uniqd_error *err) {
    const uniqd_member original = member->described;
    noted_read(&original, &upgrade->noted);
    const bool has_text = upgrade->noted.member.array.children;
    if (has_text) {
        verify_blocks(file, original.array.data, member->bytes);
        if (file->damage) return error_set(err, UNIQD_E_DAMAGED, "%s", file->damage);
        noted_measure(&upgrade->noted);
    }
    Uniqd__Member *message = &upgrade->message.member;
    TRY(member_encode(&upgrade->noted.member, &upgrade->message, err));
    message->form = member_form(*message, upgrade->packed);
    struct frame frame = {.payload = upgrade->packed,
                          .payload_size = frame_write_head(&message->base, upgrade->packed)};
    struct table_decoder decoder = {.table = &file->table};
    if (!decode_member(&decoder, &frame, member)) return explain_failure(&decoder, err);
    member->described.array.data = original.array.data;
    if (!has_text || convert_text(&decoder, &upgrade->noted, member)) return UNIQD_OK;
    return explain_failure(&decoder, err);
}

static uniqd_status upgrade_members(struct store_file *file, uniqd_error *err) {
    struct upgrade *upgrade = NULL;
    uniqd_status status = UNIQD_OK;
    for (uint32_t i = 0; i < file->table.count && status == UNIQD_OK; i++) {
        struct store_member *member = &file->table.members[i];
        if (!note_has_codes(&member->described)) continue;
        if (!upgrade && !(upgrade = malloc(sizeof *upgrade)))
            return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory to open an array");
        status = upgrade_member(file, member, upgrade, err);
    }
    free(upgrade);
    return status;
}

/* Opening */

static uniqd_status load(struct store_file *file, const struct store *store,
                         const struct store_key *key, uint64_t memory, uniqd_error *err) {
    TRY(folder_open_file(store, key, &file->opened, err));
    const struct store_header *header = &file->opened.header;
    file->entry = header_entry(header, key);
    if (memory < fixed_memory(header)) return UNIQD_E_AGAIN;
    file->table.memory_limit = memory - fixed_memory(header);
    file->trailer = malloc(trailer_bytes(header) + 1);
    file->block_is_verified = calloc(block_count(header) + 1, sizeof(atomic_bool));
    if (!file->trailer || !file->block_is_verified)
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory to open an array");
    TRY(read_exactly(file->opened.fd, file->trailer, trailer_bytes(header), trailer_offset(header),
                     err));
    if (checksum(file->trailer, trailer_bytes(header)) != header->trailer_checksum)
        return error_set(err, UNIQD_E_DAMAGED, "its trailer fails its checksum");
    if (guard_map(&file->map, file->opened.fd, file_bytes(header), PROT_READ, MAP_SHARED) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot map the array %s",
                                quote(key->name).text);
    TRY(table_decode(&file->table, header, (uint8_t *)(file->trailer + block_count(header)),
                     data_of(file), err));
    return header->format == FIRST_FORMAT ? upgrade_members(file, err) : UNIQD_OK;
}

uniqd_status store_file_open(struct store *store, const struct store_key *key, uint64_t *memory,
                             struct store_file **out, uniqd_error *err) {
    struct store_file *file = calloc(1, sizeof *file);
    if (!file) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory to open an array");
    uniqd_error why;
    const uniqd_status status = load(file, store, key, *memory, &why);
    const struct store_header *header = &file->opened.header;
    if (status == UNIQD_OK) {
        *memory = fixed_memory(header) + file->table.memory;
        *out = file;
        return status;
    }
    if (status == UNIQD_E_AGAIN)
        *memory = MAX(*memory + *memory / 2,
                      fixed_memory(header) + MAX(table_usual_memory(header), file->table.memory));
    store_file_close(file);
    if (status == UNIQD_E_AGAIN) return status;
    if (status == UNIQD_E_DAMAGED) return damaged(key, why.message, err);
    return error_set(err, status, "%s", why.message);
}

void store_file_close(struct store_file *file) {
    if (!file) return;
    guard_unmap(&file->map);
    if (file->opened.fd >= 0) close(file->opened.fd);
    allocations_free(file->table.parts);
    free((void *)file->block_is_verified);
    free(file->trailer);
    free(file);
}

/* Checking */

uniqd_status store_file_verify(struct store_file *file, const void *data, uint64_t bytes,
                               uniqd_error *err) {
    verify_blocks(file, data, bytes);
    return store_file_check(file, err);
}

bool store_file_is_verified(const struct store_file *file, const void *data, uint64_t bytes) {
    const struct block_range blocks = blocks_of(file, data, bytes);
    for (uint64_t block = blocks.first; block < blocks.end; block++)
        if (!file->block_is_verified[block]) return false;
    return true;
}

/* No fault comes of a write, or of a cut inside the page that is read. */
static const char *change_on_disk(const struct store_file *file) {
    const struct stat *then = &file->opened.facts;
    struct stat now;
    if (fstat(file->opened.fd, &now) != 0) return "its file can no longer be read";
    if (now.st_size < then->st_size) return "its file was cut short while in use";
    if (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != then->st_mtim.tv_nsec)
        return "its file was written to while in use";
    return file->map.has_faulted ? "the disk failed to read its file" : NULL;
}

uniqd_status store_file_check(struct store_file *file, uniqd_error *err) {
    const char *change = change_on_disk(file);
    if (change) file->damage = change;
    return file->damage ? damaged(&file->entry.key, file->damage, err) : UNIQD_OK;
}

/* Describing */

const struct store_entry *store_file_entry(const struct store_file *file) { return &file->entry; }

static uniqd_status form_changed(const struct store_file *file, const uniqd_member *member,
                                 uniqd_error *err) {
    char shape[80] = "";
    size_t used = 0;
    for (uint32_t i = 0; i < member->rank && used < sizeof shape; i++)
        used += (size_t)snprintf(shape + used, sizeof shape - used, "%s%" PRIu64, i ? ", " : "",
                                 member->shape[i]);
    if (used >= sizeof shape) memcpy(shape + sizeof shape - sizeof "...", "...", sizeof "...");
    return error_set(err, UNIQD_E_CHANGED,
                     "the array %s was replaced, and %s has another type, shape, note or size of "
                     "text: now %s [%s]",
                     quote(file->entry.key.name).text,
                     *member->name ? quote(member->name).text : "it", type_name(member->array.type),
                     shape);
}

uniqd_status store_file_find(const struct store_file *file, const uniqd_reference *reference,
                             const struct store_member **out, uniqd_error *err) {
    const char *name = file->entry.key.name;
    const struct store_member *member = table_find(&file->table, reference->member);
    if (!member)
        return error_set(err, UNIQD_E_CHANGED, "the array %s now has no member %s",
                         quote(name).text, quote(reference->member).text);
    if (file->table.messages[member->index]->form != reference->form)
        return form_changed(file, &member->described, err);
    if (reference->version && reference->version != file->entry.version)
        return error_set(err, UNIQD_E_CHANGED, "the array %s was replaced since it was looked up",
                         quote(name).text);
    *out = member;
    return UNIQD_OK;
}

void store_file_page(const struct store_file *file, uint32_t first, Uniqd__Contents *out) {
    enum { CAPACITY = FRAME_MAX_MESSAGE - KIB }; /* the rest is for the entry and the reply */
    const struct member_table *table = &file->table;
    first = MIN(first, table->count);
    out->members = table->messages + first;
    out->n_members = 0;
    for (size_t bytes = 0; first + out->n_members < table->count; out->n_members++) {
        bytes += frame_head_size(&out->members[out->n_members]->base);
        if (bytes > CAPACITY) break;
    }
}
