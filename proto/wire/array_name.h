/* The rules for the names of named arrays and of their members.
 *
 * A name that passes has no control character, so it can be quoted as it is. One that fails is
 * never quoted.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <uniqd/types.h>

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
/* Refuses text that is past the limit; what names it in the message. */
uniqd_status text_check_length(ProtobufCBinaryData text, const char *what, size_t limit,
                               uniqd_error *err);
