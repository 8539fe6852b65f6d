#include "client/cli/output/numbers.h"

#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "proto/model/names.h"
#include "proto/util/base.h"

/* A float's magnitude, which is significand * 2^scale. */
struct magnitude {
    uniqd_type type;
    uint64_t significand;
    int scale;
    double value;
    bool after_finer; /* a power of two, below which floats lie twice as close together */
};

/* d.ddde+xx */
struct decimal {
    char text[32];
};

static struct short_text word(const char *text) { return text_shortened(text); }

static bool reads_back(const struct decimal *decimal, const struct magnitude *number) {
    if (number->type == UNIQD_F32) return strtof(decimal->text, NULL) == number->value;
    const double read = strtod(decimal->text, NULL);
    if (number->type == UNIQD_F64) return read == number->value;
    /* C has no reader for 16-bit floats. */
    const bool finer = ilogb(read) < ilogb(number->value) && number->after_finer;
    const int scale = number->scale - finer;
    return ldexp(roundeven(ldexp(read, -scale)), scale) == number->value;
}

static struct decimal with_digits(double value, int digits) {
    struct decimal decimal;
    snprintf(decimal.text, sizeof decimal.text, "%.*e", digits - 1, value);
    return decimal;
}

static struct decimal shortest_decimal(const struct magnitude *number) {
    /* A decimal of this many digits survives a trip through the float, so if a shorter one reads
     * back, this is that one with zeroes after it. */
    const int sure_digits = (int)(ilogb((double)(number->significand | 1)) * M_LN2 / M_LN10);
    for (int digits = MAX(sure_digits, 1); digits < DBL_DECIMAL_DIG; digits++) {
        struct decimal decimal = with_digits(number->value, digits);
        if (reads_back(&decimal, number)) return decimal;
        if (!number->after_finer) continue;
        /* The rounding interval is wider above than below, so the farther decimal may do. */
        fesetround(FE_UPWARD);
        decimal = with_digits(number->value, digits);
        fesetround(FE_TONEAREST);
        if (reads_back(&decimal, number)) return decimal;
    }
    return with_digits(number->value, DBL_DECIMAL_DIG);
}

static struct short_text lay_out(const char *sign, struct decimal decimal) {
    static const char zeroes[] = "000000000000000";
    char *digits = decimal.text, *end = strchr(digits, 'e');
    const int exponent = (int)strtol(end + 1, NULL, 10);
    if (digits[1] == '.') {
        digits[1] = digits[0];
        digits++;
    }
    while (end > digits + 1 && end[-1] == '0') end--;
    *end = '\0';

    struct short_text out;
    const int count = (int)(end - digits), whole = exponent + 1;
    if (exponent < -4 || exponent >= 16)
        snprintf(out.text, sizeof out.text, "%s%c%s%se%+03d", sign, digits[0], count > 1 ? "." : "",
                 digits + 1, exponent);
    else if (whole <= 0)
        snprintf(out.text, sizeof out.text, "%s0.%.*s%s", sign, -whole, zeroes, digits);
    else if (whole >= count)
        snprintf(out.text, sizeof out.text, "%s%s%.*s.0", sign, digits, whole - count, zeroes);
    else snprintf(out.text, sizeof out.text, "%s%.*s.%s", sign, whole, digits, digits + whole);
    return out;
}

static struct short_text float_text(uniqd_type type, uint64_t bits, bool quote_words) {
    const int sign_bit = 8 * (int)type_size(type) - 1, fraction_bits = type_fraction_bits(type);
    const struct type_facts *facts = type_facts_of(type);
    const uint64_t magnitude = bits & ~(UINT64_MAX << sign_bit);
    const int exponent = (int)(magnitude >> fraction_bits);
    const uint64_t leading_one = UINT64_C(1) << fraction_bits, fraction = bits & (leading_one - 1);
    const bool negative = bits >> sign_bit;
    if (magnitude > facts->max_finite) {
        if (magnitude > facts->nan_above) return word(quote_words ? "\"nan\"" : "nan");
        if (negative) return word(quote_words ? "\"-inf\"" : "-inf");
        return word(quote_words ? "\"inf\"" : "inf");
    }
    struct magnitude number = {.type = type,
                               .significand = exponent ? leading_one | fraction : fraction,
                               .scale = MAX(exponent, 1) - facts->bias - fraction_bits,
                               .after_finer = exponent > 1 && !fraction};
    number.value = ldexp((double)number.significand, number.scale);
    /* The shortest form of an 8-bit float misleads, as 450 does for 448. The exact one is short. */
    if (type_size(type) == 1)
        return lay_out(negative ? "-" : "", with_digits(number.value, DBL_DIG));
    return lay_out(negative ? "-" : "", shortest_decimal(&number));
}

/* As Python reads it, 1.0-2.5j; in JSON a list of the two parts. */
static struct short_text complex_text(uniqd_type part, const char *number, enum style style) {
    const struct short_text real = number_text(part, number, style);
    const struct short_text imaginary = number_text(part, number + type_size(part), style);
    struct short_text out;
    if (style == STYLE_JSON)
        snprintf(out.text, sizeof out.text, "[%.32s, %.32s]", real.text, imaginary.text);
    else
        snprintf(out.text, sizeof out.text, "%.32s%s%.32sj", real.text,
                 *imaginary.text == '-' ? "" : "+", imaginary.text);
    return out;
}

struct short_text number_text(uniqd_type type, const void *number, enum style style) {
    if (type_is_complex(type)) return complex_text(type_part(type), number, style);
    const size_t width = type_size(type);
    uint64_t bits = 0;
    memcpy(&bits, number, width);
    const uint64_t sign = UINT64_C(1) << (8 * width - 1);
    struct short_text out;
    switch (type_kind(type)) {
    case KIND_BOOL: return word(bits ? "true" : "false");
    case KIND_FLOAT: return float_text(type, bits, style == STYLE_JSON);
    case KIND_SIGNED:
        snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)((bits ^ sign) - sign));
        return out;
    default: snprintf(out.text, sizeof out.text, "%" PRIu64, bits); return out;
    }
}

struct short_text percent_text(double percent) {
    if (percent > 0 && percent < 0.01) return word("<0.01%");
    if (percent > 99.99 && percent < 100) return word(">99.99%");
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*f%%", percent == 0 || percent == 100 ? 0 : 2, percent);
    return out;
}

struct short_text magnitude_text(double error) {
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*g", error < 1 ? 3 : 6, error);
    return out;
}
