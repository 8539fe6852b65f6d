#include "tests/daemon/ask_named.h"

#include <stdlib.h>

#define REQUEST(name, kind, field, value)                                                          \
    Uniqd__Request name = request_of(UNIQD__REQUEST__KIND_##kind);                                 \
    (name).field = (value)

static struct reply ask(struct wire *wire, Uniqd__Request request, struct iovec payload) {
    const struct iovec frame = frame_of(wire, request, payload);
    wire_send(wire, frame.iov_base, frame.iov_len, -1);
    free(frame.iov_base);
    return reply_to(wire, wire->last_id);
}

struct reply ask_put(struct wire *wire, const char *name, bool is_public, uint64_t bytes) {
    Uniqd__Put put = UNIQD__PUT__INIT;
    put.name = text_encode(name);
    put.is_public = is_public;
    put.bytes = bytes;
    REQUEST(request, PUT, put, &put);
    return ask(wire, request, NO_PAYLOAD);
}

static struct reply ask_member(struct wire *wire, uint64_t put, Uniqd__Member member,
                               uint64_t bytes, struct iovec payload) {
    member.type = UNIQD__TYPE__U8;
    member.n_shape = 1;
    member.shape = &bytes;
    Uniqd__Append append = UNIQD__APPEND__INIT;
    append.put = put;
    append.member = &member;
    append.bytes = payload.iov_len;
    REQUEST(request, APPEND, append, &append);
    return ask(wire, request, payload);
}

struct reply ask_first_append(struct wire *wire, uint64_t put, uint64_t bytes,
                              struct iovec payload) {
    return ask_member(wire, put, (Uniqd__Member)UNIQD__MEMBER__INIT, bytes, payload);
}

struct reply ask_empty_member(struct wire *wire, uint64_t put, const char *name, const char *note) {
    Uniqd__Member member = UNIQD__MEMBER__INIT;
    member.name = text_encode(name);
    member.note = text_encode(note);
    return ask_member(wire, put, member, 0, NO_PAYLOAD);
}

struct reply ask_append_handle(struct wire *wire, uint64_t put, uniqd_array from) {
    Uniqd__Append append = UNIQD__APPEND__INIT;
    append.put = put;
    append.handle = from.handle;
    append.offset = from.offset;
    append.bytes = from.length;
    REQUEST(request, APPEND, append, &append);
    return ask(wire, request, NO_PAYLOAD);
}

struct reply ask_commit(struct wire *wire, uint64_t put) {
    REQUEST(request, COMMIT, commit, put);
    return ask(wire, request, NO_PAYLOAD);
}

struct reply ask_abandon(struct wire *wire, uint64_t put) {
    REQUEST(request, ABANDON, abandon, put);
    return ask(wire, request, NO_PAYLOAD);
}

void store_ones(struct wire *wire, const char *name, bool is_public, uint64_t bytes,
                uint64_t ones) {
    const uniqd_array data = new_resident(wire, bytes, UNIQD_ON_CPU);
    static const uint8_t one[] = {1};
    uniqd_array repeated = bytes_at(0, 0, ones);
    repeated.stride = UNIQD_BROADCAST;
    EXPECT_OK(
        ask_job(wire, copy_job(repeated, bytes_at(data.handle, bytes - ones, ones)), PAYLOAD(one)));
    const uint64_t put = EXPECT_OK(ask_put(wire, name, is_public, bytes)).put;
    EXPECT_OK(ask_first_append(wire, put, bytes, NO_PAYLOAD));
    EXPECT_OK(ask_append_handle(wire, put, data));
    EXPECT_OK(ask_commit(wire, put));
    EXPECT_OK(ask_release(wire, data.handle));
}

struct reply ask_lookup(struct wire *wire, const char *name) {
    Uniqd__Lookup lookup = UNIQD__LOOKUP__INIT;
    lookup.name = text_encode(name);
    REQUEST(request, LOOKUP, lookup, &lookup);
    return ask(wire, request, NO_PAYLOAD);
}

uniqd_array named_array(struct wire *wire, const char *name) {
    static uniqd_reference references[32];
    static size_t used;
    ck_assert_uint_lt(used, COUNT_OF(references));
    const struct reply found = EXPECT_OK(ask_lookup(wire, name));
    references[used] = (uniqd_reference){.name = name, .member = "", .form = found.form};
    return (uniqd_array){UNIQD_U8, found.length, .named = &references[used++]};
}

struct reply ask_open(struct wire *wire, uniqd_array named) {
    Uniqd__Reference reference;
    reference_encode(named.named, &reference);
    REQUEST(request, OPEN, open, &reference);
    return ask(wire, request, NO_PAYLOAD);
}

struct reply ask_list(struct wire *wire, uid_t after_uid, const char *after_name) {
    Uniqd__List list = UNIQD__LIST__INIT;
    list.after_uid = after_uid;
    list.after_name = text_encode(after_name);
    REQUEST(request, LIST, list, &list);
    return ask(wire, request, NO_PAYLOAD);
}

struct reply ask_remove(struct wire *wire, const char *name) {
    REQUEST(request, REMOVE, remove, text_encode(name));
    return ask(wire, request, NO_PAYLOAD);
}

struct reply ask_list_jobs(struct wire *wire) {
    REQUEST(request, LIST_JOBS, list_jobs, 0);
    return ask(wire, request, NO_PAYLOAD);
}

struct reply ask_cancel_job(struct wire *wire, uint64_t id) {
    REQUEST(request, CANCEL_JOB, cancel_job, id);
    return ask(wire, request, NO_PAYLOAD);
}
