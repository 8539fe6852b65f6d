#include "client/cli/print.h"

#include <inttypes.h>
#include <string.h>

#include "client/cli/element.h"
#include "proto/base.h"

/* Once output fails, formatting millions more rows would help nobody. */
static bool has_row(const struct answer *answer, uint64_t row) {
    return row < answer->rows_listed && !ferror(stdout);
}

void print_axes(const struct shape *shape, const char *separator) {
    for (unsigned axis = 0; axis < shape->rank; axis++)
        printf("%s%" PRIu64, axis ? separator : "", shape->axes[axis]);
}

static void print_value(const struct fact *fact, bool json) {
    switch (fact->kind) {
    case FACT_NOTHING: fputs(json ? "null" : "", stdout); break;
    case FACT_NUMBER: printf("%" PRIu64, fact->number); break;
    case FACT_TRUTH: fputs(fact->number ? "true" : "false", stdout); break;
    case FACT_TEXT: (json ? text_put_json : text_put)(stdout, fact->text); break;
    case FACT_SHAPE:
        fputs(json ? "[" : "", stdout);
        print_axes(fact->shape, json ? ", " : ",");
        fputs(json ? "]" : "", stdout);
    }
}

static void open_json_object(const struct facts *facts) {
    putchar('{');
    for (unsigned i = 0; i < facts->count; i++) {
        printf("%s\"%s\": ", i ? ", " : "", facts->items[i].key);
        print_value(&facts->items[i], true);
    }
}

static void print_json_parts(const struct answer *answer) {
    printf(", \"%s\": [", answer->parts_key);
    for (unsigned i = 0; i < answer->part_count; i++) {
        if (i) fputs(", ", stdout);
        open_json_object(&answer->parts[i]);
        putchar('}');
    }
    putchar(']');
}

static void print_json_column(const struct answer *answer, const struct column *column) {
    printf(", \"%s\": [", column->key);
    for (uint64_t row = 0; has_row(answer, row); row++) {
        if (row) fputs(", ", stdout);
        fputs(element_json(column->values, row).text, stdout);
    }
    putchar(']');
}

void print_json(const struct answer *answer) {
    open_json_object(&answer->facts);
    if (answer->parts_key) print_json_parts(answer);
    for (unsigned i = 0; answer->has_listing && i < answer->column_count; i++)
        print_json_column(answer, &answer->columns[i]);
    puts("}");
}

static void print_plain_rows(const struct answer *answer) {
    for (uint64_t row = 0; has_row(answer, row); row++) {
        for (unsigned i = 0; i < answer->column_count; i++) {
            fputs(element_text(answer->columns[i].values, row).text, stdout);
            putchar(i + 1 < answer->column_count ? '\t' : '\n');
        }
    }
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
    if (answer->has_listing) print_plain_rows(answer);
    else print_plain_facts(&answer->facts, keyed ? "" : NULL);
    for (unsigned i = 0; i < answer->part_count; i++) {
        char prefix[64];
        snprintf(prefix, sizeof prefix, "%s.%u.", answer->parts_key, i);
        print_plain_facts(&answer->parts[i], prefix);
    }
}

static int column_width(const struct answer *answer, const struct column *column) {
    size_t width = strlen(column->key);
    for (uint64_t row = 0; has_row(answer, row); row++) {
        const size_t length = strlen(element_text(column->values, row).text);
        width = MAX(width, length);
    }
    return (int)width;
}

void print_table(const struct answer *answer, uint64_t total) {
    int widths[MAX_COLUMNS] = {0};
    if (answer->rows_listed) {
        for (unsigned i = 0; i < answer->column_count; i++) {
            widths[i] = column_width(answer, &answer->columns[i]);
            printf("  %*s", widths[i], answer->columns[i].key);
        }
        putchar('\n');
    }
    for (uint64_t row = 0; has_row(answer, row); row++) {
        for (unsigned i = 0; i < answer->column_count; i++)
            printf("  %*s", widths[i], element_text(answer->columns[i].values, row).text);
        putchar('\n');
    }
    if (answer->rows_listed < total)
        printf("%s more not shown; use --limit N, a pipe or -o FILE.npy.\n",
               text_grouped(total - answer->rows_listed).text);
}
