/* The layout of a stored file: a header page, the members' data, then a trailer of block checksums
 * and the table of members. */
#pragma once

#include <sys/types.h>

#include "proto/util/base.h"
#include "proto/wire/array_name.h"
#include "proto/wire/codec.h"

struct store_key {
    uid_t uid;
    char name[UNIQD_MAX_NAME + 1];
};

struct store_entry {
    struct store_key key;
    bool is_public; /* false if the header is damaged */
    uint32_t member_count;
    uint64_t bytes; /* the file's size */
    int64_t stored_at;
    uint64_t version;
    uniqd_error damage; /* empty if nothing is known against it */
};

struct store_member {
    uniqd_member described; /* its array has data, which a zip's children's offsets count into */
    uint64_t bytes;
    uint32_t index;
};

enum {
    FIRST_FORMAT = 1,
    COLUMNS_FORMAT = 2, /* it has zips and times, and no note means anything */
    FORMAT_PAGE = 4096,
    FORMAT_BLOCK = MIB,
    FORMAT_MAX_TABLE = 16 * MIB,
    FLAG_PUBLIC = 1,
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they lie");

struct store_header {
    char magic[8];
    uint32_t format;
    uint32_t flags;
    uint64_t data_bytes; /* whole pages */
    uint64_t table_bytes;
    uint64_t member_count;
    int64_t stored_at;
    uint64_t version;
    uint64_t trailer_checksum;
    uint64_t checksum; /* of all before it */
};

uint64_t checksum(const void *data, size_t bytes);

/* The digest of a member's message, which is packed into scratch of at least its size. */
uint64_t member_form(Uniqd__Member member, uint8_t *scratch);

static inline uint64_t block_count(const struct store_header *header) {
    return divide_up(header->data_bytes, FORMAT_BLOCK);
}

static inline uint64_t trailer_offset(const struct store_header *header) {
    return FORMAT_PAGE + header->data_bytes;
}

static inline uint64_t trailer_bytes(const struct store_header *header) {
    return block_count(header) * sizeof(uint64_t) + header->table_bytes;
}

static inline uint64_t file_bytes(const struct store_header *header) {
    return trailer_offset(header) + trailer_bytes(header);
}

/* Sets the magic and the checksum. */
void header_seal(struct store_header *header);

/* UNIQD_E_DAMAGED, with the cause alone, unless it is a sound header for a file of that size. */
uniqd_status header_read(int fd, uint64_t size, struct store_header *out, uniqd_error *err);

struct store_entry header_entry(const struct store_header *header, const struct store_key *key);

/* Fails as header_read() does. */
uniqd_status read_exactly(int fd, void *to, size_t bytes, uint64_t offset, uniqd_error *err);
