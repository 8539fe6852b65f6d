#include "client/cli/table/apostrophe.h"

#include "client/cli/table/timestamp.h"
#include "proto/util/base.h"

static bool starts_formula(struct cell text) {
    static const char *const starts[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (cell_bytes(text) >= strlen(starts[i]) &&
            memcmp(text.start, starts[i], strlen(starts[i])) == 0)
            return true;
    return (unsigned char)*text.start < ' ';
}

/* Whether numbers or dates are written with this run of letters. */
static bool goes_with_digits(struct cell word) {
    static const char *const marks[] = {"e", "t", "z", "am", "pm", "utc", "gmt", NULL};
    return month_named(word) || cell_is_among(word, marks);
}

static bool looks_numeric(struct cell text) {
    bool has_digit = false;
    for (const char *at = text.start; at < text.end;) {
        struct cell word = {at, at};
        while (word.end < text.end && is_letter(*word.end)) word.end++;
        if (cell_bytes(word) && !goes_with_digits(word)) return false;
        has_digit |= is_digit(*at);
        at += MAX(cell_bytes(word), 1);
    }
    return has_digit;
}

bool apostrophe_is_needed(struct cell text) {
    static const char *const words[] = {"true", "false", "inf",  "infinity", "nan",  "nat", "na",
                                        "n/a",  "#n/a",  "<na>", "null",     "none", NULL};
    while (text.start < text.end && (*text.start == '\'' || *text.start == ' ')) text.start++;
    return text.start == text.end || starts_formula(text) || looks_numeric(text) ||
           cell_is_among(cell_trimmed(text), words);
}

struct cell apostrophe_removed(struct cell text) {
    text.start += cell_bytes(text) && *text.start == '\'' && apostrophe_is_needed(text);
    return text;
}

uniqd_status apostrophes_remove(struct array_column *column, uniqd_error *err) {
    const uniqd_array *bytes = &column->values.view;
    if (!bytes->length || !memchr(bytes->data, '\'', bytes->length)) return UNIQD_OK;
    const uint64_t length = column->offsets.view.length - 1;
    struct array_column bare = {0};
    uniqd_status status = part_reserve(UNIQD_U8, 0, bytes->length, &bare.values, err);
    if (status == UNIQD_OK) status = part_reserve(UNIQD_U64, 0, length + 1, &bare.offsets, err);
    uint64_t *offsets = (uint64_t *)bare.offsets.memory.start;
    for (uint64_t i = 0; status == UNIQD_OK && i < length; i++) {
        const struct cell text = apostrophe_removed(column_text(column, i));
        memcpy(bare.values.memory.start + offsets[i], text.start, cell_bytes(text));
        bare.values.view.length = offsets[i + 1] = offsets[i] + cell_bytes(text);
    }
    bare.missing = column->missing;
    column->missing = (struct array_part){0};
    array_column_release(column);
    *column = bare;
    return status;
}
