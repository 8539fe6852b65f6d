#include "tests/differential/columns.h"

#include "tests/differential/reference.h"

/* Offsets need not start at 0. */
enum { FILLER = 0x80, BYTES_BEFORE_TEXT = 3 };

static const uint8_t *field_in(const uniqd_array *records, uint64_t index,
                               const uniqd_field *field) {
    return (const uint8_t *)records->data + index * element_size(records) + field->offset;
}

/* Gives its length. With no destination it only counts. */
static uint64_t spell(const struct job_case *job_case, const uint8_t *field, char *to) {
    const uint64_t step = job_case->text_padding + 1;
    uint64_t length = 0;
    uint32_t rest;
    for (memcpy(&rest, field, sizeof rest); rest; rest <<= 8) {
        length += step;
        if (!to) continue;
        memset(to + length - step, FILLER, step);
        to[length - 1] = (char)(rest >> 24);
    }
    return length;
}

uint64_t column_length(const struct job_case *job_case, const struct case_part *column) {
    const uniqd_array *records = job_array(&job_case->job, column->role);
    if (column->array.type == UNIQD_BITS) return divide_up(records->length, 8);
    if (column->field->type != UNIQD_TEXT)
        return records->length + (column->field->type == UNIQD_OFFSETS);
    uint64_t length = BYTES_BEFORE_TEXT;
    for (uint64_t i = 0; i < records->length; i++)
        length += spell(job_case, field_in(records, i, column->field), NULL);
    return length;
}

void column_write(const struct job_case *job_case, const struct case_part *column,
                  const uniqd_array *records, uint64_t length, char *to) {
    const uniqd_type type = column->field->type;
    const uniqd_field *field = column->field - (type == UNIQD_OFFSETS);
    const size_t size = element_size(&column->array);
    uint64_t end = BYTES_BEFORE_TEXT;
    if (type == UNIQD_OFFSETS) element_set(to, size, 0, end);
    /* The bits past the last say "present" or "true", which must not count. */
    if (column->array.type == UNIQD_BITS) memset(to, UINT8_MAX, divide_up(length, 8));
    for (uint64_t i = 0; i < length; i++) {
        const uint8_t *from = field_in(records, i, field);
        const bool is_missing = *from >= LEAST_MISSING_FLAG;
        if (column->array.type == UNIQD_BITS)
            ((uint8_t *)to)[i / 8] ^= (type == UNIQD_MISSING ? is_missing : !*from) << i % 8;
        else if (type == UNIQD_MISSING) to[i] = (char)(is_missing ? 256 - *from : 0);
        else if (type == UNIQD_TEXT) end += spell(job_case, from, to + end);
        else if (type != UNIQD_OFFSETS) element_copy(to + i * size, from, size);
        else element_set(to, size, i + 1, end += spell(job_case, from, NULL));
    }
}
