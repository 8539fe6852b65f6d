/* What distinct asks of a back end: passes over keys, and a sort.
 *
 * Every pointer here is to the back end's memory. An item is whatever a route puts in ascending
 * order and flags: a bin of a histogram, a slot of a hash table, or an element.
 */
#pragma once

#include "kernels/backend/keys.h"
#include "kernels/backend/pass.h"

enum key_pass_kind {
    KEYS_RANGE,    /* over elements: the range of the word's first field, not yet narrowed */
    KEYS_COUNT,    /* over elements: into bins */
    KEYS_PACK,     /* over items: the key of each one's element, into keys */
    KEYS_FLAG,     /* over items: those whose bin is used or, without bins, whose key is new */
    KEYS_EMIT,     /* over items: output, counts and indices, of the flagged ones */
    KEYS_POSITION, /* over items: for its bin or element, its position in its row's output */
    KEYS_LOOK_UP,  /* over elements: inverse, from positions */
    KEYS_DELIVER,  /* over counts: a histogram's, without the spare bins that end each row */
};

/* What passes learn. It starts as zero, and each pass adds to it. */
struct key_stats {
    uint64_t not_low, high; /* ordinals; the lowest is kept as its complement */
    uint64_t has_unusual;   /* a value that value_of() would not give back */
    uint64_t table_is_full;
    uint64_t emitted; /* the flags up to the end of the last KEYS_EMIT */
};

/* All of it starts as zero. */
struct bins {
    uint32_t count;
    uint64_t *counts;
    uint64_t *not_firsts; /* the complement of the first index in each; may be NULL */
    /* With this, bins are the slots of a hash table: 2^table_bits that hold a key or, if empty, 0,
     * and one more that is the key 0's. Without it, a key is its own bin. */
    uint64_t *table;
    uint32_t table_bits;
};

struct key_pass {
    enum key_pass_kind kind;
    uint64_t start, length; /* a multiple of 64, and from 1 to 2^31 */
    struct reader input;
    uint64_t input_start; /* the index of the reader's first element */
    struct rows rows;     /* of elements */
    struct key_word word;
    struct key_stats *stats;
    struct bins bins;
    uint64_t too_few; /* a bin with no more is left out */
    char *workspace;  /* as much as the back end's count_workspace() asks for */

    char *keys; /* of each item; NULL if that is its index */
    uint32_t key_size;
    uint32_t *order;  /* each item's bin or element; NULL if that is its index, or not needed */
    uint64_t sampled; /* if not 0, KEYS_PACK draws each item from the first so many elements */
    struct flags flags;
    struct rows item_rows;
    uint32_t *positions;

    bool gathers;        /* output is read from the input, since keys cannot give it back */
    uint64_t first_rank; /* of the flag at which output, counts and indices start */
    struct writer output, counts, indices, inverse;
};

/* The most keys that a group should usually have; see struct sort. */
enum { GROUP_LENGTH = 3000 };

/* A stable sort of keys that are below 2^bits. Each array is double-buffered. */
struct sort {
    uint64_t length;
    uint32_t key_size, bits; /* 4 or 8; at least 1 */
    bool has_order;          /* which moves along with the keys */
    char *keys[2];
    uint32_t *order[2];
    unsigned current; /* which buffers hold the data; the sort may change it */
    /* A hint, or 0: the keys that agree above so many low bits make short groups. */
    uint32_t group_shift;
    bool is_grouped; /* the bits above those are in order already */
    /* With NULL, the call only sets workspace_bytes: at least 1, and enough for narrower keys. */
    void *workspace;
    uint64_t workspace_bytes;
};

static inline unsigned bits_in(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) : 0;
}
