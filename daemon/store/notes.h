/* What format 1 said in a member's note: a code for each field, between commas, that makes i64 a
 * time ("M8[D]", "m8[s]") and a padded array text ("text", "S4", "U3"). Only this file reads them.
 */
#pragma once

#include "proto/model/zip_layout.h"

/* A member as format 2 would have it. It points into itself, and into the original. */
struct noted_member {
    uniqd_member member; /* a zip, if it has text */
    const uniqd_member *original;
    uniqd_record record;
    uniqd_field fields[UNIQD_MAX_FIELDS];
    char names[UNIQD_MAX_FIELDS][UNIQD_MAX_FIELD_NAME + 1];
    uniqd_time_unit units[UNIQD_MAX_FIELDS];
    uniqd_array children[UNIQD_MAX_FIELDS]; /* only the lengths of text */
    struct field_source {
        uint32_t offset, bytes; /* in the original's records */
        bool is_utf32;
    } sources[UNIQD_MAX_FIELDS];
};

/* Whether any code in a decoded member's note fits its field. */
bool note_has_codes(const uniqd_member *member);

/* For a member that has codes. Text stays bytes if it would take a zip past a limit. */
void noted_read(const uniqd_member *original, struct noted_member *out);

/* The next two are for a zip, and read the original's data. */

/* Sets the lengths of its text. */
void noted_measure(struct noted_member *noted);
/* Fills the zeroed data of the zip that its message decodes to. */
void noted_convert(const struct noted_member *noted, const uniqd_array *zip);
