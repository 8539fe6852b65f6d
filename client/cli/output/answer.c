#include "client/cli/output/answer.h"

#include <assert.h>
#include <stdlib.h>

#include "proto/error.h"

static const char *const column_keys[ROLE_COUNT] = {
    [ROLE_OUTPUT] = "values",    [ROLE_CARRIED] = "carried",   [ROLE_COUNTS] = "counts",
    [ROLE_INDICES] = "first",    [ROLE_INVERSE] = "inverse",   [ROLE_OUTPUT_OFFSETS] = "offsets",
    [ROLE_ROW_COUNTS] = "count", [ROLE_ROW_INDICES] = "index", [ROLE_ROW_EQUAL] = "equal",
};

void add_fact(struct facts *facts, struct fact fact) {
    assert(facts->count < MAX_FACTS);
    facts->items[facts->count++] = fact;
}

void add_number(struct facts *facts, const char *key, uint64_t number) {
    add_fact(facts, (struct fact){key, FACT_NUMBER, .number = number});
}

void add_text(struct facts *facts, const char *key, const char *text) {
    add_fact(facts, (struct fact){key, *text ? FACT_TEXT : FACT_NOTHING, .text = text});
}

uniqd_status answer_add_parts(struct answer *answer, const char *key, unsigned count,
                              uniqd_error *err) {
    answer->parts = calloc(count + 1, sizeof *answer->parts);
    if (!answer->parts) return error_set(err, UNIQD_E_NOMEM, "no memory for the %s", key);
    answer->parts_key = key;
    answer->part_count = count;
    return UNIQD_OK;
}

uniqd_status answer_add_column(struct answer *answer, enum role role, const struct array *source,
                               uniqd_error *err) {
    assert(column_keys[role] && !answer_column(answer, role));
    struct column *column = &answer->columns[answer->column_count++];
    *column =
        (struct column){column_keys[role], role, .array.name = text_shortened(role_name(role))};
    struct layout *layout = &column->array.layout;
    if (source) TRY(layout_copy(&source->layout, false, layout, err));
    else TRY(layout_of_number(role == ROLE_ROW_EQUAL ? UNIQD_BOOL : UNIQD_I64, layout, err));
    column->array.stride = layout->size;
    return layout_describe(layout, err);
}

const struct column *answer_column(const struct answer *answer, enum role role) {
    for (unsigned i = 0; i < answer->column_count; i++)
        if (answer->columns[i].role == role) return &answer->columns[i];
    return NULL;
}

uniqd_status column_reserve(struct column *column, uint64_t length, uniqd_error *err) {
    struct array *array = &column->array;
    memory_release(&array->memory);
    TRY(memory_reserve(length * array->stride, &array->memory, err));
    array->data = array->memory.start;
    array->length = length;
    return UNIQD_OK;
}

int64_t *column_numbers(const struct column *column) {
    return (int64_t *)column->array.memory.start;
}

enum extent column_extent(const struct column *column) { return role_extent(column->role); }

void answer_release(struct answer *answer) {
    while (answer->column_count) array_release(&answer->columns[--answer->column_count].array);
    free(answer->parts);
}
