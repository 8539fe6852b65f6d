#include "client/cli/output/element.h"

#include <inttypes.h>
#include <string.h>

#include "client/cli/arrays/times.h"
#include "client/files/arrays/fetch.h"
#include "proto/model/names.h"
#include "proto/util/base.h"

static const struct punctuation {
    const char *open_record, *close_record, *open_array, *close_array, *between;
} punctuations[] = {
    [STYLE_HUMAN] = {"(", ")", "[", "]", ", "},
    [STYLE_PLAIN] = {"", "", "", "", "\t"},
    [STYLE_JSON] = {"[", "]", "[", "]", ", "},
};

static const char missing_word[] = "missing";

static void put_missing(FILE *to, enum style style) {
    fputs(style == STYLE_JSON ? "null" : missing_word, to);
}

/* A duration is a plain count to a program. */
static void put_time(FILE *to, const struct field *field, const char *value, enum style style) {
    int64_t count;
    memcpy(&count, value, sizeof count);
    const char *quote = style == STYLE_JSON ? "\"" : "";
    if (count == UNIQD_NAT) put_missing(to, style);
    else if (!field_is_date(field) && style != STYLE_HUMAN) fprintf(to, "%" PRId64, count);
    else
        fprintf(to, "%s%s%s%s", quote, time_text(count, times_unit(field)).text,
                field->has_zone ? "Z" : "", quote);
}

/* Quotes tell text from no text, and from a missing value. */
static void put_text(FILE *to, struct cell text, bool may_be_missing, enum style style) {
    const bool is_ambiguous = (style == STYLE_HUMAN && !cell_bytes(text)) ||
                              (may_be_missing && cell_is(text, missing_word));
    (style == STYLE_JSON || is_ambiguous ? text_put_json_span : text_put_span)(to, text.start,
                                                                               text.end);
}

static void put_field(FILE *to, const struct array *array, unsigned which, uint64_t index,
                      enum style style) {
    const struct punctuation *marks = &punctuations[style];
    const struct field *field = &array->layout.fields[which];
    const struct cell value = array_value(array, which, index);
    if (field->count) fputs(marks->open_array, to);
    for (unsigned i = 0; i < MAX(field->count, 1); i++) {
        const size_t at = i * type_size(field->type);
        if (i) fputs(marks->between, to);
        if (!value.start) put_missing(to, style);
        else if (field_is_text(field))
            put_text(to, value, array_column(array, which)->missing.view.type, style);
        else if (field_is_time(field)) put_time(to, field, value.start + at, style);
        else fputs(number_text(field->type, value.start + at, style).text, to);
    }
    if (field->count) fputs(marks->close_array, to);
}

static void put_fields(FILE *to, const struct array *array, uint64_t index, enum style style) {
    const struct punctuation *marks = &punctuations[style];
    const struct layout *layout = &array->layout;
    if (layout->is_record) fputs(marks->open_record, to);
    for (unsigned i = 0; i < layout->count; i++) {
        if (i) fputs(marks->between, to);
        put_field(to, array, i, index, style);
    }
    if (layout->is_record) fputs(marks->close_record, to);
}

void element_put(FILE *to, const struct array *array, uint64_t index, enum style style) {
    if (!array_is_named(array)) {
        put_fields(to, array, index, style);
        return;
    }
    struct array element;
    if (array_fetch_element(array, index, &element, NULL) == UNIQD_OK)
        put_fields(to, &element, 0, style);
    else fputs("a value that could not be fetched", to);
    array_release(&element);
}

void elements_put(FILE *to, const struct array *array, uint64_t first, uint64_t end,
                  enum style style) {
    enum { MOST_FOR_A_PERSON = 8 };
    const struct punctuation *marks = &punctuations[style];
    const uint64_t cut = style == STYLE_HUMAN ? MIN(end, first + MOST_FOR_A_PERSON) : end;
    fputs(marks->open_array, to);
    for (uint64_t i = first; i < cut && !ferror(to); i++) {
        if (i > first) fputs(marks->between, to);
        element_put(to, array, i, style);
    }
    if (cut < end) fprintf(to, ", and %s more", text_grouped(end - cut).text);
    fputs(marks->close_array, to);
}
