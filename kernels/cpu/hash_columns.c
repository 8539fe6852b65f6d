#include "kernels/cpu/hash_columns.h"

HOST_DEVICE void hash_numbers(const struct hash_table *table, const struct key_column *column,
                              uint64_t place, const uint32_t *rows, unsigned count,
                              uint64_t *restrict sums, unsigned width) {
    for (unsigned i = 0; i < count; i++) {
        const struct number_cell cell = number_cell_at(column, rows[i], width);
        sums[i] += hash_term(table, cell.value, place + cell.is_missing);
    }
}

void hash_columns(const struct hash_pass *pass, const uint32_t *rows, unsigned count,
                  uint64_t *hashes) {
    const struct hash_table table = pass->table;
    for (uint64_t at = 0; at < pass->keys.column_count; at++) {
        const struct key_column column = pass->keys.columns[at];
        const unsigned width = cell_width(&column);
        if (column.texts.offsets) {
            for (unsigned i = 0; i < count; i++) {
                const struct text_view text = text_cell_at(&column.texts, rows[i]);
                hashes[i] += hash_term(&table, hash_text(&table, &text, one_thread), 2 * at);
            }
        } else if (width == 8) {
            hash_numbers(&table, &column, 2 * at, rows, count, hashes, 8);
        } else {
            hash_numbers(&table, &column, 2 * at, rows, count, hashes, width);
        }
    }
    for (unsigned i = 0; i < count; i++) hashes[i] = hash_of_terms(&table, hashes[i]);
}

/* All the columns' misses overlap, and then all those of their bytes. */
static void fetch_others(const struct key_source *keys, const struct row_pair *pairs,
                         unsigned count) {
    const struct key_column *const end = keys->columns + keys->column_count;
    for (const struct key_column *column = keys->columns; column < end; column++) {
        const struct texts *texts = &column->texts;
        const struct reader cells =
            texts->offsets ? (struct reader){texts->offsets, .stride = texts->offset_size}
                           : column->numbers;
        for (unsigned i = 0; i < count; i++)
            fetch(element_of(&cells, pairs[i].other >> 3 * column->is_bits));
        for (unsigned i = 0; texts->missing && i < count; i++)
            fetch(texts->missing + (pairs[i].other >> 3 * texts->missing_is_bits));
    }
    for (const struct key_column *column = keys->columns; column < end; column++)
        for (unsigned i = 0; column->texts.size && i < count; i++) {
            fetch(head_byte(&column->texts, pairs[i].other, 0));
            fetch(head_byte(&column->texts, pairs[i].other, HEAD_BYTES - 1));
        }
}

static unsigned keep_equal_texts(struct texts texts, struct row_pair *pairs, unsigned count) {
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct row_pair pair = pairs[kept] = pairs[i];
        const struct text_view a = text_cell_at(&texts, pair.row);
        const struct text_view b = text_cell_at(&texts, pair.other);
        kept += !texts_differ(&a, &b, one_thread);
    }
    return kept;
}

HOST_DEVICE unsigned keep_equal_numbers(struct key_column column, struct row_pair *pairs,
                                        unsigned count, unsigned width) {
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct row_pair pair = pairs[kept] = pairs[i];
        const struct number_cell a = number_cell_at(&column, pair.row, width);
        const struct number_cell b = number_cell_at(&column, pair.other, width);
        kept += (a.value == b.value) & (a.is_missing == b.is_missing);
    }
    return kept;
}

unsigned keep_equal_rows(const struct hash_pass *pass, struct row_pair *pairs, unsigned count) {
    fetch_others(&pass->keys, pairs, count);
    for (uint32_t at = 0; count && at < pass->keys.column_count; at++) {
        const struct key_column *column = &pass->keys.columns[at];
        const unsigned width = cell_width(column);
        if (column->texts.offsets) count = keep_equal_texts(column->texts, pairs, count);
        else if (width == 8) count = keep_equal_numbers(*column, pairs, count, 8);
        else count = keep_equal_numbers(*column, pairs, count, width);
    }
    return count;
}
