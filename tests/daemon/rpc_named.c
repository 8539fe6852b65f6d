#include "tests/daemon/rpc_named.h"

#include <stdlib.h>

#define REQUEST(name, kind, field, value)                                                          \
    Uniqd__Request name = request_of(UNIQD__REQUEST__KIND_##kind);                                 \
    (name).field = (value)

static struct reply rpc(struct wire *wire, Uniqd__Request request, struct iovec payload) {
    const struct iovec frame = frame_of(wire, request, payload);
    wire_send(wire, frame.iov_base, frame.iov_len, -1);
    free(frame.iov_base);
    return reply_to(wire, wire->last_id);
}

struct reply rpc_put(struct wire *wire, const char *name, bool is_public, uint64_t bytes) {
    Uniqd__Put put = UNIQD__PUT__INIT;
    put.name = text_encode(name);
    put.is_public = is_public;
    put.bytes = bytes;
    REQUEST(request, PUT, put, &put);
    return rpc(wire, request, NO_PAYLOAD);
}

static struct reply rpc_member(struct wire *wire, uint64_t put, Uniqd__Member member,
                               uint64_t bytes, struct iovec payload) {
    member.type = UNIQD__TYPE__U8;
    member.n_shape = 1;
    member.shape = &bytes;
    Uniqd__Append append = UNIQD__APPEND__INIT;
    append.put = put;
    append.member = &member;
    append.bytes = payload.iov_len;
    REQUEST(request, APPEND, append, &append);
    return rpc(wire, request, payload);
}

struct reply rpc_first_append(struct wire *wire, uint64_t put, uint64_t bytes,
                              struct iovec payload) {
    return rpc_member(wire, put, (Uniqd__Member)UNIQD__MEMBER__INIT, bytes, payload);
}

struct reply rpc_empty_member(struct wire *wire, uint64_t put, const char *name, const char *note) {
    Uniqd__Member member = UNIQD__MEMBER__INIT;
    member.name = text_encode(name);
    member.note = text_encode(note);
    return rpc_member(wire, put, member, 0, NO_PAYLOAD);
}

struct reply rpc_append_handle(struct wire *wire, uint64_t put, uniqd_array from) {
    Uniqd__Append append = UNIQD__APPEND__INIT;
    append.put = put;
    append.handle = from.handle;
    append.offset = from.offset;
    append.bytes = from.length;
    REQUEST(request, APPEND, append, &append);
    return rpc(wire, request, NO_PAYLOAD);
}

struct reply rpc_commit(struct wire *wire, uint64_t put) {
    REQUEST(request, COMMIT, commit, put);
    return rpc(wire, request, NO_PAYLOAD);
}

struct reply rpc_abandon(struct wire *wire, uint64_t put) {
    REQUEST(request, ABANDON, abandon, put);
    return rpc(wire, request, NO_PAYLOAD);
}

void store_ones(struct wire *wire, const char *name, bool is_public, uint64_t bytes,
                uint64_t ones) {
    const uniqd_array data = new_resident(wire, bytes, UNIQD_ON_CPU);
    static const uint8_t one[] = {1};
    uniqd_array repeated = bytes_at(0, 0, ones);
    repeated.stride = UNIQD_BROADCAST;
    EXPECT_OK(
        rpc_job(wire, copy_job(repeated, bytes_at(data.handle, bytes - ones, ones)), PAYLOAD(one)));
    const uint64_t put = EXPECT_OK(rpc_put(wire, name, is_public, bytes)).put;
    EXPECT_OK(rpc_first_append(wire, put, bytes, NO_PAYLOAD));
    EXPECT_OK(rpc_append_handle(wire, put, data));
    EXPECT_OK(rpc_commit(wire, put));
    EXPECT_OK(rpc_release(wire, data.handle));
}

struct reply rpc_lookup(struct wire *wire, const char *name) {
    Uniqd__Lookup lookup = UNIQD__LOOKUP__INIT;
    lookup.name = text_encode(name);
    REQUEST(request, LOOKUP, lookup, &lookup);
    return rpc(wire, request, NO_PAYLOAD);
}

uniqd_array named_array(struct wire *wire, const char *name) {
    static uniqd_reference references[32];
    static size_t used;
    ck_assert_uint_lt(used, COUNT_OF(references));
    const struct reply found = EXPECT_OK(rpc_lookup(wire, name));
    references[used] = (uniqd_reference){.name = name, .member = "", .form = found.form};
    return (uniqd_array){UNIQD_U8, found.length, .named = &references[used++]};
}

struct reply rpc_open(struct wire *wire, uniqd_array named) {
    Uniqd__Reference reference;
    reference_encode(named.named, &reference);
    REQUEST(request, OPEN, open, &reference);
    return rpc(wire, request, NO_PAYLOAD);
}

struct reply rpc_list(struct wire *wire, uid_t after_uid, const char *after_name) {
    Uniqd__List list = UNIQD__LIST__INIT;
    list.after_uid = after_uid;
    list.after_name = text_encode(after_name);
    REQUEST(request, LIST, list, &list);
    return rpc(wire, request, NO_PAYLOAD);
}

struct reply rpc_remove(struct wire *wire, const char *name) {
    REQUEST(request, REMOVE, remove, text_encode(name));
    return rpc(wire, request, NO_PAYLOAD);
}

struct reply rpc_list_jobs(struct wire *wire) {
    REQUEST(request, LIST_JOBS, list_jobs, 0);
    return rpc(wire, request, NO_PAYLOAD);
}

struct reply rpc_cancel_job(struct wire *wire, uint64_t id) {
    REQUEST(request, CANCEL_JOB, cancel_job, id);
    return rpc(wire, request, NO_PAYLOAD);
}
