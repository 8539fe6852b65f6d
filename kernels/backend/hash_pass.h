/* What hashing asks of a back end: passes that build and probe a table, for distinct and for sets.
 *
 * The table holds no keys, only their indices, so one kind serves keys of any width. Every pointer
 * here is to the back end's memory. */
#pragma once

#include "kernels/backend/keys.h"
#include "kernels/backend/pass.h"

enum part_role {
    PART_WHOLE,
    PART_REAL,
    PART_IMAGINARY,
    PART_ZERO, /* what only the other side has: an imaginary part, or the flag of a value */
};

/* One real number in an element. */
struct key_part {
    uint16_t offset;
    uint8_t type, role;
};

/* A column of text, or else of single real numbers. Either has its flags in texts.missing. */
struct key_column {
    struct texts texts;
    struct reader numbers;
    struct key_field field;
    bool is_bits;
};

/* A whole array, whose elements or rows are keys. */
struct key_source {
    struct reader elements;
    uint64_t length;      /* in keys */
    struct rows rows;     /* if it has any, they are the keys, and the elements are packed */
    uint64_t mean_length; /* of a key, in elements; at least 1 */
    /* If not 0, the array's size: it is packed, and its keys are equal if their bytes are. They are
     * then read by words, which gives other hashes. */
    uint64_t plain_bytes;
    uint32_t part_count;
    const struct key_part *parts; /* NULL if they lie side by side, and are all like the first */
    uint32_t type;                /* the first's */
    struct key_field field;
    struct texts texts; /* if it has offsets, the keys are these; see passes/hash_texts.h */
    /* Only on the CPU. If there are any, the keys are their rows instead. */
    const struct key_column *columns;
    uint32_t column_count;
};

/* Open addressing. An empty slot is 0. Any other has the complement of the lowest index of its key
 * under index_mask, and bits of the key's hash above. */
struct hash_table {
    uint32_t *slots;
    uint32_t capacity, index_mask;
    uint64_t salt, multiplier; /* secret and random, so that nobody can choose keys that collide */
};

enum hash_pass_kind {
    HASH_INSERT,  /* over keys: into the table; it sets links, if any */
    HASH_PROBE,   /* over probes: mask and flags, if any, and adds those that pass to *total */
    HASH_RESOLVE, /* over keys: links each to its first, and tallies if it counts */
    HASH_FLAG,  /* over keys: the first of each value that is kept; it narrows any mask to those */
    HASH_LIST,  /* over keys: the flagged ones, into the current list */
    HASH_MERGE, /* over that list: MERGE_WAYS sorted runs at a time, into the other list */
    HASH_EMIT,  /* over that list: output, counts and indices, and positions */
    HASH_LOOK_UP, /* over keys: inverse */
    /* On the CPU, in place of inserting and resolving plain numbers; see struct partitions. */
    HASH_SCATTER, /* over tiles: puts the keys of each in order of partition */
    HASH_MATCH,   /* over partitions: replaces each key by its link and tally */
    HASH_GATHER,  /* over tiles: links and tallies */
    /* For keys that are rows. */
    HASH_SUM_LENGTHS, /* over the list: turns the lengths that HASH_EMIT left into kept_starts */
    HASH_OFFSETS,     /* over the edges of the list's rows: output_offsets */
    HASH_COPY_ROWS,   /* over the elements of those rows: output */
    /* Over probes that are texts: codes, each the index of an equal key, or the count of keys. */
    HASH_CODE,
    /* Over keys that are of no row, on a back end that fuses_distinct: all of distinct in one
     * launch. It clears `cleared` itself, needs no flags, and sets *total. */
    HASH_DISTINCT,
};

/* A table is at most two thirds full, so only keys that change can make a chain this long. */
enum { MAX_CHAIN = 4096 };
enum { MIN_SLOTS = 32, MERGE_WAYS = 4, MAX_FUSED_BLOCKS = 1024, LEADING_NUMBERS = 8 };

/* What the blocks of a HASH_DISTINCT tell each other. */
struct fused_state {
    /* For the upper half of the prefixes and then the lower: the highest complement and value. */
    uint32_t prefix_bounds[4];
    uint32_t varying_bits[LEADING_NUMBERS]; /* the low bits in which each is not the first key's */
    uint32_t largest_bucket, has_bad_offsets;
    uint32_t block_counts[MAX_FUSED_BLOCKS];
};

/* Different keys, as the indices of their first elements. A sorted list has their prefixes too. */
struct key_list {
    uint64_t *prefixes;
    uint32_t *firsts;
};

enum { TILE_KEYS = 1 << 16, MAX_PARTITIONS = 4096 };

/* Keys split by the top bits of their hashes, so that each partition's table stays in a cache. Each
 * tile of the input is split by itself, and a partition is a piece of every tile. */
struct partitions {
    uint32_t bits;
    union partitioned_key {
        uint64_t value;
        struct {
            uint32_t link, tally;
        } found;
    } * keys;
    uint16_t *sources; /* where in its tile each key was */
    uint32_t *edges;   /* of each tile's pieces, as indices of keys */
    struct partition_slot {
        uint64_t value;
        uint32_t first, after; /* its index in the input, and one past that in keys; 0 if empty */
    } * tables;
    uint32_t table_count, table_bits; /* each is one thread's at a time */
};

/* In place of a total: a key found no slot, so the answer could be wrong. */
#define GAVE_UP (UINT64_MAX - 1)

struct hash_pass {
    enum hash_pass_kind kind;
    uint64_t start, length; /* a multiple of 64, and from 1 to 2^31 */
    struct key_source keys;
    struct rows rows; /* with more than one, a key is of its row */
    struct hash_table table;
    bool bitwise, nans_differ;
    bool by_value;   /* keys and probes differ in type */
    uint64_t *total; /* of the probes that pass, or of the list */
    struct flags flags;

    /* For a set, and the mask for an add too. The reader starts at the pass's first probe, and so
     * does the mask. */
    struct key_source probes;
    bool invert;
    struct writer mask;
    uint32_t *codes; /* from the first of all probes */

    /* For inserting texts. */
    bool may_fill;    /* the table may be too small, so a key soon gives up */
    uint32_t retried; /* keys before this were put in a smaller table, and keep any link */
    /* A key that finds an earlier one is tallied there at once, and needs no link. Insertion flags
     * the others, and later passes visit only those. */
    bool absorbs;

    /* For distinct. */
    /* For each key, how far before it an equal one lies, or 0 if it is a first. Zeroed. */
    uint32_t *links;
    uint32_t *has_given_up; /* zeroed; may be NULL */
    struct partitions partitions;
    /* For each first, how many more there are; later, its position in the output. May be NULL. */
    uint32_t *tallies;
    bool counts_keys, has_inverse;
    uint64_t min_count;
    bool sorts;
    bool prefix_is_key; /* the key's row and numbers fit its prefix, which orders them */
    uint8_t row_bits, prefix_bits;
    struct key_word word; /* if it has fields, their ranges are known and it gives the prefix */
    struct key_list lists[2];
    uint32_t current;    /* which list */
    uint32_t run_length; /* a power of 2 */
    struct writer output, counts, indices, inverse, output_offsets;
    uint64_t *kept_starts; /* of the list's rows in the output, if they are ragged; zeroed */

    /* For HASH_DISTINCT. */
    /* Of ragged keys. It copies them to their starts, and if they are bad gives BAD_OFFSETS. */
    struct reader offsets;
    uint64_t element_count;
    void *cleared;
    uint64_t cleared_bytes;    /* a multiple of 16 */
    struct fused_state *fused; /* among what is cleared */
};
