#include "client/cli/output/answer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "client/files/arrays/take.h"
#include "proto/util/error.h"

static const char *const column_keys[ROLE_COUNT] = {
    [ROLE_OUTPUT] = "values",    [ROLE_CARRIED] = "carried",   [ROLE_COUNTS] = "counts",
    [ROLE_INDICES] = "first",    [ROLE_INVERSE] = "inverse",   [ROLE_OUTPUT_OFFSETS] = "offsets",
    [ROLE_ROW_COUNTS] = "count", [ROLE_ROW_INDICES] = "index", [ROLE_ROW_EQUAL] = "equal",
    [ROLE_MASK] = "mask",
};

static struct property *add_if(struct properties *to, bool exists, struct property property) {
    assert(to->count < MAX_PROPERTIES);
    to->items[to->count] = exists ? property : (struct property){property.key, .text = ""};
    return &to->items[to->count++];
}

struct property *add_number(struct properties *to, const char *key, uint64_t number) {
    return add_number_if(to, key, true, number);
}

struct property *add_number_if(struct properties *to, const char *key, bool exists,
                               uint64_t number) {
    return add_if(to, exists, (struct property){key, PROPERTY_NUMBER, .number = number});
}

struct property *add_text(struct properties *to, const char *key, const char *text) {
    return add_if(to, *text, (struct property){key, PROPERTY_TEXT, .text = text});
}

struct property *add_bool(struct properties *to, const char *key, bool value) {
    return add_if(to, true, (struct property){key, PROPERTY_BOOL, .number = value});
}

void add_bytes(struct properties *to, const char *key, uint64_t bytes) {
    add_if(to, true, (struct property){key, PROPERTY_BYTES, .number = bytes});
}

void add_id_if(struct properties *to, const char *key, bool exists, uint64_t id) {
    add_if(to, exists, (struct property){key, PROPERTY_ID, .number = id});
}

void add_real_if(struct properties *to, const char *key, bool exists, double real) {
    add_if(to, exists, (struct property){key, PROPERTY_REAL, .real = real});
}

void add_cosine_if(struct properties *to, const char *key, bool exists, double cosine) {
    add_if(to, exists, (struct property){key, PROPERTY_COSINE, .real = cosine});
}

void add_percent(struct properties *to, const char *key, uint64_t part, uint64_t whole) {
    const double percent = whole ? 100 * (double)part / (double)whole : 0;
    add_if(to, whole, (struct property){key, PROPERTY_PERCENT, .real = percent})->detail = true;
}

void add_shape_if(struct properties *to, const char *key, bool exists,
                  const struct array_shape *shape) {
    add_if(to, exists, (struct property){key, PROPERTY_SHAPE, .shape = shape});
}

const struct property *property_named(const struct properties *properties, const char *key) {
    const struct property *property = properties->items;
    while (strcmp(property->key, key) != 0) property++;
    return property;
}

uniqd_status answer_add_parts(struct answer *answer, const char *key, unsigned count,
                              struct properties **out, uniqd_error *err) {
    struct parts *parts = &answer->parts[answer->parts->key != NULL];
    assert(!parts->key);
    *out = calloc(count + 1, sizeof **out);
    if (!*out) return error_set(err, UNIQD_E_NOMEM, "no memory for the %s", key);
    *parts = (struct parts){key, count, *out, UINT64_MAX};
    return UNIQD_OK;
}

uniqd_status answer_add_backing(struct answer *answer, size_t count, size_t size,
                                uniqd_error *err) {
    answer->backing = calloc(count + 1, size);
    return answer->backing ? UNIQD_OK : error_set(err, UNIQD_E_NOMEM, "no memory for the answer");
}

uniqd_status answer_begin_members(struct answer *answer, unsigned most, size_t size,
                                  uniqd_error *err) {
    struct properties *lines;
    TRY(answer_add_parts(answer, "members", most, &lines, err));
    answer->parts->count = 0;
    answer->is_tabular = true;
    return answer_add_backing(answer, most, size, err);
}

