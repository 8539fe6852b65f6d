#include "tests/device/text_tables.h"

#include <stdlib.h>

enum { WORDS = 300, MAX_WORD = 3000, MAX_BLOCKS = 128, MAX_ZIPS = 2, DEVICE_BYTES = 64 * MIB };

static struct word {
    size_t length;
    unsigned char bytes[MAX_WORD];
} words[WORDS];
static int word_count;

static struct {
    struct rng *rng;
    unsigned device_share, block_count, zip_count;
    void *blocks[MAX_BLOCKS];
    uniqd_array zips[MAX_ZIPS];
    size_t device_used;
} drawn;

uniqd_array round_array(uniqd_type type, uint64_t length) {
    ck_assert_uint_lt(drawn.block_count, MAX_BLOCKS);
    uniqd_array array = uniqd_view(type, NULL, length);
    array.data = test_alloc(MAX(length * uniqd_element_size(array), 1));
    drawn.blocks[drawn.block_count++] = array.data;
    return array;
}

static int compare_words(const void *one, const void *other) {
    const struct word *a = one, *b = other;
    const int order = memcmp(a->bytes, b->bytes, MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Most are an earlier word with another length or one other byte, so they are hard to tell apart.
 */
static void draw_words(struct rng *rng) {
    static const size_t edges[] = {1, 1, 8, 8, 16, 16, 24, 40, 256, 1024, MAX_WORD - 1};
    static const unsigned char bytes[] = {0, 'a', 0x80, 0xff};
    const size_t edge_count = rng_between(rng, 4, COUNT_OF(edges));
    const int count = (int)rng_between(rng, 4, WORDS);
    words[0] = (struct word){0, ""};
    words[1] = (struct word){1, "a"};
    words[2] = (struct word){1, "b"};
    for (int i = 3; i < count; i++) {
        struct word *word = &words[i];
        *word = words[rng_below(rng, (uint64_t)i)];
        if (rng_one_in(rng, 2))
            word->length = edges[rng_below(rng, edge_count)] + rng_below(rng, 3) - 1;
        if (rng_one_in(rng, 20)) memset(word->bytes, 0xff, word->length);
        if (word->length && !rng_one_in(rng, 4))
            word->bytes[rng_one_in(rng, 2) ? word->length - 1 : rng_below(rng, word->length)] =
                RNG_PICK(rng, bytes);
    }
    qsort(words, (size_t)count, sizeof *words, compare_words);
    word_count = 1;
    for (int i = 1; i < count; i++)
        if (compare_words(&words[i], &words[word_count - 1])) words[word_count++] = words[i];
}

int rank_of_word(const char *text) {
    const struct word wanted = {strlen(text), {(unsigned char)*text}};
    const struct word *word =
        bsearch(&wanted, words, (size_t)word_count, sizeof *words, compare_words);
    return (int)(word - words);
}

void tables_begin_round(struct rng *rng, unsigned device_share) {
    while (drawn.block_count) free(drawn.blocks[--drawn.block_count]);
    while (drawn.zip_count) uniqd_zip_free(drawn.zips[--drawn.zip_count]);
    drawn.rng = rng;
    drawn.device_share = device_share;
    drawn.device_used = 0;
    draw_words(rng);
}

/* Bytes go to any address. The first of a round always goes, so that the job has a stream. */
static uniqd_array placed(uniqd_array host) {
    static char *device;
    if (!host.type || !drawn.device_share) return host;
    if (drawn.device_used && !rng_one_in(drawn.rng, drawn.device_share)) return host;
    if (!device) device = device_alloc(PLAIN, DEVICE_BYTES);
    const size_t size = uniqd_element_size(host);
    const size_t bytes = host.length * (host.stride ? (size_t)host.stride : size);
    const size_t start = round_up(drawn.device_used + rng_between(drawn.rng, 1, 8), size);
    drawn.device_used = start + bytes;
    ck_assert_uint_lt(drawn.device_used, DEVICE_BYTES);
    if (bytes) device_copy(device + start, host.data, bytes, NULL);
    host.data = device + start;
    return uniqd_on_device(host, NULL);
}

/* What lies under a missing cell is some word, and the offsets start anywhere. */
static void store_words(const struct text_table *table, uint64_t length, unsigned at,
                        uniqd_column *out) {
    static const uniqd_type types[] = {UNIQD_I32, UNIQD_U32, UNIQD_I64, UNIQD_U64};
    struct rng *rng = drawn.rng;
    const uint64_t step = 1 + rng_one_in(rng, 6), first = rng_one_in(rng, 2) * rng_below(rng, 40);
    const struct word *hidden = &words[rng_below(rng, (uint64_t)word_count)];
    uint64_t end = first;
    for (uint64_t i = 0; i < length; i++)
        end += (table->rows[i][at] == NO_CELL ? hidden : &words[table->rows[i][at]])->length;
    out->values = round_array(UNIQD_U8, end + rng_one_in(rng, 2) * rng_below(rng, 40));
    rng_fill(rng, out->values.data, out->values.length);
    out->offsets = round_array(RNG_PICK(rng, types), (length + 1) * step);
    const size_t size = uniqd_element_size(out->offsets);
    out->offsets.length = length + 1;
    out->offsets.stride = step > 1 ? (int64_t)(step * size) : 0;
    end = first;
    for (uint64_t i = 0; i <= length; i++) {
        memcpy((char *)out->offsets.data + i * step * size, &end, size);
        if (i == length) break;
        const struct word *word =
            table->rows[i][at] == NO_CELL ? hidden : &words[table->rows[i][at]];
        memcpy((char *)out->values.data + end, word->bytes, word->length);
        end += word->length;
    }
}

static uniqd_array store_missing(const struct text_table *table, uint64_t length, unsigned at) {
    const bool as_bits = rng_one_in(drawn.rng, 2);
    const uniqd_array array =
        as_bits ? round_array(UNIQD_BITS, divide_up(length, 8)) : round_array(UNIQD_BOOL, length);
    uint8_t *bytes = array.data;
    bool is_needed = rng_one_in(drawn.rng, 4);
    for (uint64_t i = 0; i < length; i++) {
        const bool is_missing = table->rows[i][at] == NO_CELL;
        is_needed |= is_missing;
        if (as_bits) bytes[i / 8] |= (uint8_t)(!is_missing << i % 8);
        else bytes[i] = (uint8_t)(is_missing * (1 + i % 255));
    }
    return is_needed ? array : (uniqd_array){0};
}

static void store_table(struct text_table *table, uint64_t length) {
    static const char *const names[MAX_WIDTH] = {"p", "q", "r"};
    uniqd_column columns[MAX_WIDTH] = {0};
    for (unsigned at = 0; at < table->width; at++) {
        uniqd_column column = {.missing = store_missing(table, length, at)};
        if (table->is_text[at]) store_words(table, length, at, &column);
        else column.values = round_array(UNIQD_I32, length);
        for (uint64_t i = 0; i < length && !table->is_text[at]; i++)
            ((int32_t *)column.values.data)[i] = table->rows[i][at];
        columns[at].name = names[at];
        columns[at].offsets = placed(column.offsets);
        columns[at].values = placed(column.values);
        columns[at].missing = placed(column.missing);
    }
    MUST(uniqd_zip_columns(columns, table->width, length, &table->zip, &err));
    drawn.zips[drawn.zip_count++] = table->zip;
}

static void draw_cells(struct text_table *table, uint64_t length) {
    struct rng *rng = drawn.rng;
    const int common[] = {0, rank_of_word("a"), rank_of_word("b")};
    table->rows = round_array(UNIQD_I32, length * MAX_WIDTH).data;
    for (unsigned at = 0; at < table->width; at++) {
        const uint64_t rarity = rng_one_in(rng, 2) ? UINT64_MAX : rng_between(rng, 1, 9);
        const uint64_t variety = rng_between(rng, 1, 6);
        for (uint64_t i = 0; i < length; i++) {
            int *cell = &table->rows[i][at];
            if (i && rng_one_in(rng, 3)) *cell = table->rows[i - 1][at];
            else if (rng_one_in(rng, rarity)) *cell = NO_CELL;
            else if (at && rng_one_in(rng, 3)) *cell = MAX(cell[-1], 0);
            else if (rng_one_in(rng, variety)) *cell = (int)rng_below(rng, (uint64_t)word_count);
            else *cell = RNG_PICK(rng, common);
        }
    }
}

struct text_table draw_table(uint64_t length) {
    static const unsigned widths[] = {1, 1, 2, MAX_WIDTH};
    struct text_table table = {.width = RNG_PICK(drawn.rng, widths)};
    for (unsigned at = 0; at < table.width; at++)
        table.is_text[at] = !at || !rng_one_in(drawn.rng, 3);
    draw_cells(&table, length);
    store_table(&table, length);
    return table;
}

struct text_table draw_similar(const struct text_table *table, uint64_t length) {
    struct text_table similar = *table;
    const uint64_t rarity = rng_between(drawn.rng, 2, 2 + length);
    draw_cells(&similar, length);
    for (uint64_t i = 0; i < MIN(length, table->zip.length); i++)
        for (unsigned at = 0; at < table->width; at++)
            if (!rng_one_in(drawn.rng, rarity)) similar.rows[i][at] = table->rows[i][at];
    store_table(&similar, length);
    return similar;
}
