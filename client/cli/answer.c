#include "client/cli/answer.h"

#include <assert.h>

#include "proto/error.h"
#include "proto/names.h"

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

uniqd_status answer_add_column(struct answer *answer, const char *key, uniqd_type type,
                               uint64_t room, uniqd_array *out, uniqd_error *err) {
    assert(answer->column_count < MAX_COLUMNS);
    struct region memory;
    TRY(memory_reserve(room * type_size(type), &memory, err));
    *out = uniqd_view(type, memory.start, room);
    answer->columns[answer->column_count++] = (struct column){key, *out, memory};
    return UNIQD_OK;
}

void answer_release(struct answer *answer) {
    while (answer->column_count) memory_release(&answer->columns[--answer->column_count].memory);
}
