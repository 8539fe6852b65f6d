#include "client/cli/output/tables.h"

#include <stdlib.h>

#include "client/cli/output/grid.h"
#include "client/cli/output/print.h"
#include "proto/util/base.h"

static const char *kept(struct phrase phrase) {
    static struct phrase last;
    last = phrase;
    return last.text;
}

/* A cell is written to this, and cut short if it is too long for any terminal. */
static char cell_text[1024];

static FILE *open_cell(void) {
    memset(cell_text, 0, sizeof cell_text);
    return fmemopen(cell_text, sizeof cell_text, "w");
}

static const char *close_cell(FILE *cell) {
    fclose(cell);
    size_t end = sizeof cell_text - sizeof "..." - 1;
    if (!cell_text[end]) return cell_text;
    while ((cell_text[end] & 0xc0) == 0x80) end--;
    stpcpy(cell_text + end, "...");
    return cell_text;
}

static const char *safe_text(const char *text) {
    FILE *cell = open_cell();
    if (!cell) return "...";
    text_put(cell, text);
    return close_cell(cell);
}

static const char *value_text(const struct answer_column *column, uint64_t line) {
    FILE *cell = open_cell();
    if (!cell) return "...";
    print_cell(cell, column, line, STYLE_SENTENCES);
    return close_cell(cell);
}

/* Listings */

struct listing {
    const struct answer *answer;
    struct grid grid;
    struct {
        enum { SHOWS_ROW, SHOWS_VALUE, SHOWS_POSITION, SHOWS_BAR } shows;
        const struct answer_column *column;
        uint64_t largest;
    } cells[MAX_GRID_COLUMNS];
};

static const char *listing_cell(const void *context, uint64_t line, unsigned index) {
    const struct listing *listing = context;
    const struct answer *answer = listing->answer;
    const struct answer_column *column = listing->cells[index].column;
    switch (listing->cells[index].shows) {
    case SHOWS_ROW: return kept(text_grouped(column ? column_row_of(column, line) : line));
    case SHOWS_BAR:
        return grid_bar((uint64_t)column_numbers(column)[line], listing->cells[index].largest);
    case SHOWS_POSITION: {
        const struct shape position =
            shape_locate(&answer->shape, answer->order, (uint64_t)column_numbers(column)[line]);
        return kept(shape_text(&position));
    }
    default:
        if (column->role == ROLE_COUNTS || column->role == ROLE_ROW_COUNTS)
            return kept(text_grouped((uint64_t)column_numbers(column)[line]));
        return value_text(column, line);
    }
}

static void show(struct listing *listing, const char *title, int shows,
                 const struct answer_column *column) {
    const unsigned index = listing->grid.count++;
    const struct layout *layout = column ? &column->array.layout : NULL;
    listing->cells[index].shows = shows;
    listing->cells[index].column = column;
    listing->grid.columns[index].title = title;
    listing->grid.columns[index].is_left =
        shows == SHOWS_BAR || shows == SHOWS_POSITION ||
        (layout && (layout->is_record || layout->fields->dictionary));
    for (uint64_t line = 0; shows == SHOWS_BAR && column && line < column->shown; line++)
        listing->cells[index].largest =
            MAX(listing->cells[index].largest, (uint64_t)column_numbers(column)[line]);
}

static void print_extent(const struct answer *answer, enum extent extent, uint64_t total) {
    struct listing listing = {answer, .grid = {.cell = listing_cell, .context = &listing}};
    const struct answer_column *offsets = answer_column(answer, ROLE_OUTPUT_OFFSETS),
                               *counts = NULL;
    if (extent == EXTENT_ROWS || (extent == EXTENT_KEPT && offsets))
        show(&listing, "row", SHOWS_ROW, extent == EXTENT_KEPT ? offsets : NULL);
    for (unsigned i = 0; i < answer->column_count; i++) {
        const struct answer_column *column = &answer->columns[i];
        if (column_extent(column) != extent) continue;
        listing.grid.lines = column->shown;
        show(&listing, column->key, SHOWS_VALUE, column);
        if (column->role == ROLE_INDICES && !offsets && answer->shape.rank > 1)
            show(&listing, "position", SHOWS_POSITION, column);
        if (column->role == ROLE_COUNTS || column->role == ROLE_ROW_COUNTS) counts = column;
    }
    if (counts && counts->shown > 1) show(&listing, "", SHOWS_BAR, counts);
    grid_print(&listing.grid);
    if (listing.grid.lines < total)
        printf("%s more not shown; use --limit N, a pipe or -o FILE.\n",
               text_grouped(total - listing.grid.lines).text);
}

