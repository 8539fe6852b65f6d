#include "client/cli/table/filling.h"

#include <math.h>

#include "client/cli/table/interning.h"
#include "proto/model/names.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is the low bytes of a word");

void filling_release(struct filling *filling) {
    spill_release(&filling->elements);
    dictionary_free(filling->dictionary);
    filling->dictionary = NULL;
}

uniqd_status filling_restart(struct filling *filling, struct plan plan, uniqd_error *err) {
    spill_empty(&filling->elements);
    dictionary_free(filling->dictionary);
    filling->dictionary = NULL;
    filling->plan = plan;
    const uniqd_type type = plan.type;
    const bool is_signed = type_kind(type) == KIND_SIGNED;
    filling->element_bytes = (unsigned)type_size(type);
    filling->largest[0] =
        type == UNIQD_BOOL ? 1 : UINT64_MAX >> (64 - 8 * type_size(type) + is_signed);
    filling->largest[1] = is_signed ? filling->largest[0] + 1 : 0;
    filling->evidence = (struct evidence){0};
    if (filling->plan.content != CONTENT_TEXT) return UNIQD_OK;
    return dictionary_new(&filling->dictionary, err);
}

static inline bool as_float(const struct value *value, uniqd_type type, uint64_t *bits) {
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

static inline bool as_integer(const struct filling *filling, const struct value *value,
                              uint64_t *bits) {
    uint64_t magnitude;
    if (value->kind != VALUE_NUMBER && value->kind != VALUE_BOOLEAN) return false;
    if (!value->number.exponent && !value->number.is_cut) magnitude = value->number.digits;
    else if (!number_magnitude(&value->number, &magnitude)) return false;
    *bits = value->number.negative ? -magnitude : magnitude;
    return magnitude <= filling->largest[value->number.negative];
}

static inline bool as_instant(const struct value *value, enum resolution unit, uint64_t *bits) {
    int64_t count = INT64_MIN;
    const bool fits = value->kind != VALUE_INSTANT || instant_count(&value->instant, unit, &count);
    *bits = (uint64_t)count;
    return fits;
}

static inline bool as_element(const struct filling *filling, const struct value *value,
                              uint64_t *bits) {
    const struct plan *plan = &filling->plan;
    if (plan->content == CONTENT_INSTANTS) return as_instant(value, plan->unit, bits);
    if (plan->type == UNIQD_F64 || plan->type == UNIQD_F32)
        return as_float(value, plan->type, bits);
    return as_integer(filling, value, bits);
}

uniqd_status filling_add(struct filling *filling, struct cell cell, uint64_t line,
                         uniqd_error *err) {
    uint64_t bits = 0;
    if (filling->asked.content != CONTENT_TEXT) {
        struct value value;
        value_parse(cell, filling->plan.decimal, !filling->asked.decimal, &value);
        evidence_add(&filling->evidence, &value, line);
        if (!filling->dictionary && !as_element(filling, &value, &bits))
            evidence_note(&filling->evidence, TRAIT_UNSTORED, cell, line);
    }
    if (filling->dictionary) {
        uint32_t code;
        TRY(dictionary_add(filling->dictionary, cell, line, &code, err));
        bits = code;
    }
    struct spill *elements = &filling->elements;
    if (elements->buffer.bytes - elements->used < sizeof bits) TRY(spill_make_room(elements, err));
    memcpy(elements->buffer.start + elements->used, &bits, sizeof bits);
    elements->used += filling->element_bytes;
    return UNIQD_OK;
}

uniqd_status filling_append(struct filling *filling, const struct filling *part,
                            uint64_t first_line, uniqd_error *err) {
    const struct spill *elements = &part->elements;
    evidence_append(&filling->evidence, &part->evidence, first_line);
    if (part->dictionary)
        TRY(dictionary_absorb(filling->dictionary, part->dictionary, elements->buffer.start,
                              elements->used / sizeof(uint32_t), err));
    return spill_add(&filling->elements, elements->buffer.start, elements->used, err);
}

bool filling_is_settled(const struct filling *filling) {
    const struct plan used = filling->plan, due = evidence_plan(&filling->evidence, filling->asked);
    return used.content == due.content && used.type == due.type && used.unit == due.unit &&
           used.decimal == due.decimal;
}

uniqd_status filling_finish(struct filling *filling, char separator, struct column *out,
                            uniqd_error *err) {
    const struct plan plan = filling->plan;
    TRY(evidence_check(&filling->evidence, filling->asked, plan, separator, err));
    *out = (struct column){.type = plan.type,
                           .length = spill_bytes(&filling->elements) / filling->element_bytes};
    if (plan.content == CONTENT_INSTANTS)
        snprintf(out->code, sizeof out->code, "%s", resolution_code(plan.unit));
    TRY(spill_finish(&filling->elements, &out->memory, err));
    out->dictionary = dictionary_share(filling->dictionary);
    if (!out->dictionary) return UNIQD_OK;
    return dictionary_sort(
        (struct coded_text){&out->dictionary, out->memory.start, out->length, sizeof(uint32_t)},
        err);
}

void column_release(struct column *column) {
    memory_release(&column->memory);
    dictionary_free(column->dictionary);
    *column = (struct column){0};
}
