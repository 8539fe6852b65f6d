/* The rules for the names and members of named arrays, and their messages.
 *
 * A name that passes has no control character, so it can be quoted as it is. One that fails is
 * never quoted.
 */
#pragma once

#include "proto/codec.h"

/* The most entries in one Listing, in one Jobs, and in a Report's users. */
enum { LISTING_PAGE = 64, JOBS_PAGE = 256, REPORTED_USERS = 64 };

struct name {
    char user[UNIQD_MAX_USER_NAME + 1]; /* a login name, a uid in digits, or empty for one's own */
    char text[UNIQD_MAX_NAME + 1];
};

/* Reads NAME or USER/NAME. */
uniqd_status name_parse(ProtobufCBinaryData given, struct name *out, uniqd_error *err);
/* Checks a NAME alone. */
uniqd_status name_check(ProtobufCBinaryData given, uniqd_error *err);
uniqd_status member_name_check(ProtobufCBinaryData given, uniqd_error *err);

/* A Member together with what it points to, but for the member's own text and shape. It must not be
 * moved once filled. */
struct member_message {
    Uniqd__Member member;
    Uniqd__Record record;
    struct field_messages fields;
    uint64_t length;
};

/* For a member whose array is valid. It checks the rest. */
uniqd_status member_encode(const uniqd_member *member, struct member_message *out,
                           uniqd_error *err);

/* Checks everything but the form. The result has the member's type, layout and length and no data,
 * and its text, shape and layout lie in *parts. Free that even if it fails. */
uniqd_status member_decode(const Uniqd__Member *message, uniqd_member *out,
                           struct job_parts **parts, uniqd_error *err);
