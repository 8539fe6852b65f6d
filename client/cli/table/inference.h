/* Type inference: choosing a column's type from statistics over all its cells. */
#pragma once

#include <uniqd/types.h>

#include "client/cli/table/value.h"

enum content { CONTENT_GUESSED, CONTENT_NUMBERS, CONTENT_TIMESTAMPS, CONTENT_TEXT };

/* The type that cells are converted to. */
struct column_type {
    enum content content;
    uniqd_type type;
    enum resolution unit;
    char decimal;
    bool may_round; /* integers, because the user asked for the type */
};

/* What is counted besides each cell_kind. */
enum trait {
    TRAIT_REAL = VALUE_KINDS, /* written with a fraction or an exponent */
    TRAIT_PADDED,
    TRAIT_NEGATIVE,
    TRAIT_PAST_I64,
    TRAIT_PAST_U64,  /* or below the lowest i64 */
    TRAIT_NO_DOUBLE, /* an integer that a double would round */
    TRAIT_POINT,     /* a number only with a decimal point */
    TRAIT_COMMA,
    TRAIT_UNSURE_POINT, /* 1.234 */
    TRAIT_UNSURE_COMMA,
    TRAIT_ZONED,
    TRAIT_LOCAL,
    TRAIT_UNSTORED, /* it does not fit the target type */
    TRAITS,
};

struct type_stats {
    uint64_t counts[TRAITS];
    enum resolution unit;
    struct example_cell {
        uint64_t line;
        char quoted[40];
    } first[TRAITS];
};

void stats_record_example(struct type_stats *stats, unsigned trait, struct cell cell,
                          uint64_t line);

static inline void stats_note(struct type_stats *stats, unsigned trait, struct cell cell,
                              uint64_t line) {
    if (!stats->counts[trait]++) stats_record_example(stats, trait, cell, line);
}

/* Of a number from 2^53 up. */
void stats_add_large(struct type_stats *stats, const struct cell_value *value, uint64_t line);

static inline void stats_add(struct type_stats *stats, const struct cell_value *value,
                             uint64_t line) {
    const struct cell cell = value->cell;
    stats_note(stats, value->kind, cell, line);
    if (value->kind == VALUE_TIMESTAMP) {
        if (value->timestamp.unit > stats->unit) stats->unit = value->timestamp.unit;
        stats_note(stats, value->timestamp.has_zone ? TRAIT_ZONED : TRAIT_LOCAL, cell, line);
    }
    if (value->kind != VALUE_NUMBER) return;
    const struct parsed_number *number = &value->number;
    if (number->has_fraction || number->has_exponent) stats_note(stats, TRAIT_REAL, cell, line);
    else if (number->is_padded) stats_note(stats, TRAIT_PADDED, cell, line);
    if (!stats->counts[TRAIT_NEGATIVE] && number->negative && number->digits)
        stats_note(stats, TRAIT_NEGATIVE, cell, line);
    if (number->digits >> 53 && !number->has_exponent) stats_add_large(stats, value, line);
    if (!number->has_marks) return;
    /* The one mark of an ambiguous number is the decimal mark only if it has a fraction. */
    const bool point = (value->decimal == '.') == (number->has_fraction | !number->is_ambiguous);
    const unsigned trait = number->is_ambiguous ? TRAIT_UNSURE_POINT : TRAIT_POINT;
    stats_note(stats, trait + !point, cell, line);
}

/* Merges the statistics of the following rows, whose lines count from first_line. */
void stats_append(struct type_stats *stats, const struct type_stats *part, uint64_t first_line);

/* The type that the statistics call for. Fields of `asked` that are not zero are kept. */
struct column_type infer_type(const struct type_stats *stats, struct column_type asked);

/* Given the statistics of a pass with that very target, refuses a column that it would misread. */
uniqd_status infer_check(const struct type_stats *stats, struct column_type asked,
                         struct column_type target, char separator, uniqd_error *err);