uniqd_status answer_move_into(struct answer *answer, struct properties *part, uniqd_error *err) {
    part->listing = malloc(sizeof *answer);
    if (!part->listing) return error_set(err, UNIQD_E_NOMEM, "no memory for the answer");
    *part->listing = *answer;
    *answer = (struct answer){0};
    return UNIQD_OK;
}

bool parts_have_listings(const struct parts *parts) {
    for (unsigned i = 0; i < parts->count; i++)
        if (parts->items[i].listing) return true;
    return false;
}

uniqd_status answer_add_gathered(struct answer *answer, enum role role, struct array *source,
                                 uniqd_error *err) {
    assert(column_keys[role] && !answer_column(answer, role));
    if (!answer->columns) answer->columns = calloc(ROLE_COUNT, sizeof *answer->columns);
    if (!answer->columns) return error_set(err, UNIQD_E_NOMEM, "no memory for the answer");
    answer->columns[answer->column_count++] = (struct answer_column){
        column_keys[role], role, source, .array.name = text_shortened(role_name(role))};
    return UNIQD_OK;
}

uniqd_status answer_add_column(struct answer *answer, enum role role, const struct array *source,
                               uniqd_error *err) {
    TRY(answer_add_gathered(answer, role, NULL, err));
    struct answer_column *column = &answer->columns[answer->column_count - 1];
    struct layout *layout = &column->array.layout;
    const bool is_truth = role == ROLE_ROW_EQUAL || role == ROLE_MASK;
    if (source) TRY(layout_copy(&source->layout, false, layout, err));
    else TRY(layout_of_number(is_truth ? UNIQD_BOOL : UNIQD_I64, layout, err));
    column->array.stride = layout->size;
    return layout_describe(layout, err);
}

const struct answer_column *answer_column(const struct answer *answer, enum role role) {
    for (unsigned i = 0; i < answer->column_count; i++)
        if (answer->columns[i].role == role) return &answer->columns[i];
    return NULL;
}

/* In place, as a job may add to them. */
static uniqd_status move_to_start(struct array *array, const uint64_t *lines, uint64_t count,
                                  uniqd_error *err) {
    struct array kept;
    const uniqd_status status = array_take(array, lines, count, &kept, err);
    if (status == UNIQD_OK && count) memcpy(array->memory.start, kept.data, count * array->stride);
    array->length = count;
    array_release(&kept);
    return status;
}

uniqd_status answer_keep_lines(struct answer *answer, const uint64_t *lines, uint64_t count,
                               uniqd_error *err) {
    for (unsigned i = 0; i < answer->column_count; i++)
        if (column_extent(&answer->columns[i]) == EXTENT_KEPT && !answer->columns[i].source)
            TRY(move_to_start(&answer->columns[i].array, lines, count, err));
    return UNIQD_OK;
}

uniqd_status column_reserve(struct answer_column *column, uint64_t length, uniqd_error *err) {
    struct array *array = &column->array;
    memory_release(&array->memory);
    array->length = length;
    return array_reserve(array, err);
}

int64_t *column_numbers(const struct answer_column *column) {
    return (int64_t *)column->array.memory.start;
}

uint64_t column_row_of(const struct answer_column *offsets, uint64_t line) {
    uint64_t low = 0;
    for (uint64_t high = offsets->array.length - 1; high - low > 1;) {
        const uint64_t middle = (low + high) / 2;
        if ((uint64_t)column_numbers(offsets)[middle] <= line) low = middle;
        else high = middle;
    }
    return low;
}

uint64_t column_lines(const struct answer_column *column) {
    return column->edges.length ? column->edges.length - 1 : column->array.length;
}

enum extent column_extent(const struct answer_column *column) { return role_extent(column->role); }

void answer_release(struct answer *answer) {
    for (unsigned i = 0; i < answer->column_count; i++) {
        array_release(&answer->columns[i].array);
        array_release(&answer->columns[i].edges);
    }
    for (const struct parts *parts = answer->parts; parts < answer->parts + MAX_PART_LISTS;
         parts++) {
        for (unsigned i = 0; i < parts->count; i++) {
            if (parts->items[i].listing) answer_release(parts->items[i].listing);
            free(parts->items[i].listing);
        }
        free(parts->items);
    }
    free(answer->columns);
    free(answer->backing);
    *answer = (struct answer){0};
}
