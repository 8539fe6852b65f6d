#include "client/cli/table/inference.h"

#include <inttypes.h>

#include "proto/model/names.h"

void stats_record_example(struct type_stats *stats, unsigned trait, struct cell cell,
                          uint64_t line) {
    struct example_cell *first = &stats->first[trait];
    first->line = line;
    snprintf(first->quoted, sizeof first->quoted, "%.39s", cell_quoted(cell).text);
}

void stats_add_large(struct type_stats *stats, const struct cell_value *value, uint64_t line) {
    const struct parsed_number *number = &value->number;
    uint64_t magnitude;
    const bool fits = number_magnitude(number, &magnitude);
    if (!fits && number->has_fraction) return;
    if (!fits || (magnitude && magnitude >> __builtin_ctzll(magnitude) >> 53))
        stats_note(stats, TRAIT_NO_DOUBLE, value->cell, line);
    if (!fits || (number->negative && magnitude > UINT64_C(1) << 63))
        stats_note(stats, TRAIT_PAST_U64, value->cell, line);
    else if (!number->negative && magnitude > INT64_MAX)
        stats_note(stats, TRAIT_PAST_I64, value->cell, line);
}

void stats_append(struct type_stats *stats, const struct type_stats *part, uint64_t first_line) {
    if (part->unit > stats->unit) stats->unit = part->unit;
    for (unsigned trait = 0; trait < TRAITS; trait++) {
        if (!stats->counts[trait]) {
            stats->first[trait] = part->first[trait];
            stats->first[trait].line += first_line;
        }
        stats->counts[trait] += part->counts[trait];
    }
}

static uint64_t numbers_in(const uint64_t *counts) {
    return counts[VALUE_NUMBER] + counts[VALUE_INFINITY] + counts[VALUE_DECORATED];
}

static bool has_reals(const uint64_t *counts) {
    return counts[TRAIT_REAL] || counts[VALUE_INFINITY];
}

static bool holds_booleans(const uint64_t *counts) {
    return counts[VALUE_BOOLEAN] > numbers_in(counts);
}

/* The majority decides, so that a stray word is reported and does not turn numbers into text. */
static enum content likeliest_content(const uint64_t *counts) {
    const uint64_t numbers = numbers_in(counts) + counts[VALUE_BOOLEAN];
    const uint64_t dates = counts[VALUE_TIMESTAMP] + counts[VALUE_OTHER_DATE];
    if (counts[VALUE_WORD] > numbers + dates) return CONTENT_TEXT;
    if (dates > numbers) return CONTENT_TIMESTAMPS;
    return counts[TRAIT_PADDED] && !has_reals(counts) ? CONTENT_TEXT : CONTENT_NUMBERS;
}

static uniqd_type type_for_numbers(const uint64_t *counts) {
    if (counts[VALUE_MISSING] || has_reals(counts)) return UNIQD_F64;
    if (holds_booleans(counts)) return UNIQD_BOOL;
    if (!counts[VALUE_NUMBER] || counts[TRAIT_PAST_U64]) return UNIQD_F64;
    if (!counts[TRAIT_PAST_I64]) return UNIQD_I64;
    return counts[TRAIT_NEGATIVE] ? UNIQD_F64 : UNIQD_U64;
}

struct column_type infer_type(const struct type_stats *stats, struct column_type asked) {
    const uint64_t *counts = stats->counts;
    struct column_type target = asked;
    if (!target.decimal) target.decimal = counts[TRAIT_COMMA] > counts[TRAIT_POINT] ? ',' : '.';
    if (!target.content) target.content = likeliest_content(counts);
    if (target.content == CONTENT_TEXT) target.type = UNIQD_U32;
    if (target.content == CONTENT_TIMESTAMPS) {
        target.type = UNIQD_I64;
        target.unit = stats->unit;
    }
    if (!target.type) target.type = type_for_numbers(counts);
    return target;
}