void tables_print_listing(const struct answer *answer) {
    if (!answer->has_listing) return;
    print_extent(answer, answer->listed, answer->listable);
    const struct answer_column *inverse = answer_column(answer, ROLE_INVERSE);
    if (!inverse) return;
    putchar('\n');
    print_extent(answer, EXTENT_ELEMENTS, inverse->array.length);
}

/* Parts. Each has the same facts, and after a count may come its bar. */

struct sheet {
    const struct facts *items;
    unsigned *lines;
    unsigned bar; /* its column, if there is one */
    uint64_t largest;
};

static const char *fact_text(const struct fact *fact) {
    struct phrase real;
    switch (fact->kind) {
    case FACT_NUMBER: return kept(text_grouped(fact->number));
    case FACT_ID: return kept(number_text(UNIQD_U64, &fact->number, STYLE_PLAIN));
    case FACT_BYTES: return kept(text_bytes(fact->number));
    case FACT_REAL: snprintf(real.text, sizeof real.text, "%.6g", fact->real); return kept(real);
    case FACT_TRUTH: return fact->number ? "yes" : "no";
    case FACT_TEXT: return safe_text(fact->text);
    case FACT_SHAPE: return kept(shape_text(fact->shape));
    default: return "";
    }
}

static const char *sheet_cell(const void *context, uint64_t line, unsigned column) {
    const struct sheet *sheet = context;
    const struct fact *fact =
        &sheet->items[sheet->lines[line]].items[column - (column >= sheet->bar)];
    return column == sheet->bar ? grid_bar(fact->number, sheet->largest) : fact_text(fact);
}

static void add_sheet_column(struct grid *grid, struct sheet *sheet, unsigned index,
                             bool with_bars) {
    const char *key = sheet->items->items[index].key;
    const bool has_bar = with_bars && strcmp(key, "count") == 0;
    for (uint64_t line = 0; line < grid->lines; line++) {
        const struct fact *fact = &sheet->items[sheet->lines[line]].items[index];
        grid->columns[grid->count].is_left |= fact->kind == FACT_TEXT || fact->kind == FACT_SHAPE;
        if (has_bar) sheet->largest = MAX(sheet->largest, fact->number);
    }
    grid->columns[grid->count++].title = key;
    if (!has_bar) return;
    sheet->bar = grid->count++;
    grid->columns[sheet->bar].title = "";
    grid->columns[sheet->bar].is_left = true;
}

void tables_print_parts(const struct parts *parts, uint64_t most, bool with_bars) {
    struct sheet sheet = {parts->items, calloc(parts->count + 1, sizeof(unsigned)),
                          .bar = MAX_GRID_COLUMNS};
    struct grid grid = {.cell = sheet_cell, .context = &sheet};
    uint64_t total = 0;
    for (unsigned i = 0; i < parts->count; i++)
        if (!parts->items[i].is_routine && total++ < most && sheet.lines)
            sheet.lines[grid.lines++] = i;
    for (unsigned i = 0; grid.lines && i < parts->items->count; i++)
        add_sheet_column(&grid, &sheet, i, with_bars);
    grid_print(&grid);
    free(sheet.lines);
    if (grid.lines < total)
        printf("%s more not shown; use --limit N or a pipe.\n",
               text_grouped(total - grid.lines).text);
}
