#include "client/cli/table/evidence.h"

#include <inttypes.h>

#include "proto/model/names.h"

void evidence_sight(struct evidence *evidence, unsigned trait, struct cell cell, uint64_t line) {
    struct sighting *first = &evidence->first[trait];
    first->line = line;
    snprintf(first->quoted, sizeof first->quoted, "%.39s", cell_quoted(cell).text);
}

void evidence_add_large(struct evidence *evidence, const struct value *value, uint64_t line) {
    const struct number *number = &value->number;
    uint64_t magnitude;
    const bool fits = number_magnitude(number, &magnitude);
    if (!fits && number->has_fraction) return;
    if (!fits || (magnitude && magnitude >> __builtin_ctzll(magnitude) >> 53))
        evidence_note(evidence, TRAIT_NO_DOUBLE, value->cell, line);
    if (!fits || (number->negative && magnitude > UINT64_C(1) << 63))
        evidence_note(evidence, TRAIT_PAST_U64, value->cell, line);
    else if (!number->negative && magnitude > INT64_MAX)
        evidence_note(evidence, TRAIT_PAST_I64, value->cell, line);
}

void evidence_append(struct evidence *evidence, const struct evidence *part, uint64_t first_line) {
    if (part->unit > evidence->unit) evidence->unit = part->unit;
    for (unsigned trait = 0; trait < TRAITS; trait++) {
        if (!evidence->counts[trait]) {
            evidence->first[trait] = part->first[trait];
            evidence->first[trait].line += first_line;
        }
        evidence->counts[trait] += part->counts[trait];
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
    const uint64_t dates = counts[VALUE_INSTANT] + counts[VALUE_OTHER_DATE];
    if (counts[VALUE_WORD] > numbers + dates) return CONTENT_TEXT;
    if (dates > numbers) return CONTENT_INSTANTS;
    return counts[TRAIT_PADDED] && !has_reals(counts) ? CONTENT_TEXT : CONTENT_NUMBERS;
}

static uniqd_type type_for_numbers(const uint64_t *counts) {
    if (counts[VALUE_MISSING] || has_reals(counts)) return UNIQD_F64;
    if (holds_booleans(counts)) return UNIQD_BOOL;
    if (!counts[VALUE_NUMBER] || counts[TRAIT_PAST_U64]) return UNIQD_F64;
    if (!counts[TRAIT_PAST_I64]) return UNIQD_I64;
    return counts[TRAIT_NEGATIVE] ? UNIQD_F64 : UNIQD_U64;
}

struct plan evidence_plan(const struct evidence *evidence, struct plan asked) {
    const uint64_t *counts = evidence->counts;
    struct plan plan = asked;
    if (!plan.decimal) plan.decimal = counts[TRAIT_COMMA] > counts[TRAIT_POINT] ? ',' : '.';
    if (!plan.content) plan.content = likeliest_content(counts);
    if (plan.content == CONTENT_TEXT) plan.type = UNIQD_U32;
    if (plan.content == CONTENT_INSTANTS) {
        plan.type = UNIQD_I64;
        plan.unit = evidence->unit;
    }
    if (!plan.type) plan.type = type_for_numbers(counts);
    return plan;
}

#define refuse(trait, format, ...)                                                                 \
    error_at(err, evidence->first[trait].line, ": %s " format, evidence->first[trait].quoted,      \
             ##__VA_ARGS__)

static uniqd_status check_kinds(const struct evidence *evidence, struct plan asked,
                                struct plan plan, uniqd_error *err) {
    const unsigned numbers = 1U << VALUE_NUMBER | 1U << VALUE_INFINITY;
    const unsigned booleans = 1U << VALUE_BOOLEAN;
    unsigned allowed = asked.type ? numbers | booleans : numbers;
    const char *wanted = "a plain number";
    if (plan.content == CONTENT_INSTANTS) {
        allowed = 1U << VALUE_INSTANT;
        wanted = "a date as ISO 8601 has it (2024-01-31)";
    } else if (!asked.type && holds_booleans(evidence->counts)) {
        allowed = booleans;
        wanted = "true or false";
    }
    unsigned odd = VALUE_MISSING;
    for (unsigned kind = 0; kind < VALUE_MISSING; kind++)
        if (evidence->counts[kind] && !(allowed >> kind & 1) &&
            (odd == VALUE_MISSING || evidence->first[kind].line < evidence->first[odd].line))
            odd = kind;
    if (odd == VALUE_MISSING) return UNIQD_OK;
    return refuse(odd, "is not %s; correct it, or read the column with --dtype text", wanted);
}

static uniqd_status check_marks(const struct evidence *evidence, struct plan plan, char separator,
                                uniqd_error *err) {
    const uint64_t *counts = evidence->counts;
    const unsigned usual = plan.decimal == '.' ? TRAIT_POINT : TRAIT_COMMA;
    const unsigned odd = plan.decimal == '.' ? TRAIT_COMMA : TRAIT_POINT;
    if (counts[odd])
        return refuse(odd, "has another decimal mark than %s on line %" PRIu64,
                      evidence->first[usual].quoted, evidence->first[usual].line);
    /* Semicolons come from the countries where 1.234 is a whole number. */
    const unsigned unsure =
        separator == ';' && !counts[TRAIT_UNSURE_COMMA] ? TRAIT_UNSURE_POINT : TRAIT_UNSURE_COMMA;
    if (counts[usual] || !counts[unsure]) return UNIQD_OK;
    return refuse(unsure, "may have decimals or thousands; say --decimal . or --decimal ,");
}

static uniqd_status check_rounding(const struct evidence *evidence, uniqd_error *err) {
    const uint64_t *counts = evidence->counts;
    if (!counts[TRAIT_NO_DOUBLE]) return UNIQD_OK;
    const char *cause = counts[VALUE_MISSING] ? "missing cells"
                        : has_reals(counts)   ? "fractions"
                                              : "range or neighbours";
    return refuse(counts[TRAIT_PAST_U64] ? TRAIT_PAST_U64 : TRAIT_NO_DOUBLE,
                  "would be rounded in the f64 needed for the column's %s; say --dtype text, or "
                  "--dtype f64 to round",
                  cause);
}

uniqd_status evidence_check(const struct evidence *evidence, struct plan asked, struct plan plan,
                            char separator, uniqd_error *err) {
    const uint64_t *counts = evidence->counts;
    if (plan.content == CONTENT_TEXT) return UNIQD_OK;
    TRY(check_kinds(evidence, asked, plan, err));
    if (!asked.decimal) TRY(check_marks(evidence, plan, separator, err));
    if (!asked.may_round && plan.type == UNIQD_F64) TRY(check_rounding(evidence, err));
    if (counts[TRAIT_ZONED] && counts[TRAIT_LOCAL])
        return refuse(TRAIT_LOCAL, "has no time zone, but line %" PRIu64 " has one",
                      evidence->first[TRAIT_ZONED].line);
    if (!counts[TRAIT_UNSTORED]) return UNIQD_OK;
    return refuse(TRAIT_UNSTORED, "does not fit in %s",
                  plan.content == CONTENT_INSTANTS ? resolution_code(plan.unit)
                                                   : type_name(plan.type));
}
