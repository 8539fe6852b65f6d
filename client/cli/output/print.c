#include "client/cli/output/print.h"

#include <inttypes.h>
#include <string.h>

#include "client/cli/output/element.h"
#include "proto/base.h"

/* Once output fails, formatting millions more lines would help nobody. */
static bool has_line(const struct column *column, uint64_t line) {
    return line < column->shown && !ferror(stdout);
}

static const char *cell_text(const struct column *column, uint64_t line, enum style style) {
    static const char *const nothing[] = {
        [STYLE_SENTENCES] = "-", [STYLE_PLAIN] = "", [STYLE_JSON] = "null"};
    if (column->role == ROLE_ROW_INDICES && column_numbers(column)[line] < 0) return nothing[style];
    return element_text(&column->array, line, style);
}

void print_axes(const struct shape *shape, const char *separator) {
    for (unsigned axis = 0; axis < shape->rank; axis++)
        printf("%s%" PRIu64, axis ? separator : "", shape->axes[axis]);
}

static void print_value(const struct fact *fact, bool json) {
    switch (fact->kind) {
    case FACT_NOTHING: fputs(json ? "null" : "", stdout); break;
    case FACT_NUMBER: printf("%" PRIu64, fact->number); break;
    case FACT_REAL:
        fputs(number_text(UNIQD_F64, &fact->real, json ? STYLE_JSON : STYLE_PLAIN).text, stdout);
        break;
    case FACT_TRUTH: fputs(fact->number ? "true" : "false", stdout); break;
    case FACT_TEXT: (json ? text_put_json : text_put)(stdout, fact->text); break;
    case FACT_SHAPE:
        fputs(json ? "[" : "", stdout);
        print_axes(fact->shape, json ? ", " : ",");
        fputs(json ? "]" : "", stdout);
    }
}

static bool is_a_column(const struct answer *answer, const char *key) {
    for (unsigned i = 0; i < answer->column_count; i++)
        if (strcmp(answer->columns[i].key, key) == 0) return true;
    return false;
}

static void open_json_object(const struct answer *answer, const struct facts *facts) {
    const char *separator = "";
    putchar('{');
    for (unsigned i = 0; i < facts->count; i++) {
        if (is_a_column(answer, facts->items[i].key)) continue;
        printf("%s\"%s\": ", separator, facts->items[i].key);
        print_value(&facts->items[i], true);
        separator = ", ";
    }
}

static void print_json_parts(const struct answer *answer) {
    printf(", \"%s\": [", answer->parts_key);
    for (unsigned i = 0; i < answer->part_count; i++) {
        if (i) fputs(", ", stdout);
        open_json_object(answer, &answer->parts[i]);
        putchar('}');
    }
    putchar(']');
}

static void print_json_column(const struct column *column) {
    printf(", \"%s\": [", column->key);
    for (uint64_t line = 0; has_line(column, line); line++) {
        if (line) fputs(", ", stdout);
        fputs(cell_text(column, line, STYLE_JSON), stdout);
    }
    putchar(']');
}

void print_json(const struct answer *answer) {
    open_json_object(answer, &answer->facts);
    if (answer->parts_key) print_json_parts(answer);
    for (unsigned i = 0; i < answer->column_count; i++)
        if (answer->columns[i].is_listed) print_json_column(&answer->columns[i]);
    puts("}");
}

/* The columns of one extent, side by side. Plain text is the case of no widths. */
struct table {
    enum style style;
    unsigned count;
    const struct column *columns[ROLE_COUNT];
    int widths[ROLE_COUNT];
    const struct column *offsets; /* says which row each line is from */
    int row_width;                /* 0: lines do not start with their row */
};

