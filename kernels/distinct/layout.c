#include "kernels/distinct/layout.h"

#include "proto/model/job.h"
#include "proto/model/names.h"

static struct key_field field_of(struct member member, bool bitwise) {
    const uniqd_type type = (uniqd_type)member.type;
    const enum type_kind kind = type_kind(type);
    const uint64_t top_bit = UINT64_C(1) << (8 * type_size(type) - 1);
    struct key_field field = {.sign = kind == KIND_SIGNED || kind == KIND_FLOAT ? top_bit : 0,
                              .span = 2 * top_bit - 1,
                              .offset = member.offset,
                              .width = (uint8_t)type_size(type)};
    if (kind == KIND_FLOAT) {
        field.kind = bitwise ? FIELD_FLOAT_BITS : FIELD_FLOAT;
        field.nan_above = type_facts_of(type)->nan_above;
        if (!bitwise) field.span = nan_ordinal(&field);
    } else if (kind == KIND_BOOL && !bitwise) {
        field.kind = FIELD_TRUTH;
        field.span = 1;
    }
    return field;
}

struct key_layout layout_of(const uniqd_job *job, struct key_field *fields) {
    struct member members[UNIQD_MAX_RECORD_BYTES];
    const unsigned count = array_members(&job->input, members);
    for (unsigned i = 0; i < count; i++)
        fields[i] = field_of(members[i], job->equality == UNIQD_BITWISE);
    return (struct key_layout){.row_count = job_row_count(job),
                               .nans_differ = job->equality == UNIQD_NANS_UNEQUAL,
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

/* What no word has taken yet: the first so many fields, and the row. */
struct remainder {
    unsigned fields, row_bits;
};

static struct remainder whole(const struct key_layout *layout) {
    return (struct remainder){layout->field_count, bits_in(layout->row_count - 1)};
}

static struct key_word take_word(const struct key_layout *layout, struct remainder *left) {
    struct key_word word = {.nans_differ = layout->nans_differ};
    for (; left->fields && word.field_count < WORD_FIELDS; left->fields--) {
        struct key_field field = layout->fields[left->fields - 1];
        field.bits = (uint8_t)bits_in(field.span);
        if (word.bits + field.bits > 64) break;
        field.shift = (uint8_t)(field.bits ? word.bits : 0);
        word.bits += field.bits;
        word.fields[word.field_count++] = field;
    }
    if (!left->fields && left->row_bits && word.bits + left->row_bits <= 64) {
        word.has_row = true;
        word.row_shift = word.bits;
        word.bits += left->row_bits;
        left->row_bits = 0;
    }
    return word;
}

unsigned layout_word_count(const struct key_layout *layout) {
    unsigned count = 0;
    for (struct remainder left = whole(layout); left.fields || left.row_bits; count++)
        take_word(layout, &left);
    return count;
}

struct key_word layout_word(const struct key_layout *layout, unsigned index) {
    struct remainder left = whole(layout);
    for (unsigned i = 0; i < index; i++) take_word(layout, &left);
    return take_word(layout, &left);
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
        if (field->kind == FIELD_FLOAT && field->low + field->span == nan_ordinal(field))
            return true;
    }
    return false;
}
