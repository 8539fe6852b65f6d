#include "proto/wire/member.h"

#include <string.h>

#include "proto/util/error.h"
#include "proto/wire/array_name.h"

/* Saturates, so that array_validate() refuses it; but an axis of 0 makes any shape empty. */
static uint64_t shape_length(const uint64_t *shape, size_t rank) {
    uint64_t length = 1;
    for (size_t i = 0; i < rank; i++)
        if (__builtin_mul_overflow(length, shape[i], &length)) length = UINT64_MAX;
    return length;
}

static uniqd_status check_member(const Uniqd__Member *message, uniqd_error *err) {
    TRY(member_name_check(message->name, err));
    TRY(text_check_length(message->note, "the member's note", UNIQD_MAX_NOTE, err));
    if (message->n_shape > UNIQD_MAX_RANK)
        return error_set(err, UNIQD_E_LIMIT, "the member has %zu axes; the limit is %d",
                         message->n_shape, UNIQD_MAX_RANK);
    if (!message->type) return error_set(err, UNIQD_E_INVALID, "the member has no type");
    return UNIQD_OK;
}

uniqd_status member_encode(const uniqd_member *member, struct member_message *out,
                           uniqd_error *err) {
    if (member->rank && !member->shape)
        return error_set(err, UNIQD_E_INVALID, "the member has a rank, but no shape");
    Uniqd__Member *message = &out->member;
    *message = (Uniqd__Member)UNIQD__MEMBER__INIT;
    message->name = text_encode(member->name);
    message->note = text_encode(member->note);
    message->type = (Uniqd__Type)member->array.type;
    out->length = member->array.length;
    message->shape = member->shape ? (uint64_t *)member->shape : &out->length;
    message->n_shape = member->shape ? member->rank : 1;
    if (member->array.record) {
        message->record = &out->record;
        record_encode(member->array.record, &out->fields, &out->record);
    }
    return check_member(message, err);
}

uniqd_status member_decode(const Uniqd__Member *message, uniqd_member *out,
                           struct allocations **parts, uniqd_error *err) {
    TRY(check_member(message, err));
    *out = (uniqd_member){.array.type = (uniqd_type)message->type,
                          .array.length = shape_length(message->shape, message->n_shape),
                          .rank = (uint32_t)message->n_shape};
    TRY(text_decode(message->name, "the member's name", &out->name, parts, err));
    TRY(text_decode(message->note, "the member's note", &out->note, parts, err));
    void *shape;
    TRY(allocations_add(parts, out->rank * sizeof *out->shape, &shape, err));
    if (out->rank) memcpy(shape, message->shape, out->rank * sizeof *out->shape);
    out->shape = shape;
    if (message->record) TRY(record_decode(message->record, &out->array.record, parts, err));
    return array_validate(&out->array, "the member", err);
}
