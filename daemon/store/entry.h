/* The descriptions of a stored array and of its members. */
#pragma once

#include <sys/types.h>

#include "proto/wire/array_name.h"
#include "proto/wire/codec.h"

struct store;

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
    uniqd_member described; /* its array has data, which is page-aligned */
    uint64_t bytes;
    uint32_t index;
};
