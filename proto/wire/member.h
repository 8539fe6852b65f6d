/* A named array's members, to and from their messages. */
#pragma once

#include "proto/wire/codec.h"

/* A Member together with what it points to, but for the member's own text and shape. It must not be
 * moved once filled. */
struct member_message {
    Uniqd__Member member;
    Uniqd__Record record;
    struct field_messages fields;
    uint64_t length;
    uint64_t text_bytes[UNIQD_MAX_FIELDS];
    Uniqd__TimeUnit units[UNIQD_MAX_FIELDS], *listed_units[UNIQD_MAX_FIELDS];
};

/* For a member whose array is valid. It checks the rest. Of a zip's children it takes only the
 * lengths of text. */
uniqd_status member_encode(const uniqd_member *member, struct member_message *out,
                           uniqd_error *err);

/* Checks everything but the form. The result has the member's type, layout and length and no data,
 * and a zip has its children as they are stored, each with its offset. All that it points to lies
 * in *parts. Free that even if it fails. */
uniqd_status member_decode(const Uniqd__Member *message, uniqd_member *out,
                           struct allocations **parts, uniqd_error *err);

/* The size of a decoded member's data. */
uint64_t member_bytes(const uniqd_member *member);
/* The number of elements in its shape. */
uint64_t member_length(const Uniqd__Member *message);
