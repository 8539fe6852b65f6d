#include "daemon/store/table.h"

#include <stdlib.h>

#include "proto/util/error.h"
#include "proto/wire/frame.h"
#include "proto/wire/member.h"
#include "proto/wire/message.h"

/* Each piece of a message comes with a link and malloc's header, and is decoded into a copy. */
enum { PIECE_OVERHEAD = 32, COPIES = 2 };

struct decoding {
    struct table *table;
    bool is_out_of_memory;
};

static void *allocate(void *context, size_t size) {
    struct decoding *decoding = context;
    void *memory = NULL;
    decoding->table->memory += COPIES * (size + PIECE_OVERHEAD);
    if (decoding->table->memory > decoding->table->memory_limit) return NULL;
    if (allocations_add(&decoding->table->parts, size, &memory, NULL) != UNIQD_OK)
        decoding->is_out_of_memory = true;
    return memory;
}

static void leave_to_table(void *context, void *memory) {}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct store_member *)a)->described.name,
                  ((const struct store_member *)b)->described.name);
}

/* False for anything wrong with them. */
static bool decode_members(struct decoding *decoding, const struct header *header, uint8_t *bytes,
                           char *data) {
    struct table *table = decoding->table;
    ProtobufCAllocator allocator = {allocate, leave_to_table, decoding};
    struct frame frame = {.payload = bytes, .payload_size = header->table_bytes};
    uint64_t offset = 0;
    for (uint32_t i = 0; i < table->count; i++) {
        if (frame_read(&uniqd__member__descriptor, &allocator, frame.payload, frame.payload_size,
                       &frame, NULL) != UNIQD_OK ||
            message_check_known(frame.message, NULL) != UNIQD_OK)
            return false;
        table->messages[i] = (Uniqd__Member *)frame.message;
        struct store_member *member = &table->members[i];
        const uniqd_status status =
            member_decode(table->messages[i], &member->described, &table->parts, NULL);
        decoding->is_out_of_memory |= status == UNIQD_E_NOMEM;
        if (status != UNIQD_OK) return false;
        member->index = i;
        member->bytes = array_bytes(&member->described.array);
        member->described.array.data = data + offset;
        offset += round_up(member->bytes, FORMAT_PAGE);
        if (offset > header->data_bytes) return false;
    }
    qsort(table->members, table->count, sizeof *table->members, by_name);
    for (uint32_t i = 1; i < table->count; i++)
        if (by_name(&table->members[i - 1], &table->members[i]) == 0) return false;
    return offset == header->data_bytes && !frame.payload_size;
}

uint64_t table_usual_memory(const struct header *header) {
    enum { PIECES = 4 }; /* the message, its name, its shape and its note */
    const uint64_t each = sizeof(void *) + sizeof(struct store_member) + sizeof(Uniqd__Member) +
                          (PIECES + 1) * PIECE_OVERHEAD;
    return COPIES * ((header->member_count + 1) * each + header->table_bytes);
}

uniqd_status table_decode(struct table *table, const struct header *header, uint8_t *bytes,
                          char *data, uniqd_error *err) {
    struct decoding decoding = {.table = table};
    table->count = (uint32_t)header->member_count;
    table->messages = (Uniqd__Member **)allocate(&decoding, table->count * sizeof(void *));
    table->members = allocate(&decoding, table->count * sizeof *table->members);
    if (table->messages && table->members && decode_members(&decoding, header, bytes, data))
        return UNIQD_OK;
    if (table->memory > table->memory_limit) return UNIQD_E_AGAIN;
    if (decoding.is_out_of_memory)
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for an array's members");
    return error_set(err, UNIQD_E_DAMAGED, "its table of members makes no sense");
}

void table_free(struct table *table) { allocations_free(table->parts); }

const struct store_member *table_find(const struct table *table, const char *name) {
    const struct store_member key = {.described.name = name ? name : ""};
    return bsearch(&key, table->members, table->count, sizeof key, by_name);
}