#define refuse(trait, format, ...)                                                                 \
    error_at(err, stats->first[trait].line, ": %s " format, stats->first[trait].quoted,            \
             ##__VA_ARGS__)

static uniqd_status check_kinds(const struct type_stats *stats, struct column_type asked,
                                struct column_type target, uniqd_error *err) {
    const unsigned numbers = 1U << VALUE_NUMBER | 1U << VALUE_INFINITY;
    const unsigned booleans = 1U << VALUE_BOOLEAN;
    unsigned allowed = asked.type ? numbers | booleans : numbers;
    const char *wanted = "a plain number";
    if (target.content == CONTENT_TIMESTAMPS) {
        allowed = 1U << VALUE_TIMESTAMP;
        wanted = "a date as ISO 8601 has it (2024-01-31)";
    } else if (!asked.type && holds_booleans(stats->counts)) {
        allowed = booleans;
        wanted = "true or false";
    }
    unsigned odd = VALUE_MISSING;
    for (unsigned kind = 0; kind < VALUE_MISSING; kind++)
        if (stats->counts[kind] && !(allowed >> kind & 1) &&
            (odd == VALUE_MISSING || stats->first[kind].line < stats->first[odd].line))
            odd = kind;
    if (odd == VALUE_MISSING) return UNIQD_OK;
    return refuse(odd, "is not %s; correct it, or read the column with --dtype text", wanted);
}

static uniqd_status check_marks(const struct type_stats *stats, struct column_type target,
                                char separator, uniqd_error *err) {
    const uint64_t *counts = stats->counts;
    const unsigned usual = target.decimal == '.' ? TRAIT_POINT : TRAIT_COMMA;
    const unsigned odd = target.decimal == '.' ? TRAIT_COMMA : TRAIT_POINT;
    if (counts[odd])
        return refuse(odd, "has another decimal mark than %s on line %" PRIu64,
                      stats->first[usual].quoted, stats->first[usual].line);
    /* Semicolons come from the countries where 1.234 is a whole number. */
    const unsigned unsure =
        separator == ';' && !counts[TRAIT_UNSURE_COMMA] ? TRAIT_UNSURE_POINT : TRAIT_UNSURE_COMMA;
    if (counts[usual] || !counts[unsure]) return UNIQD_OK;
    return refuse(unsure, "may have decimals or thousands; say --decimal . or --decimal ,");
}

static uniqd_status check_rounding(const struct type_stats *stats, uniqd_error *err) {
    const uint64_t *counts = stats->counts;
    if (!counts[TRAIT_NO_DOUBLE]) return UNIQD_OK;
    const char *cause = counts[VALUE_MISSING] ? "missing cells"
                        : has_reals(counts)   ? "fractions"
                                              : "range or neighbours";
    return refuse(counts[TRAIT_PAST_U64] ? TRAIT_PAST_U64 : TRAIT_NO_DOUBLE,
                  "would be rounded in the f64 needed for the column's %s; say --dtype text, or "
                  "--dtype f64 to round",
                  cause);
}

uniqd_status infer_check(const struct type_stats *stats, struct column_type asked,
                         struct column_type target, char separator, uniqd_error *err) {
    const uint64_t *counts = stats->counts;
    if (target.content == CONTENT_TEXT) return UNIQD_OK;
    TRY(check_kinds(stats, asked, target, err));
    if (!asked.decimal) TRY(check_marks(stats, target, separator, err));
    if (!asked.may_round && target.type == UNIQD_F64) TRY(check_rounding(stats, err));
    if (counts[TRAIT_ZONED] && counts[TRAIT_LOCAL])
        return refuse(TRAIT_LOCAL, "has no time zone, but line %" PRIu64 " has one",
                      stats->first[TRAIT_ZONED].line);
    if (!counts[TRAIT_UNSTORED]) return UNIQD_OK;
    return refuse(TRAIT_UNSTORED, "does not fit in %s",
                  target.content == CONTENT_TIMESTAMPS ? resolution_code(target.unit)
                                                       : type_name(target.type));
}