static struct table table_of(const struct answer *answer, enum extent extent, enum style style) {
    struct table table = {.style = style};
    for (unsigned i = 0; i < answer->column_count; i++)
        if (column_extent(&answer->columns[i]) == extent)
            table.columns[table.count++] = &answer->columns[i];
    if (extent == EXTENT_KEPT) table.offsets = answer_column(answer, ROLE_OUTPUT_OFFSETS);
    if (table.offsets || (extent == EXTENT_ROWS && style == STYLE_SENTENCES)) {
        const uint64_t rows = (table.offsets ? table.offsets : answer->columns)->array.length;
        const int digits = snprintf(NULL, 0, "%" PRIu64, rows);
        table.row_width = MAX(digits, (int)strlen("row"));
    }
    return table;
}

static void print_cell(const struct table *table, const char *text, int width, bool is_last) {
    if (table->style == STYLE_PLAIN) fputs(text, stdout);
    else printf("  %*s", width, text);
    if (is_last || table->style == STYLE_PLAIN) putchar(is_last ? '\n' : '\t');
}

static void print_lines(const struct table *table) {
    uint64_t row = 0;
    for (uint64_t line = 0; table->count && has_line(table->columns[0], line); line++) {
        if (!table->offsets) row = line;
        else
            while ((uint64_t)column_numbers(table->offsets)[row + 1] <= line) row++;
        if (table->row_width)
            print_cell(table, number_text(UNIQD_U64, &row, table->style).text, table->row_width,
                       false);
        for (unsigned i = 0; i < table->count; i++)
            print_cell(table, cell_text(table->columns[i], line, table->style), table->widths[i],
                       i + 1 == table->count);
    }
}

static void print_plain_listing(const struct answer *answer) {
    const struct table listing = table_of(answer, answer->listed, STYLE_PLAIN);
    const struct table inverse = table_of(answer, EXTENT_ELEMENTS, STYLE_PLAIN);
    print_lines(&listing);
    if (inverse.count) putchar('\n');
    print_lines(&inverse);
}

static void print_plain_facts(const struct facts *facts, const char *key_prefix) {
    bool line_open = false;
    for (const struct fact *fact = facts->items; fact < facts->items + facts->count; fact++) {
        if (fact->detail || fact->kind == FACT_NOTHING) continue;
        if (line_open) putchar(key_prefix ? '\n' : '\t');
        if (key_prefix) printf("%s%s\t", key_prefix, fact->key);
        print_value(fact, false);
        line_open = true;
    }
    if (line_open) putchar('\n');
}

void print_plain(const struct answer *answer, bool keyed) {
    if (answer->has_listing) print_plain_listing(answer);
    else print_plain_facts(&answer->facts, keyed ? "" : NULL);
    for (unsigned i = 0; i < answer->part_count; i++) {
        char prefix[64];
        snprintf(prefix, sizeof prefix, "%s.%u.", answer->parts_key, i);
        print_plain_facts(&answer->parts[i], prefix);
    }
}

static int column_width(const struct column *column) {
    size_t width = strlen(column->key);
    for (uint64_t line = 0; has_line(column, line); line++) {
        const size_t length = strlen(cell_text(column, line, STYLE_SENTENCES));
        width = MAX(width, length);
    }
    return (int)width;
}

static void print_table(const struct answer *answer, enum extent extent, uint64_t total) {
    struct table table = table_of(answer, extent, STYLE_SENTENCES);
    const uint64_t shown = table.count ? table.columns[0]->shown : 0;
    if (shown && table.row_width) print_cell(&table, "row", table.row_width, false);
    for (unsigned i = 0; shown && i < table.count; i++) {
        table.widths[i] = column_width(table.columns[i]);
        print_cell(&table, table.columns[i]->key, table.widths[i], i + 1 == table.count);
    }
    print_lines(&table);
    if (shown < total)
        printf("%s more not shown; use --limit N, a pipe or -o FILE.\n",
               text_grouped(total - shown).text);
}

void print_tables(const struct answer *answer) {
    if (!answer->has_listing) return;
    print_table(answer, answer->listed, answer->listable);
    const struct column *inverse = answer_column(answer, ROLE_INVERSE);
    if (!inverse) return;
    putchar('\n');
    print_table(answer, EXTENT_ELEMENTS, inverse->array.length);
}
