/* Choosing a column's type from what all of its cells hold. */
#pragma once

#include <uniqd/types.h>

#include "client/cli/table/value.h"

enum content { CONTENT_GUESSED, CONTENT_NUMBERS, CONTENT_INSTANTS, CONTENT_TEXT };

/* How cells become elements. */
struct plan {
    enum content content;
    uniqd_type type;
    enum resolution unit;
    char decimal;
    bool may_round; /* integers, because the user asked for the type */
};

/* Beside each kind of value, what else bears on the choice. */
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
    TRAIT_UNSTORED, /* the plan's type does not hold it */
    TRAITS,
};

struct evidence {
    uint64_t counts[TRAITS];
    enum resolution unit;
    struct sighting {
        uint64_t line;
        char quoted[40];
    } first[TRAITS];
};

void evidence_sight(struct evidence *evidence, unsigned trait, struct cell cell, uint64_t line);

static inline void evidence_note(struct evidence *evidence, unsigned trait, struct cell cell,
                                 uint64_t line) {
    if (!evidence->counts[trait]++) evidence_sight(evidence, trait, cell, line);
}

/* Of a number from 2^53 up. */
void evidence_add_large(struct evidence *evidence, const struct value *value, uint64_t line);

static inline void evidence_add(struct evidence *evidence, const struct value *value,
                                uint64_t line) {
    const struct cell cell = value->cell;
    evidence_note(evidence, value->kind, cell, line);
    if (value->kind == VALUE_INSTANT) {
        if (value->instant.unit > evidence->unit) evidence->unit = value->instant.unit;
        evidence_note(evidence, value->instant.has_zone ? TRAIT_ZONED : TRAIT_LOCAL, cell, line);
    }
    if (value->kind != VALUE_NUMBER) return;
    const struct number *number = &value->number;
    if (number->has_fraction || number->has_exponent)
        evidence_note(evidence, TRAIT_REAL, cell, line);
    else if (number->is_padded) evidence_note(evidence, TRAIT_PADDED, cell, line);
    if (!evidence->counts[TRAIT_NEGATIVE] && number->negative && number->digits)
        evidence_note(evidence, TRAIT_NEGATIVE, cell, line);
    if (number->digits >> 53 && !number->has_exponent) evidence_add_large(evidence, value, line);
    if (!number->has_marks) return;
    /* The one mark of an ambiguous number is the decimal mark only if it has a fraction. */
    const bool point = (value->decimal == '.') == (number->has_fraction | !number->is_ambiguous);
    const unsigned trait = number->is_ambiguous ? TRAIT_UNSURE_POINT : TRAIT_POINT;
    evidence_note(evidence, trait + !point, cell, line);
}

/* Adds the evidence of the rows that come next, whose lines count from first_line. */
void evidence_append(struct evidence *evidence, const struct evidence *part, uint64_t first_line);

/* The plan that the evidence calls for. What the user asked for, where not zero, is kept. */
struct plan evidence_plan(const struct evidence *evidence, struct plan asked);

/* Given the evidence of a reading by that very plan, refuses a column that it would misread. */
uniqd_status evidence_check(const struct evidence *evidence, struct plan asked, struct plan plan,
                            char separator, uniqd_error *err);
