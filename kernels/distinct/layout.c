#include "kernels/distinct/layout.h"

#include "kernels/passes/hash_reading.h"
#include "proto/model/job.h"

unsigned layout_most_fields(const uniqd_job *job) {
    return array_members(&job->input, NULL) * (array_has_flags(&job->input) ? 2 : 1);
}

struct key_layout layout_of(const uniqd_job *job, struct key_field *fields) {
    struct member members[UNIQD_MAX_RECORD_BYTES];
    const unsigned member_count = array_members(&job->input, members);
    unsigned count = 0;
    bool has_complex = false;
    for (unsigned i = 0; i < member_count; i++) {
        if (members[i].flag) fields[count++] = field_of(flag_of(members[i]), false);
        fields[count++] = field_of(members[i], job->equality == UNIQD_BITWISE);
        has_complex |= type_is_complex((uniqd_type)members[i].type);
    }
    return (struct key_layout){.row_count = job_row_count(job),
                               .nans_differ = job->equality == UNIQD_NANS_UNEQUAL,
                               .has_complex = has_complex,
                               .field_count = count,
                               .fields = fields};
}

bool layout_wants_range(const struct key_layout *layout, unsigned index, uint64_t length) {
    const struct key_field *field = &layout->fields[index];
    if (layout->field_count > WORD_FIELDS) return false; /* they would never fit in one word */
    if (field->kind == FIELD_FLOAT || field->width > 2) return true;
    if (layout->field_count > 1) return field->width > 1;
    return field->kind == FIELD_TRUTH || length / layout->row_count <= field->span;
}

void layout_narrow(struct key_layout *layout, unsigned index, const struct key_stats *stats) {
    layout->fields[index].low = ~stats->not_low;
    layout->fields[index].span = stats->high - ~stats->not_low;
    layout->has_unusual |= stats->has_unusual != 0;
}

bool layout_word(const struct key_layout *layout, struct key_word *out) {
    *out = (struct key_word){.nans_differ = layout->nans_differ};
    if (layout->field_count > WORD_FIELDS) return false;
    while (out->field_count < layout->field_count) {
        struct key_field field = layout->fields[layout->field_count - 1 - out->field_count];
        field.bits = (uint8_t)bits_in(field.span);
        field.shift = (uint8_t)(field.bits ? out->bits : 0);
        out->bits += field.bits;
        out->fields[out->field_count++] = field;
    }
    out->has_row = layout->row_count > 1;
    out->row_shift = out->has_row ? out->bits : 0;
    out->bits += bits_in(layout->row_count - 1);
    return out->bits <= 64;
}

uint64_t layout_largest_key(const struct key_layout *layout, const struct key_word *word) {
    if (word->has_row) return (layout->row_count << word->row_shift) - 1;
    uint64_t key = 0;
    for (unsigned i = 0; i < word->field_count; i++)
        key |= word->fields[i].span << word->fields[i].shift;
    return key;
}

bool layout_has_lone_nans(const struct key_layout *layout) {
    for (unsigned i = 0; layout->nans_differ && i < layout->field_count; i++) {
        const struct key_field *field = &layout->fields[i];
        if (is_nan_ordinal(field, field->low + field->span)) return true;
    }
    return false;
}
