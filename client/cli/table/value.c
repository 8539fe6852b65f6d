#include "client/cli/table/value.h"

static const char *const missing[] = {"NA",   "N/A", "#N/A", "<NA>", "NaN",
                                      "-NaN", "NaT", "null", NULL};
static const char *const infinite[] = {"inf",       "+inf",      "-inf", "infinity",
                                       "+infinity", "-infinity", NULL};
static const char *const boolean[] = {"true", "false", NULL};

static enum cell_kind kind_of(struct cell_value *value, bool either_mark) {
    const struct cell cell = value->cell;
    if (!cell_bytes(cell)) return VALUE_MISSING;
    if (is_digit(*cell.start) && timestamp_parse(cell, &value->timestamp)) return VALUE_TIMESTAMP;
    if (cell_is_among(cell, missing)) return VALUE_MISSING;
    if (cell_is_among(cell, infinite)) {
        value->number = (struct parsed_number){.negative = *cell.start == '-'};
        return VALUE_INFINITY;
    }
    if (cell_is_among(cell, boolean)) {
        value->number = (struct parsed_number){.digits = (*cell.start | ' ') == 't'};
        return VALUE_BOOLEAN;
    }
    if (number_parse(cell, value->decimal, &value->number)) return VALUE_NUMBER;
    value->decimal = other_mark(value->decimal);
    if (either_mark && number_parse(cell, value->decimal, &value->number)) return VALUE_NUMBER;
    if (timestamp_is_lookalike(cell)) return VALUE_OTHER_DATE;
    return number_is_decorated(cell) ? VALUE_DECORATED : VALUE_WORD;
}

void value_parse_other(struct cell_value *value, bool either_mark) {
    value->cell = cell_trimmed(value->cell); /* quotes may have kept blanks around it */
    value->kind = kind_of(value, either_mark);
}
