#include "client/cli/table/value.h"

#include <float.h>
#include <math.h>

static const char *const missing[] = {"NA", "N/A", "#N/A", "<NA>", "NaT", "null", NULL};
static const char *const not_numbers[] = {"NaN", "-NaN", NULL};
static const char *const infinite[] = {"inf",       "+inf",      "-inf", "infinity",
                                       "+infinity", "-infinity", NULL};

static bool is_rounded(const struct parsed_number *number) {
    uint64_t digits = number->digits;
    int decimals = -number->exponent;
    for (; digits % 10 == 0; digits /= 10) decimals--;
    return number->is_cut || digits >= MOST_PRINTED_DIGITS ||
           (digits >> DBL_MANT_DIG && decimals <= FEW_DECIMALS);
}

static uint32_t large_traits(const struct parsed_number *number) {
    if (number->has_fraction) return is_rounded(number) ? HAS(ROUNDED) : 0;
    uint64_t magnitude;
    if (!number_magnitude(number, &magnitude) ||
        (number->negative && magnitude > UINT64_C(1) << 63))
        return HAS(PAST_U64);
    return (magnitude >> __builtin_ctzll(magnitude) >> DBL_MANT_DIG ? HAS(NO_DOUBLE) : 0) |
           (!number->negative && magnitude > INT64_MAX ? HAS(PAST_I64) : 0);
}

static uint32_t as_number(struct cell cell, char decimal, struct cell_value *out) {
    const struct parsed_number *number = &out->number;
    if (!number_parse(cell, decimal, &out->number)) return 0;
    out->real = number_real(number, cell, decimal);
    if (isinf(out->real) || (out->real == 0 && number->digits)) return HAS(WORD);
    uint32_t traits = HAS(NUMBER);
    if (number->has_exponent || (number->has_fraction && !number->is_ambiguous))
        traits |= HAS(REAL);
    if (number->is_code) traits |= HAS(CODE);
    if (number->negative && number->digits) traits |= HAS(NEGATIVE);
    if (number->digits >> DBL_MANT_DIG && !number->has_exponent) traits |= large_traits(number);
    if (!number->has_marks) return traits;
    /* The one mark of an ambiguous number is the decimal mark only if it has a fraction. */
    const bool is_point = (decimal == '.') == (number->has_fraction || !number->is_ambiguous);
    return traits | (number->is_ambiguous ? HAS(UNSURE_POINT) : HAS(POINT)) << !is_point;
}

static uint32_t as_word(struct cell cell, struct cell_value *out) {
    bool truth;
    if (boolean_parse(cell, &truth)) {
        out->number = (struct parsed_number){.digits = truth};
        out->real = (double)out->number.digits;
        return HAS(BOOLEAN);
    }
    if (cell_is_among(cell, missing)) return 0;
    if (cell_is_among(cell, not_numbers)) {
        out->real = NAN;
        return HAS(NAN);
    }
    if (!cell_is_among(cell, infinite)) return HAS(WORD);
    out->number = (struct parsed_number){.is_cut = true};
    out->real = *cell.start == '-' ? -INFINITY : INFINITY;
    return HAS(NUMBER) | HAS(REAL);
}

static uint32_t as_written(struct cell cell, const struct spelling *spelling,
                           struct cell_value *out) {
    uint32_t traits = 0;
    if (!is_letter(*cell.start)) {
        if (timestamp_parse(cell, &out->timestamp)) return HAS(TIME) | time_traits(&out->timestamp);
        traits = as_number(cell, spelling->decimal, out);
        if (!traits && !spelling->decimal_is_given)
            traits = as_number(cell, other_mark(spelling->decimal), out);
    }
    if (!traits) traits = as_word(cell, out);
    if (traits == HAS(WORD) && timestamp_parse_any(cell, spelling->day_first, &out->timestamp))
        return HAS(TIME) | time_traits(&out->timestamp);
    return traits;
}

uint32_t value_parse(struct cell cell, const struct spelling *spelling, struct cell_value *out) {
    cell = cell_trimmed(cell);
    if (!cell_bytes(cell)) return 0;
    const uint32_t traits = as_written(cell, spelling, out);
    if (!spelling->date_format || !(traits & ~HAS(NAN))) return traits;
    struct timestamp formatted;
    if (!timestamp_parse_as(cell, spelling->date_format, &formatted))
        return traits | HAS(UNFORMATTED);
    if (spelling->by_format) out->timestamp = formatted;
    return traits | HAS(FORMATTED) | time_traits(&formatted);
}

static bool has_digits_but_no_letters(struct cell cell) {
    bool has_digits = false;
    for (const char *at = cell.start; at < cell.end; at++) {
        if (is_letter(*at)) return false;
        has_digits |= is_digit(*at);
    }
    return has_digits;
}

int cell_vote(struct cell cell, bool *is_lookalike) {
    struct cell_value value;
    const uint32_t traits = value_parse(cell, &(struct spelling){.decimal = '.'}, &value);
    const bool is_word = traits == HAS(WORD), is_alike = is_word && has_digits_but_no_letters(cell);
    if (is_lookalike) *is_lookalike = is_alike;
    return is_word && !is_alike ? -1 : traits != 0;
}
