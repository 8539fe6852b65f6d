#include "client/cli/output/print.h"

#include <inttypes.h>
#include <string.h>

#include "proto/util/base.h"

/* Once output fails, formatting millions more lines would help nobody. */
static bool has_line(const struct answer_column *column, uint64_t line) {
    return line < column->shown && !ferror(stdout);
}

void print_cell(FILE *to, const struct answer_column *column, uint64_t line, enum style style) {
    static const char *const nothing[] = {
        [STYLE_HUMAN] = "-", [STYLE_PLAIN] = "", [STYLE_JSON] = "null"};
    if (column->role == ROLE_ROW_INDICES && column_numbers(column)[line] < 0)
        fputs(nothing[style], to);
    else if (column->edges.length)
        elements_put(to, &column->array, array_number(&column->edges, line),
                     array_number(&column->edges, line + 1), style);
    else element_put(to, &column->array, line, style);
}

static void print_axes(const struct array_shape *shape, const char *separator) {
    for (unsigned axis = 0; axis < shape->rank; axis++)
        printf("%s%" PRIu64, axis ? separator : "", shape->axes[axis]);
}

static void print_value(const struct property *property, bool json) {
    switch (property->kind) {
    case PROPERTY_NULL: fputs(json ? "null" : "", stdout); break;
    case PROPERTY_NUMBER:
    case PROPERTY_ID:
    case PROPERTY_BYTES: printf("%" PRIu64, property->number); break;
    case PROPERTY_REAL:
    case PROPERTY_COSINE:
    case PROPERTY_PERCENT:
        fputs(number_text(UNIQD_F64, &property->real, json ? STYLE_JSON : STYLE_PLAIN).text,
              stdout);
        break;
    case PROPERTY_BOOL: fputs(property->number ? "true" : "false", stdout); break;
    case PROPERTY_TEXT: (json ? text_put_json : text_put)(stdout, property->text); break;
    case PROPERTY_SHAPE:
        fputs(json ? "[" : "", stdout);
        print_axes(property->shape, json ? ", " : ",");
        fputs(json ? "]" : "", stdout);
    }
}

static bool is_a_column(const struct answer *answer, const char *key) {
    for (unsigned i = 0; i < answer->column_count; i++)
        if (strcmp(answer->columns[i].key, key) == 0) return true;
    return false;
}

static void print_json_column(const struct answer_column *column) {
    printf(", \"%s\": [", column->key);
    for (uint64_t line = 0; has_line(column, line); line++) {
        if (line) fputs(", ", stdout);
        print_cell(stdout, column, line, STYLE_JSON);
    }
    putchar(']');
}

static void print_json_columns(const struct answer *answer) {
    for (unsigned i = 0; i < answer->column_count; i++)
        if (answer->columns[i].is_listed) print_json_column(&answer->columns[i]);
}

/* Gives what must come before the next key. */
static const char *open_json_object(const struct answer *answer,
                                    const struct properties *properties) {
    const char *separator = "";
    putchar('{');
    for (unsigned i = 0; i < properties->count; i++) {
        if (is_a_column(answer, properties->items[i].key)) continue;
        printf("%s\"%s\": ", separator, properties->items[i].key);
        print_value(&properties->items[i], true);
        separator = ", ";
    }
    return separator;
}

static void print_json_parts(const struct answer *answer, const struct parts *parts) {
    printf("\"%s\": [", parts->key);
    for (unsigned i = 0; i < parts->count; i++) {
        if (i) fputs(", ", stdout);
        open_json_object(answer, &parts->items[i]);
        if (parts->items[i].listing) print_json_columns(parts->items[i].listing);
        putchar('}');
    }
    putchar(']');
}

void print_json(const struct answer *answer) {
    const char *separator = open_json_object(answer, &answer->properties);
    for (unsigned i = 0; i < MAX_PART_LISTS && answer->parts[i].key; i++, separator = ", ") {
        fputs(separator, stdout);
        print_json_parts(answer, &answer->parts[i]);
    }
    print_json_columns(answer);
    puts("}");
}

/* The columns of one extent, side by side, after a member's name or a row's number if there is one.
 */
static void print_lines(const struct answer *answer, enum extent extent, const char *member) {
    const struct answer_column *columns[ROLE_COUNT];
    const struct answer_column *offsets =
        extent == EXTENT_KEPT ? answer_column(answer, ROLE_OUTPUT_OFFSETS) : NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < answer->column_count; i++)
        if (column_extent(&answer->columns[i]) == extent) columns[count++] = &answer->columns[i];
    for (uint64_t line = 0; count && has_line(columns[0], line); line++) {
        if (member) text_put(stdout, member);
        if (member) putchar('\t');
        if (offsets) printf("%" PRIu64 "\t", column_row_of(offsets, line));
        if (answer->bins_have_rows) printf("%" PRIu64 "\t", line / answer->bins);
        for (unsigned i = 0; i < count; i++) {
            print_cell(stdout, columns[i], line, STYLE_PLAIN);
            putchar(i + 1 == count ? '\n' : '\t');
        }
    }
}

static void print_plain_listing(const struct answer *answer, const char *member) {
    print_lines(answer, answer->listed, member);
    if (!answer_column(answer, ROLE_INVERSE)) return;
    putchar('\n');
    print_lines(answer, EXTENT_ELEMENTS, member);
}

static void print_plain_properties(const struct properties *properties, const char *key_prefix) {
    bool line_open = false;
    for (const struct property *property = properties->items;
         property < properties->items + properties->count; property++) {
        if (property->detail || property->kind == PROPERTY_NULL) continue;
        if (line_open) putchar(key_prefix ? '\n' : '\t');
        if (key_prefix) printf("%s%s\t", key_prefix, property->key);
        print_value(property, false);
        line_open = true;
    }
    if (line_open) putchar('\n');
}

static void print_plain_table(const struct parts *parts) {
    const bool has_listings = parts_have_listings(parts);
    uint64_t left = parts->most;
    for (const struct properties *part = parts->items; part < parts->items + parts->count; part++) {
        if (part->listing) print_plain_listing(part->listing, property_named(part, "name")->text);
        if (has_listings || part->is_json_only || !left) continue;
        left--;
        for (unsigned i = 0; i < part->count; i++) {
            if (part->items[i].detail) continue;
            print_value(&part->items[i], false);
            putchar(i + 1 == part->count ? '\n' : '\t');
        }
    }
}

static void print_keyed_parts(const struct parts *parts) {
    for (unsigned i = 0; i < parts->count; i++) {
        char prefix[64];
        snprintf(prefix, sizeof prefix, "%s.%u.", parts->key, i);
        print_plain_properties(&parts->items[i], prefix);
    }
}

void print_plain(const struct answer *answer, bool keyed) {
    if (answer->has_listing) print_plain_listing(answer, NULL);
    else print_plain_properties(&answer->properties, keyed ? "" : NULL);
    for (unsigned i = 0; i < MAX_PART_LISTS && answer->parts[i].key; i++)
        (answer->is_tabular ? print_plain_table : print_keyed_parts)(&answer->parts[i]);
}
