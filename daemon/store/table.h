/* A stored file's table of members, decoded and indexed by name. */
#pragma once

#include "daemon/store/format.h"

struct member_table {
    uint32_t count;
    Uniqd__Member **messages;     /* in the order of the put */
    struct store_member *members; /* in the order of their names */
    struct allocations *parts;
    uint64_t memory, memory_limit; /* about what it all takes, and may take */
};

/* What a table with no records takes, or somewhat more. */
uint64_t table_usual_memory(const struct store_header *header);

/* Into a table that has only its limit, and is to be freed even on failure; data is the first
 * member's. With UNIQD_E_DAMAGED the message is the cause alone. UNIQD_E_AGAIN past the limit. */
uniqd_status table_decode(struct member_table *table, const struct store_header *header,
                          uint8_t *bytes, char *data, uniqd_error *err);
void table_free(struct member_table *table);

/* NULL if there is none. */
const struct store_member *table_find(const struct member_table *table, const char *name);
