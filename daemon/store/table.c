#include "daemon/store/table.h"

#include <stdlib.h>

#include "proto/util/error.h"
#include "proto/wire/frame.h"
#include "proto/wire/member.h"
#include "proto/wire/message.h"

/* Each allocation of a message comes with a link and malloc's header, and is decoded into a copy.
 */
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

/* False for anything wrong with them. */
static bool decode_members(struct table_decoder *decoder, const struct store_header *header,
                           uint8_t *bytes, char *data) {
    struct member_table *table = decoder->table;
    ProtobufCAllocator allocator = {allocate, leave_to_table, decoder};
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
        decoder->is_out_of_memory |= status == UNIQD_E_NOMEM;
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

uint64_t table_usual_memory(const struct store_header *header) {
    enum { ALLOCATIONS = 4 }; /* the message, its name, its shape and its note */
    const uint64_t each = sizeof(void *) + sizeof(struct store_member) + sizeof(Uniqd__Member) +
                          (ALLOCATIONS + 1) * ALLOCATION_OVERHEAD;
    return COPIES * ((header->member_count + 1) * each + header->table_bytes);
}

uniqd_status table_decode(struct member_table *table, const struct store_header *header,
                          uint8_t *bytes, char *data, uniqd_error *err) {
    struct table_decoder decoder = {.table = table};
    table->count = (uint32_t)header->member_count;
    table->messages = (Uniqd__Member **)allocate(&decoder, table->count * sizeof(void *));
    table->members = allocate(&decoder, table->count * sizeof *table->members);
    if (table->messages && table->members && decode_members(&decoder, header, bytes, data))
        return UNIQD_OK;
    if (table->memory > table->memory_limit) return UNIQD_E_AGAIN;
    if (decoder.is_out_of_memory)
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for an array's members");
    return error_set(err, UNIQD_E_DAMAGED, "its table of members makes no sense");
}

void table_free(struct member_table *table) { allocations_free(table->parts); }

const struct store_member *table_find(const struct member_table *table, const char *name) {
    const struct store_member key = {.described.name = name ? name : ""};
    return bsearch(&key, table->members, table->count, sizeof key, by_name);
}
