#include "client/cli/output/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Larger comes first. A long double holds any count exactly. */
static long double weight_of(const struct property *property) {
    if (property->kind == PROPERTY_NULL || isnan(property->real)) return -INFINITY;
    if (property->kind == PROPERTY_NUMBER) return property->number;
    return property->kind == PROPERTY_COSINE ? -property->real : property->real;
}

static int compare_lines(const void *left, const void *right, void *column) {
    const struct properties *a = left, *b = right;
    const struct property *x = &a->items[*(size_t *)column], *y = &b->items[*(size_t *)column];
    int order;
    if (strcmp(x->key, "name") == 0) order = strverscmp(x->text, y->text); /* layer 2 before 10 */
    else if (a->ranks_first != b->ranks_first) order = b->ranks_first - a->ranks_first;
    else order = (weight_of(x) < weight_of(y)) - (weight_of(x) > weight_of(y));
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static void sort_lines(struct properties *lines, unsigned count, const char *key) {
    if (!count) return;
    size_t column = (size_t)(property_named(lines, key) - lines->items);
    for (unsigned i = 0; i < count; i++) lines[i].place = i;
    qsort_r(lines, count, sizeof *lines, compare_lines, &column);
}

/* How many lines come before the first that is cut off. */
static unsigned lines_kept(const struct parts *table) {
    uint64_t shown = 0;
    for (unsigned i = 0; i < table->count; i++)
        if (!table->items[i].is_json_only && shown++ == table->most) return i;
    return table->count;
}

void rank_members(struct parts *table, const char *key, const char *change) {
    unsigned count = table->count;
    if (change && (!key || strcmp(key, "name") == 0) && lines_kept(table) < count) {
        sort_lines(table->items, count, change);
        count = lines_kept(table);
    }
    if (key) sort_lines(table->items, count, key);
}
