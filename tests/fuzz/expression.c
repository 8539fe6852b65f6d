#include "tests/fuzz/expression.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/expr/interpret.h"
#include "kernels/expr/lower.h"
#include "kernels/expr/source.h"
#include "proto/model/job.h"
#include "proto/model/rules.h"
#include "proto/util/base.h"
#include "proto/util/unicode.h"

enum { LENGTH = 19, LARGEST_ELEMENT = 40 };

static const uniqd_field fields[] = {{"p", UNIQD_I32, 0, 0},
                                     {"q", UNIQD_F16, 5, 3},
                                     {"r", UNIQD_U64, 16, 0},
                                     {"two words", UNIQD_F64, 24, 0},
                                     {NULL, UNIQD_U8, 32, 7}};
static const uniqd_record plain_record = {LARGEST_ELEMENT, COUNT_OF(fields), fields};
static const uniqd_record opaque_record = {.size = 3};
static const uniqd_field text_fields[] = {{.type = UNIQD_TEXT}, {.type = UNIQD_OFFSETS}};
static const uniqd_record text_record = {4, COUNT_OF(text_fields), text_fields};
static const uniqd_field nullable_fields[] = {{.type = UNIQD_I32}, {NULL, UNIQD_MISSING, 4, 0}};
static const uniqd_record nullable_record = {8, COUNT_OF(nullable_fields), nullable_fields};
static const uniqd_field table_fields[] = {
    {"s", UNIQD_TEXT, 0, 0},      {NULL, UNIQD_OFFSETS, 0, 0}, {NULL, UNIQD_MISSING, 12, 0},
    {"t", UNIQD_TEXT, 4, 0},      {NULL, UNIQD_OFFSETS, 0, 0}, {"p", UNIQD_I32, 8, 0},
    {NULL, UNIQD_MISSING, 13, 0}, {"day", UNIQD_TIME, 16, 0},  {"z", UNIQD_C64, 24, 0}};
static const uniqd_record table_record = {32, COUNT_OF(table_fields), table_fields};
static const uniqd_array cells[] = {
    {UNIQD_U8, .length = 1},           {UNIQD_I32, .length = LENGTH + 1},
    {UNIQD_BOOL, .length = LENGTH},    {UNIQD_U8, .length = 1},
    {UNIQD_I32, .length = LENGTH + 1}, {UNIQD_I32, .length = LENGTH},
    {UNIQD_BOOL, .length = LENGTH},    {UNIQD_TIME, .length = LENGTH},
    {UNIQD_C64, .length = LENGTH}};
static const uniqd_scalar parameters[] = {{UNIQD_SIGNED, .as.i = INT64_MIN},
                                          {UNIQD_UNSIGNED, .as.u = UINT64_MAX},
                                          {UNIQD_REAL, .as.f = 0.1}};

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "expected %s\n", what);
    abort();
}

static uniqd_array zip_of(const uniqd_record *record, const uniqd_array *children) {
    return (uniqd_array){UNIQD_RECORD, LENGTH, .record = record, .children = children};
}

static uniqd_array array_for(unsigned choice) {
    switch (choice) {
    case UNIQD_RECORD: return (uniqd_array){UNIQD_RECORD, LENGTH, .record = &plain_record};
    case FUZZ_OPAQUE: return (uniqd_array){UNIQD_RECORD, LENGTH, .record = &opaque_record};
    case FUZZ_TEXT: return zip_of(&text_record, cells);
    case FUZZ_NULLABLE: return zip_of(&nullable_record, cells + 5);
    case FUZZ_TABLE: return zip_of(&table_record, cells);
    default: return (uniqd_array){(uniqd_type)choice, .length = LENGTH};
    }
}

static void check_message(const char *message) {
    require(*message && strlen(message) + 1 < sizeof(uniqd_error), "a whole message");
    for (const uint8_t *at = (const uint8_t *)message, *end = at + strlen(message); at < end;) {
        const int32_t code = utf8_take(&at, end);
        require(code != NOT_UTF8 && !is_control_character(code), "a printable message");
    }
}

static void check_program(const struct program *program) {
    char elements[(LENGTH + 1) * LARGEST_ELEMENT];
    for (size_t i = 0; i < sizeof elements; i++) elements[i] = (char)(i % 64 < 24 ? 0 : i * 0x9d);
    const struct program_facts facts = program_facts(program);
    uint64_t masks[VECTORS_AVX512 + 1];
    for (enum vector_width width = 0; width <= widest_vectors(); width++) {
        program_evaluate(width, program, elements, facts.a_size, elements + LARGEST_ELEMENT,
                         facts.b_size, LENGTH, &masks[width]);
        require(masks[width] == masks[0] && !(masks[0] >> LENGTH), "one answer for each element");
    }
    char *source = program_source(program);
    require(source && !strchr(source + 1, '#'), "no directive but the source's opening include");
    free(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < FUZZ_HEADER_BYTES) return 0;
    char *text = strndup((const char *)data + FUZZ_HEADER_BYTES, size - FUZZ_HEADER_BYTES);
    const bool has_two = data[1] % FUZZ_CHOICES;
    const uniqd_job job = {
        .operation = has_two ? UNIQD_OP_EQUAL : UNIQD_OP_COUNT,
        .input = array_for(MAX(data[0] % FUZZ_CHOICES, 1)),
        .other = array_for(data[1] % FUZZ_CHOICES),
        .predicate = {.text = text, .parameters = parameters, COUNT_OF(parameters)}};
    uniqd_error err = {""};
    struct predicate predicate = {0};
    if (job_validate(&job, &err) ||
        lower_job(&job, has_two ? SOURCE_PAIR : SOURCE_ELEMENT, &predicate, &err))
        check_message(err.message);
    else if (predicate.program) check_program(predicate.program);
    else
        require(predicate.width == element_size(&job.input) && !array_has_text(&job.input) &&
                    !array_has_text(&job.other),
                "a predicate of the element's width, which is no text");
    program_free(predicate.program);
    free(text);
    return 0;
}
