#include "client/cli/table/remarks.h"

#include "proto/model/names.h"

enum { NOTED_COLUMNS = 3 };

static void note_odd_rows(const struct dialect *dialect, const struct odd_rows *odd,
                          struct notes *notes) {
    static const char *const words[ODDITIES][3] = {
        [BLANK_LINES] = {"skipped", "blank line", ""},
        [SHORT_ROWS] = {"filled", "short row", " with missing cells"},
        [STRAY_QUOTES] = {"kept the stray quotes in", "row", ""},
        [JOINED_LINES] = {"made", "row", " of lines within quotes that --no-quotes takes for rows"},
        [REPEATED_HEADERS] = {"took", "repeated header", " for data"}};
    for (unsigned i = 0; i < ODDITIES; i++)
        if (odd[i].count)
            notes_add(notes, "%s %s%s (%s %llu)", words[i][0],
                      text_counted(odd[i].count, words[i][1]).text, words[i][2],
                      odd[i].count > 1 ? "from line" : "line",
                      line_number(dialect->text, odd[i].first));
}

/* Editors and spreadsheets leave such lines below a table without anyone meaning them. */
static void note_empty_last_row(const struct dialect *dialect, struct notes *notes) {
    const char *end = dialect->text.end, separator = *dialect->separator.text;
    if (end == dialect->data) return;
    end -= end[-1] == '\n';
    end -= end > dialect->data && end[-1] == '\r';
    bool is_row = dialect->width == 1;
    for (; end > dialect->data && !ends_line(end[-1]); end--) {
        if (end[-1] != separator && end[-1] != ' ') return;
        is_row |= end[-1] != ' ';
    }
    if (is_row) notes_add(notes, "its last line is empty, and counts as a row");
}

void remark_on_rows(const struct dialect *dialect, const struct odd_rows odd[ODDITIES],
                    struct notes *notes) {
    note_odd_rows(dialect, odd, notes);
    note_empty_last_row(dialect, notes);
}

/* What is to be said of a column's type, and the trait of the cell that shows it; or NULL. */
static const char *remark_on(const struct column_builder *builder, enum trait *trait) {
    const struct column_type *type = &builder->target;
    if (!builder->column.type || builder->hints.type) return NULL;
    if (type->type == UNIQD_TEXT) {
        *trait = type->trait;
        const bool has_values = builder->traits & (HAS(NUMBER) | HAS(TIME) | HAS(BOOLEAN));
        const bool is_plainly_text =
            builder->traits & HAS(WORD) && builder->votes + has_values <= 0;
        return is_plainly_text || !builder->traits ? NULL : type->obstacle;
    }
    *trait = TRAIT_ROUNDED;
    if (builder->traits & HAS(ROUNDED) && type->type == UNIQD_F64)
        return "has more digits than that holds (--dtype)";
    *trait = TRAIT_COMMA;
    return builder->traits & HAS(COMMA) && !builder->hints.decimal
               ? "is read with a decimal comma (--decimal)"
               : NULL;
}

void remark_on_types(const struct dialect *dialect, const struct column_builder *builders,
                     char *const *names, struct notes *notes) {
    unsigned remarks = 0;
    for (unsigned i = 0; i < dialect->width; i++) {
        const struct column_builder *builder = &builders[i];
        enum trait trait;
        const char *remark = remark_on(builder, &trait);
        if (!remark || ++remarks > NOTED_COLUMNS) continue;
        const struct cell example = builder->first[trait];
        if (!example.start)
            notes_add(notes, "column %s is text, as in the other table", quote(names[i]).text);
        else
            notes_add(notes, "column %s is %s: %s on line %llu %s", quote(names[i]).text,
                      type_name(builder->column.type), cell_quoted(example).text,
                      line_number(dialect->text, example.start), remark);
    }
    if (remarks > NOTED_COLUMNS)
        notes_add(notes, "likewise %s", text_counted(remarks - NOTED_COLUMNS, "more column").text);
}
