#include "client/cli/output/tables.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/output/grid.h"
#include "client/cli/output/print.h"
#include "client/files/util/text.h"
#include "proto/util/base.h"
#include "proto/util/unicode.h"

static const char *static_text(struct short_text text) {
    static struct short_text last;
    last = text;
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
    const size_t end = sizeof cell_text - sizeof "..." - 1;
    if (cell_text[end]) stpcpy(cell_text + utf8_fit(cell_text, end), "...");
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
    print_cell(cell, column, line, STYLE_HUMAN);
    return close_cell(cell);
}

/* Listings */

struct listing_grid {
    const struct answer *answer;
    struct grid grid;
    struct {
        enum {
            SHOWS_ROW,
            SHOWS_ROW_OF_BIN,
            SHOWS_BIN,
            SHOWS_VALUE,
            SHOWS_POSITION,
            SHOWS_BAR
        } shows;
        const struct answer_column *column;
        uint64_t largest;
    } cells[MAX_GRID_COLUMNS];
};

static const char *listing_cell(const void *context, uint64_t line, unsigned index) {
    const struct listing_grid *listing = context;
    const struct answer *answer = listing->answer;
    const struct answer_column *column = listing->cells[index].column;
    switch (listing->cells[index].shows) {
    case SHOWS_ROW: return static_text(text_grouped(column ? column_row_of(column, line) : line));
    case SHOWS_ROW_OF_BIN: return static_text(text_grouped(line / answer->bins));
    case SHOWS_BIN: return static_text(text_grouped(line % answer->bins));
    case SHOWS_BAR:
        return grid_bar((uint64_t)column_numbers(column)[line], listing->cells[index].largest);
    case SHOWS_POSITION: {
        const struct array_shape position =
            shape_locate(&answer->shape, answer->order, (uint64_t)column_numbers(column)[line]);
        return static_text(shape_text(&position));
    }
    default:
        if (column->role == ROLE_COUNTS || column->role == ROLE_ROW_COUNTS)
            return static_text(text_grouped((uint64_t)column_numbers(column)[line]));
        return value_text(column, line);
    }
}

static void show(struct listing_grid *listing, const char *title, int shows,
                 const struct answer_column *column) {
    const unsigned index = listing->grid.count++;
    const struct layout *layout = column ? &column->array.layout : NULL;
    listing->cells[index].shows = shows;
    listing->cells[index].column = column;
    listing->grid.columns[index].title = title;
    listing->grid.columns[index].is_left =
        shows == SHOWS_BAR || shows == SHOWS_POSITION ||
        (layout && (layout->is_record || field_is_text(layout->fields) || column->edges.length));
    for (uint64_t line = 0; shows == SHOWS_BAR && column && line < column->shown; line++)
        listing->cells[index].largest =
            MAX(listing->cells[index].largest, (uint64_t)column_numbers(column)[line]);
}

