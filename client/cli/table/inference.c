#include "client/cli/table/inference.h"

/* Takes the lowest of the traits as the obstacle, if there is one and the condition holds. */
static void object(struct column_type *type, uint32_t traits, bool condition, const char *words) {
    if (type->obstacle || !traits || !condition) return;
    type->obstacle = words;
    type->trait = (enum trait)__builtin_ctz(traits);
}

static void infer_time(uint32_t traits, struct column_type *type) {
    type->type = UNIQD_TIME;
    for (enum resolution unit = IN_SECONDS; unit <= IN_NANOSECONDS; unit++)
        if (traits & HAS(SECONDS) << (unit - IN_SECONDS)) type->unit = unit;
    if (!type->spelling.by_format) {
        type->spelling.day_first = traits & HAS(DAY_FIRST);
        object(type, traits & (HAS(WORD) | HAS(BOOLEAN) | HAS(NUMBER)), true,
               "is not a date (--date-format)");
        object(type, traits & HAS(MONTH_FIRST), traits & HAS(DAY_FIRST),
               "has its month first, and another date its day");
        object(type, traits & HAS(EITHER_FIRST), !(traits & (HAS(DAY_FIRST) | HAS(MONTH_FIRST))),
               "may have its day or its month first (--date-format)");
    }
    object(type, traits & HAS(LOCAL), traits & HAS(ZONED), "has no time zone, and others have one");
    object(type, traits & HAS(FAR), type->unit == IN_NANOSECONDS,
           "is too far from 1970 to be counted in nanoseconds");
}

static void infer_decimal(uint32_t traits, char separator, struct column_type *type) {
    const bool may_be_comma = separator && separator != ',';
    const bool is_shown = traits & (HAS(POINT) | HAS(COMMA));
    object(type, traits & HAS(COMMA), traits & HAS(POINT), "has another decimal mark than others");
    object(type, traits & HAS(COMMA), !may_be_comma, "may have a decimal comma (--decimal)");
    /* Semicolons come from the countries where 1.234 is a whole number. */
    object(type, traits & (HAS(UNSURE_COMMA) | (separator == ';' ? HAS(UNSURE_POINT) : 0)),
           !is_shown, "may have decimals or thousands (--decimal)");
    if (traits & HAS(COMMA)) type->spelling.decimal = ',';
}

static void infer_number(uint32_t traits, const struct type_hints *hints,
                         struct column_type *type) {
    const bool is_free = !hints->type;
    object(type, traits & (HAS(WORD) | HAS(TIME)), true, "is not a number");
    object(type, traits & HAS(BOOLEAN), is_free && traits & HAS(NUMBER), "is not a number");
    object(type, traits & HAS(CODE), is_free, "has a leading zero or plus (--dtype)");
    if (!hints->decimal) infer_decimal(traits, hints->separator, type);
    object(type, traits & HAS(UNFIT), !is_free, "does not fit in the type of --dtype");
    if (!is_free) return;

    const uint32_t fraction = type->spelling.decimal == '.' ? HAS(UNSURE_POINT) : HAS(UNSURE_COMMA);
    if (traits & HAS(BOOLEAN)) type->type = UNIQD_BOOL;
    else if (traits & (HAS(REAL) | HAS(NAN) | fraction) || !traits) type->type = UNIQD_F64;
    else type->type = traits & HAS(PAST_I64) ? UNIQD_U64 : UNIQD_I64;
    object(type, traits & HAS(PAST_U64), true, "does not fit in 64 bits (--dtype)");
    object(type, traits & HAS(PAST_I64), type->type == UNIQD_U64 && traits & HAS(NEGATIVE),
           "does not fit in i64, and others are negative (--dtype)");
    object(type, traits & HAS(NO_DOUBLE), type->type == UNIQD_F64,
           "would be rounded in the f64 that others need (--dtype)");
}

struct column_type infer_type(uint32_t traits, const struct type_hints *hints) {
    const bool is_formatted = (traits & (HAS(FORMATTED) | HAS(UNFORMATTED))) == HAS(FORMATTED);
    const bool is_time =
        hints->type ? hints->type == UNIQD_TIME : is_formatted || traits & HAS(TIME);
    struct column_type type = {
        hints->type, .spelling = {.decimal = (char)(hints->decimal ? hints->decimal : '.'),
                                  .decimal_is_given = hints->decimal,
                                  .date_format = hints->date_format,
                                  .by_format = is_time && is_formatted}};
    if (hints->type == UNIQD_TEXT) return type;
    if (is_time) infer_time(traits, &type);
    else infer_number(traits, hints, &type);
    if (type.obstacle && !hints->type) type.type = UNIQD_TEXT;
    return type;
}

bool is_text_for_good(uint32_t traits, const struct type_hints *hints) {
    if (hints->type) return hints->type == UNIQD_TEXT;
    return traits & (HAS(WORD) | HAS(CODE)) && (!hints->date_format || traits & HAS(UNFORMATTED));
}

bool types_agree(const struct column_type *a, const struct column_type *b) {
    return a->type == b->type &&
           (a->type == UNIQD_TEXT ||
            (a->unit == b->unit && a->spelling.decimal == b->spelling.decimal &&
             a->spelling.day_first == b->spelling.day_first &&
             a->spelling.by_format == b->spelling.by_format));
}
