#include "client/cli/table/builder.h"

#include <math.h>

#include "client/files/arrays/dictionary.h"
#include "proto/model/names.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is the low bytes of a word");

void builder_release(struct column_builder *builder) {
    spill_release(&builder->elements);
    dictionary_free(builder->dictionary);
    builder->dictionary = NULL;
}

uniqd_status builder_restart(struct column_builder *builder, struct column_type target,
                             uniqd_error *err) {
    spill_empty(&builder->elements);
    dictionary_free(builder->dictionary);
    builder->dictionary = NULL;
    builder->target = target;
    const uniqd_type type = target.type;
    const bool is_signed = type_kind(type) == KIND_SIGNED;
    builder->element_bytes = (unsigned)type_size(type);
    builder->largest[0] =
        type == UNIQD_BOOL ? 1 : UINT64_MAX >> (64 - 8 * type_size(type) + is_signed);
    builder->largest[1] = is_signed ? builder->largest[0] + 1 : 0;
    builder->stats = (struct type_stats){0};
    if (builder->target.content != CONTENT_TEXT) return UNIQD_OK;
    return dictionary_new(&builder->dictionary, err);
}

static inline bool as_float(const struct cell_value *value, uniqd_type type, uint64_t *bits) {
    double real = NAN;
    if (value->kind == VALUE_NUMBER)
        real = number_real(&value->number, value->cell, value->decimal);
    else if (value->kind == VALUE_BOOLEAN) real = (double)value->number.digits;
    else if (value->kind == VALUE_INFINITY) real = value->number.negative ? -INFINITY : INFINITY;
    if (type == UNIQD_F32) {
        const float narrow = (float)real;
        memcpy(bits, &narrow, sizeof narrow);
        real = narrow;
    } else {
        memcpy(bits, &real, sizeof real);
    }
    return !isinf(real) || value->kind == VALUE_INFINITY;
}

static inline bool as_integer(const struct column_builder *builder, const struct cell_value *value,
                              uint64_t *bits) {
    uint64_t magnitude;
    if (value->kind != VALUE_NUMBER && value->kind != VALUE_BOOLEAN) return false;
    if (!value->number.exponent && !value->number.is_cut) magnitude = value->number.digits;
    else if (!number_magnitude(&value->number, &magnitude)) return false;
    *bits = value->number.negative ? -magnitude : magnitude;
    return magnitude <= builder->largest[value->number.negative];
}

static inline bool as_timestamp(const struct cell_value *value, enum resolution unit,
                                uint64_t *bits) {
    int64_t count = INT64_MIN;
    const bool fits =
        value->kind != VALUE_TIMESTAMP || timestamp_count(&value->timestamp, unit, &count);
    *bits = (uint64_t)count;
    return fits;
}

static inline bool as_element(const struct column_builder *builder, const struct cell_value *value,
                              uint64_t *bits) {
    const struct column_type *target = &builder->target;
    if (target->content == CONTENT_TIMESTAMPS) return as_timestamp(value, target->unit, bits);
    if (target->type == UNIQD_F64 || target->type == UNIQD_F32)
        return as_float(value, target->type, bits);
    return as_integer(builder, value, bits);
}

uniqd_status builder_add(struct column_builder *builder, struct cell cell, uint64_t line,
                         uniqd_error *err) {
    uint64_t bits = 0;
    if (builder->asked.content != CONTENT_TEXT) {
        struct cell_value value;
        value_parse(cell, builder->target.decimal, !builder->asked.decimal, &value);
        stats_add(&builder->stats, &value, line);
        if (!builder->dictionary && !as_element(builder, &value, &bits))
            stats_note(&builder->stats, TRAIT_UNSTORED, cell, line);
    }
    if (builder->dictionary) {
        uint32_t code;
        TRY(dictionary_add(builder->dictionary, cell, line, &code, err));
        bits = code;
    }
    struct spill *elements = &builder->elements;
    if (elements->buffer.bytes - elements->used < sizeof bits) TRY(spill_reserve(elements, err));
    memcpy(elements->buffer.start + elements->used, &bits, sizeof bits);
    elements->used += builder->element_bytes;
    return UNIQD_OK;
}

uniqd_status builder_append(struct column_builder *builder, const struct column_builder *part,
                            uint64_t first_line, uniqd_error *err) {
    const struct spill *elements = &part->elements;
    stats_append(&builder->stats, &part->stats, first_line);
    if (part->dictionary)
        TRY(dictionary_absorb(builder->dictionary, part->dictionary, elements->buffer.start,
                              elements->used / sizeof(uint32_t), err));
    return spill_add(&builder->elements, elements->buffer.start, elements->used, err);
}

bool builder_type_is_final(const struct column_builder *builder) {
    const struct column_type used = builder->target,
                             due = infer_type(&builder->stats, builder->asked);
    return used.content == due.content && used.type == due.type && used.unit == due.unit &&
           used.decimal == due.decimal;
}

uniqd_status builder_finish(struct column_builder *builder, char separator, struct column *out,
                            uniqd_error *err) {
    const struct column_type target = builder->target;
    TRY(infer_check(&builder->stats, builder->asked, target, separator, err));
    *out = (struct column){.type = target.type,
                           .length = spill_bytes(&builder->elements) / builder->element_bytes};
    if (target.content == CONTENT_TIMESTAMPS)
        snprintf(out->code, sizeof out->code, "%s", resolution_code(target.unit));
    TRY(spill_finish(&builder->elements, &out->memory, err));
    out->dictionary = dictionary_share(builder->dictionary);
    if (!out->dictionary) return UNIQD_OK;
    return dictionary_sort(
        (struct coded_text){&out->dictionary, out->memory.start, out->length, sizeof(uint32_t)},
        err);
}
