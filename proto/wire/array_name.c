#include "proto/wire/array_name.h"

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/unicode.h"

uniqd_status text_check_length(ProtobufCBinaryData text, const char *what, size_t limit,
                               uniqd_error *err) {
    if (text.len <= limit) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "%s has %zu bytes; the limit is %zu", what, text.len,
                     limit);
}

static uniqd_status check_text(ProtobufCBinaryData text, const char *what, size_t limit,
                               const char *reserved, uniqd_error *err) {
    TRY(text_check_length(text, what, limit, err));
    for (size_t index = 0; index < text.len;) {
        const uint8_t *at = text.data + index;
        const int32_t code = utf8_take(&at, text.data + text.len);
        if (code == NOT_UTF8)
            return error_set(err, UNIQD_E_INVALID, "%s is not UTF-8 at byte %zu", what, index);
        if (is_control_character(code))
            return error_set(err, UNIQD_E_INVALID,
                             "%s has the control character U+%04X at byte %zu", what, code, index);
        if (code < 0x80 && strchr(reserved, code))
            return error_set(err, UNIQD_E_INVALID, "%s may not contain '%c'", what, code);
        index = (size_t)(at - text.data);
    }
    return UNIQD_OK;
}

static uniqd_status check_part(ProtobufCBinaryData text, const char *what, size_t limit,
                               uniqd_error *err) {
    if (!text.len) return error_set(err, UNIQD_E_INVALID, "%s is empty", what);
    return check_text(text, what, limit, "/:", err);
}

uniqd_status name_check(ProtobufCBinaryData given, uniqd_error *err) {
    return check_part(given, "the array's name", UNIQD_MAX_NAME, err);
}

uniqd_status member_name_check(ProtobufCBinaryData given, uniqd_error *err) {
    return check_text(given, "the member's name", UNIQD_MAX_MEMBER_NAME, "", err);
}

uniqd_status name_parse(ProtobufCBinaryData given, struct name *out, uniqd_error *err) {
    *out = (struct name){0};
    uint8_t *slash = given.len ? memchr(given.data, '/', given.len) : NULL;
    if (slash) {
        const ProtobufCBinaryData user = {(size_t)(slash - given.data), given.data};
        TRY(check_part(user, "the user in USER/NAME", UNIQD_MAX_USER_NAME, err));
        memcpy(out->user, user.data, user.len);
        given = (ProtobufCBinaryData){given.len - user.len - 1, slash + 1};
    }
    TRY(name_check(given, err));
    memcpy(out->text, given.data, given.len);
    return UNIQD_OK;
}
