/* How a job's elements become keys: their fields, and the words that those are packed in. */
#pragma once

#include "kernels/distinct/key_pass.h"

struct layout {
    uint64_t row_count;
    bool nans_differ;
    bool has_unusual; /* see struct findings */
    unsigned field_count;
    struct field *fields;
};

/* Each field has the whole range of its type. `fields` has room for the input's members. */
struct layout layout_of(const uniqd_job *job, struct field *fields);

/* Whether finding the field's range is likely to repay a pass over the input. */
bool layout_wants_survey(const struct layout *layout, unsigned index, uint64_t length);
void layout_narrow(struct layout *layout, unsigned index, const struct findings *findings);

unsigned layout_word_count(const struct layout *layout);
/* Word 0 is the least significant. */
struct word layout_word(const struct layout *layout, unsigned index);
/* No key of the word is larger. With rows, it is the last that the last row has room for. */
uint64_t layout_largest_key(const struct layout *layout, const struct word *word);
/* Whether elements with the same keys may yet be different values. */
bool layout_has_lone_nans(const struct layout *layout);