static void print_extent(const struct answer *answer, enum extent extent, uint64_t total) {
    struct listing_grid listing = {answer, .grid = {.cell = listing_cell, .context = &listing}};
    const struct answer_column *offsets = answer_column(answer, ROLE_OUTPUT_OFFSETS),
                               *counts = NULL;
    if (extent == EXTENT_ROWS || (extent == EXTENT_KEPT && offsets))
        show(&listing, "row", SHOWS_ROW, extent == EXTENT_KEPT ? offsets : NULL);
    if (answer->listed == EXTENT_ELEMENTS) show(&listing, "index", SHOWS_ROW, NULL);
    if (answer->bins_have_rows) show(&listing, "row", SHOWS_ROW_OF_BIN, NULL);
    if (answer->bins) show(&listing, "value", SHOWS_BIN, NULL);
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

/* Parts. Each has the same properties, and a count may have a bar. */

struct parts_grid {
    const struct properties *items;
    unsigned *lines;
    unsigned properties[MAX_GRID_COLUMNS]; /* which each column shows */
    unsigned bar;                          /* its column, if there is one */
    uint64_t largest;
};

static const char *property_text(const struct property *property) {
    struct short_text real;
    switch (property->kind) {
    case PROPERTY_NUMBER: return static_text(text_grouped(property->number));
    case PROPERTY_ID: return static_text(number_text(UNIQD_U64, &property->number, STYLE_PLAIN));
    case PROPERTY_BYTES: return static_text(text_bytes(property->number));
    case PROPERTY_REAL: return static_text(magnitude_text(property->real));
    case PROPERTY_PERCENT: return static_text(percent_text(property->real));
    case PROPERTY_COSINE:
        snprintf(real.text, sizeof real.text, "%.6f", property->real);
        return static_text(real);
    case PROPERTY_BOOL: return property->number ? "yes" : "no";
    case PROPERTY_TEXT: return safe_text(property->text);
    case PROPERTY_SHAPE: return static_text(shape_text(property->shape));
    default: return "";
    }
}

static const char *parts_cell(const void *context, uint64_t line, unsigned column) {
    const struct parts_grid *table = context;
    const struct property *property =
        &table->items[table->lines[line]].items[table->properties[column]];
    return column == table->bar ? grid_bar(property->number, table->largest)
                                : property_text(property);
}

static void add_parts_column(struct grid *grid, struct parts_grid *table,
                             struct printed_column column, const char *sorted_by) {
    const unsigned index =
        (unsigned)(property_named(table->items, column.key) - table->items->items);
    const unsigned at = grid->count++;
    const bool is_sorted_by = sorted_by && strcmp(sorted_by, column.key) == 0;
    table->properties[at] = index;
    if (column.is_bar) table->bar = at;
    grid->columns[at].title = column.is_bar ? "" : column.key;
    grid->columns[at].spare = is_sorted_by && !column.is_bar ? 0 : column.spare;
    for (uint64_t line = 0; line < grid->lines; line++) {
        const struct property *property = &table->items[table->lines[line]].items[index];
        grid->columns[at].is_left |=
            column.is_bar || property->kind == PROPERTY_TEXT || property->kind == PROPERTY_SHAPE;
        if (column.is_bar) table->largest = MAX(table->largest, property->number);
    }
}

void tables_print_parts(const struct parts *parts, const struct printed_column *columns,
                        const char *sorted_by) {
    struct parts_grid table = {parts->items, calloc(parts->count + 1, sizeof(unsigned)),
                               .bar = MAX_GRID_COLUMNS};
    struct grid grid = {.cell = parts_cell, .context = &table};
    uint64_t total = 0;
    for (unsigned i = 0; i < parts->count; i++)
        if (!parts->items[i].is_json_only && total++ < parts->most && table.lines)
            table.lines[grid.lines++] = i;
    for (unsigned i = 0; grid.lines && (columns ? !!columns[i].key : i < parts->items->count); i++)
        add_parts_column(&grid, &table,
                         columns ? columns[i]
                                 : (struct printed_column){.key = parts->items->items[i].key},
                         sorted_by);
    grid_print(&grid);
    free(table.lines);
    if (grid.lines < total)
        printf("%s more not shown; use --limit N or a pipe.\n",
               text_grouped(total - grid.lines).text);
}

/* Quotas */

/* For each user a line of what is used and one of the limits, and then one for the others. */
static const char *usage_cell(const void *context, uint64_t line, unsigned column) {
    static struct short_text cell;
    const uniqd_report *report = context;
    const bool is_user = line / 2 < report->user_count, is_limit = line % 2;
    const uniqd_usage *usage = is_user ? &report->users[line / 2] : &report->others;
    if (!column) {
        snprintf(cell.text, sizeof cell.text, "uid %" PRIu32, usage->uid);
        return is_limit ? "  limit" : is_user ? cell.text : "others";
    }
    const uniqd_resource resource = column - 1;
    const uint64_t amount = (is_limit ? usage->limit : usage->used)[resource];
    cell = (text_ends_with(uniqd_resource_name(resource), "_bytes") ? text_bytes
                                                                    : text_grouped)(amount);
    return amount == UNIQD_UNLIMITED ? "none" : cell.text;
}

void tables_print_usage(const uniqd_report *report) {
    struct grid grid = {
        2 * report->user_count + 1, 1, {{"user", .is_left = true}}, usage_cell, report};
    for (uniqd_resource resource = 0; resource < UNIQD_RESOURCE_COUNT; resource++)
        grid.columns[grid.count++].title = uniqd_resource_name(resource);
    putchar('\n');
    grid_print(&grid);
}
