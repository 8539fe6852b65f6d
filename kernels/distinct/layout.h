/* How a job's elements become keys: their fields, and the word that those are packed in. */
#pragma once

#include "kernels/backend/key_pass.h"

struct key_layout {
    uint64_t row_count;
    bool nans_differ;
    bool has_complex; /* whose parts make no word, since a NaN in one counts for both */
    bool has_unusual; /* see struct key_stats */
    unsigned field_count;
    struct key_field *fields;
};

unsigned layout_most_fields(const uniqd_job *job);
/* Each field has the whole range of its type, and `fields` must hold so many. A value's flag comes
 * before it, which makes a missing value the last. */
struct key_layout layout_of(const uniqd_job *job, struct key_field *fields);

/* Whether finding the field's range is likely to repay a pass over the input. */
bool layout_wants_range(const struct key_layout *layout, unsigned index, uint64_t length);
void layout_narrow(struct key_layout *layout, unsigned index, const struct key_stats *stats);

/* False if the fields and the row do not fit one word. */
bool layout_word(const struct key_layout *layout, struct key_word *out);
/* No key of the word is larger. With rows, it is the highest that the last row could have. */
uint64_t layout_largest_key(const struct key_layout *layout, const struct key_word *word);
/* Whether elements with the same keys may yet be different values. */
bool layout_has_lone_nans(const struct key_layout *layout);
