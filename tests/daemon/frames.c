/* Malformed, truncated and oversized requests each get a clear error, and the connection lives on.
 */
#include <stdlib.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/support/random.h"

#define BYTES(text) text, sizeof(text) - 1

enum { MUTATIONS = 3000 };

static const uint8_t sample[] = {1, 1, 2, 0, 0, 3, 3, 3};

static const struct {
    const char *name, *bytes;
    size_t size;
    uniqd_status status;
    const char *words;
} unreadable[] = {
    {"no bytes", BYTES(""), UNIQD_E_PROTOCOL, "truncated"},
    {"part of a length", BYTES("\1\0\0"), UNIQD_E_PROTOCOL, "truncated"},
    {"a length and no message", BYTES("\5\0\0\0"), UNIQD_E_PROTOCOL, "truncated"},
    {"the largest length", BYTES("\xfe\xff\xff\xff\x08\x01"), UNIQD_E_LIMIT, "limit"},
    {"text", BYTES("GET / HTTP/1.1\r\n\r\n"), UNIQD_E_LIMIT, "limit"},
    {"a number with no end", BYTES("\3\0\0\0\x08\x80\x80"), UNIQD_E_PROTOCOL, "malformed"},
    {"a field longer than its message", BYTES("\3\0\0\0\x42\x7f\0"), UNIQD_E_PROTOCOL, "malformed"},
    {"a job that is a number", BYTES("\2\0\0\0\x40\x01"), UNIQD_E_PROTOCOL, "malformed"},
};

static void expect_service(struct wire *wire) {
    const struct reply reply = rpc_job(wire, count_job(bytes_at(0, 0, 8)), PAYLOAD(sample));
    ck_assert_uint_eq(EXPECT_OK(reply).result.count, 6);
}

START_TEST(an_unreadable_frame_is_answered_with_id_0) {
    struct wire wire = wire_open(fixture, _i);
    for (size_t i = 0; i < COUNT_OF(unreadable); i++) {
        wire_send(&wire, unreadable[i].bytes, unreadable[i].size, -1);
        EXPECT_ROW(unreadable[i].name, reply_to(&wire, 0), unreadable[i].status,
                   unreadable[i].words);
        expect_service(&wire);
    }
    wire_close(&wire);
}
END_TEST

START_TEST(a_request_cut_short_anywhere_is_refused) {
    struct wire wire = wire_open(fixture, _i);
    const struct iovec frame = frame_of_job(&wire, count_job(bytes_at(0, 0, 8)), PAYLOAD(sample));
    for (size_t size = 0; size < frame.iov_len; size++) {
        wire_send(&wire, frame.iov_base, size, -1);
        if (size < frame.iov_len - sizeof sample)
            EXPECT(reply_to(&wire, 0), UNIQD_E_PROTOCOL, "truncated");
        else EXPECT(reply_to(&wire, wire.last_id), UNIQD_E_INVALID, "out of range");
    }
    free(frame.iov_base);
    expect_service(&wire);
    wire_close(&wire);
}
END_TEST

START_TEST(payloads_stop_at_the_stated_limit) {
    struct wire wire = wire_open(fixture, _i);
    const size_t limit = EXPECT_OK(rpc_hello(&wire)).max_payload;
    ck_assert_uint_eq(limit, wire_max_payload(&wire));
    const size_t beyond_any_frame = limit + FRAME_MAX_HEAD + 1;
    uint8_t *bytes = test_alloc(beyond_any_frame);
    struct rng rng = rng_for(0);
    rng_fill(&rng, bytes, limit);

    const uniqd_array all = bytes_at(0, 0, limit);
    const struct reply echo =
        EXPECT_OK(rpc_job(&wire, copy_job(all, all), (struct iovec){bytes, limit}));
    ck_assert(echo.payload.iov_len == limit && memcmp(echo.payload.iov_base, bytes, limit) == 0);
    EXPECT(rpc_job(&wire, count_job(all), (struct iovec){bytes, limit + 1}), UNIQD_E_LIMIT,
           "too large");
    EXPECT(rpc_job(&wire, count_job(all), (struct iovec){bytes, beyond_any_frame}), UNIQD_E_LIMIT,
           "too large");
    EXPECT(rpc_job(&wire, copy_job(all, bytes_at(0, 0, limit + 1)), (struct iovec){bytes, limit}),
           UNIQD_E_LIMIT, "payload");
    free(bytes);
    expect_service(&wire);
    wire_close(&wire);
}
END_TEST

START_TEST(a_huge_nng_message_closes_only_its_pipe) {
    static const uint64_t sizes[] = {2 * NNG_MAX_FRAME + 1, UINT64_C(1) << 40, UINT64_MAX - 4};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct wire wire = wire_open(fixture, _i);
        new_resident(&wire, 1, UNIQD_ON_AUTO);
        wire_announce(&wire, sizes[i]);
        wire_expect_close(&wire);
    }
}
END_TEST

START_TEST(a_newer_clients_field_is_refused_at_any_depth) {
    struct wire wire = wire_open(fixture, _i);
    ProtobufCMessageUnknownField newer = {99, PROTOBUF_C_WIRE_TYPE_VARINT, 1, (uint8_t[]){1}};
    uniqd_job job = count_job(bytes_at(0, 0, 0));
    job.predicate = (uniqd_predicate){.comparison = UNIQD_EQ, .value.kind = UNIQD_SIGNED};
    struct job_message message;
    job_encode(&job, &message, NULL);
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_JOB);
    request.job = &message.job;

    ProtobufCMessage *parts[] = {&request.base, &message.job.base, &message.job.input->base,
                                 &message.predicate.base, &message.value.base};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i]->unknown_fields = &newer;
        parts[i]->n_unknown_fields = 1;
        EXPECT_ROW(parts[i]->descriptor->name, reply_to(&wire, send_request(&wire, request, -1)),
                   UNIQD_E_PROTOCOL, "field 99");
        parts[i]->n_unknown_fields = 0;
    }
    EXPECT_OK(reply_to(&wire, send_request(&wire, request, -1)));
    wire_close(&wire);
}
END_TEST

/* Unpacked, each two-byte field would take dozens of bytes. */
START_TEST(a_message_of_tiny_fields_is_refused) {
    struct wire wire = wire_open(fixture, _i);
    uint8_t frame[FRAME_MAX_HEAD] = {FRAME_MAX_MESSAGE & 0xff, FRAME_MAX_MESSAGE >> 8};
    for (size_t i = FRAME_PREFIX_BYTES; i < sizeof frame; i += 2) frame[i] = 15 << 3;
    wire_send(&wire, frame, sizeof frame, -1);
    EXPECT(next_reply(&wire), UNIQD_E_PROTOCOL, "");
    expect_service(&wire);
    wire_close(&wire);
}
END_TEST

START_TEST(a_senseless_request_names_its_fault) {
    struct wire wire = wire_open(fixture, _i);
    const uniqd_job job = count_job(bytes_at(0, 0, 0));
    EXPECT(reply_to(&wire, send_request(&wire, request_of(UNIQD__REQUEST__KIND__NOT_SET), -1)),
           UNIQD_E_PROTOCOL, "nothing");
    EXPECT(rpc_job(&wire, (uniqd_job){0}, NO_PAYLOAD), UNIQD_E_INVALID, "operation");
    EXPECT(rpc_job(&wire, count_job((uniqd_array){.type = 77}), NO_PAYLOAD), UNIQD_E_INVALID, "77");
    for (uniqd_place on = UNIQD_ON_CALLER; on <= UNIQD_ON_STREAM; on++) {
        EXPECT(rpc_job(&wire, job_on(on, job), NO_PAYLOAD), UNIQD_E_INVALID, "place");
        EXPECT(rpc_allocate(&wire, 1, on), UNIQD_E_INVALID, "place");
    }
    EXPECT(rpc_allocate(&wire, 1, 77), UNIQD_E_INVALID, "place");
    wire_close(&wire);
}
END_TEST

static uniqd_job any_job(struct rng *rng, uniqd_array resident) {
    const uniqd_array payload = bytes_at(0, 0, sizeof sample);
    const uniqd_job jobs[] = {
        unique_job(payload, payload),
        unique_job(resident, resident),
        copy_job(payload, bytes_at(resident.handle, 8, 8)),
        {.operation = UNIQD_OP_MISMATCH, resident, payload, .equality = UNIQD_BITWISE},
        {.operation = UNIQD_OP_FIND,
         resident,
         .predicate = {.comparison = UNIQD_LT, .value = {UNIQD_REAL, {.f = 1.5}}}}};
    const uniqd_job job = RNG_PICK(rng, jobs);
    return job_on((uniqd_place)rng_between(rng, UNIQD_ON_AUTO, UNIQD_ON_CPU), job);
}

static void mutate(struct rng *rng, struct iovec *frame) {
    uint8_t *bytes = frame->iov_base;
    for (uint64_t changes = rng_between(rng, 1, 3); changes; changes--) {
        uint8_t *byte = bytes + rng_below(rng, frame->iov_len);
        const uint64_t values[] = {*byte ^ 1U << rng_below(rng, 8),
                                   *byte + 1U,
                                   *byte - 1U,
                                   rng_below(rng, 16),
                                   rng_next(rng),
                                   0xff};
        *byte = (uint8_t)RNG_PICK(rng, values);
    }
    if (rng_one_in(rng, 16)) frame->iov_len = rng_below(rng, frame->iov_len);
}

START_TEST(every_mutated_request_gets_one_reply) {
    struct wire wire = wire_open(fixture, _i);
    struct rng rng = rng_for((uint64_t)_i);
    const uniqd_array resident = new_resident(&wire, 64, UNIQD_ON_GPU);
    unsigned served = 0;
    for (int i = 0; i < MUTATIONS; i++) {
        struct iovec frame = frame_of_job(&wire, any_job(&rng, resident), PAYLOAD(sample));
        mutate(&rng, &frame);
        wire_send(&wire, frame.iov_base, frame.iov_len, -1);
        free(frame.iov_base);
        served += next_reply(&wire).status == UNIQD_OK;
    }
    /* Else the mutations were too rough, or too gentle, to test much. */
    ck_assert(served > MUTATIONS / 50 && served < MUTATIONS / 2);
    expect_service(&wire);
    wire_close(&wire);
}
END_TEST

/* Plain jobs, laid out as docs/protocol.md says and with none of the product's code. */

enum { PLAIN_ID = 77 };

static const struct plain_count {
    uint32_t marker;
    uint8_t operation, on, equality, comparison;
    uint64_t id, value;
    uint32_t roles;
    uint16_t value_kind, has_options;
    uint64_t handle, offset;
    uint8_t length[7], type;
    uint64_t timeout_us, min_length, row_length;
    double rtol, atol;
    uint32_t parameter_count, text_bytes;
    uint8_t payload[8];
} plain_count = {.marker = UINT32_MAX,
                 .operation = UNIQD_OP_COUNT,
                 .id = PLAIN_ID,
                 .roles = 1,
                 .has_options = 1,
                 .length = {8},
                 .type = UNIQD_U8,
                 .payload = {1, 1, 2, 0, 0, 3, 3, 3}};

#define BYTE_OF(field, index) (offsetof(struct plain_count, field) + (index))

static const struct {
    const char *name;
    size_t at;
    uint8_t byte;
    uniqd_status status;
    const char *words;
} plain_faults[] = {
    {"an unknown role", BYTE_OF(roles, 3), 0x80, UNIQD_E_PROTOCOL, "does not know"},
    {"an unknown flag", BYTE_OF(has_options, 0), 2, UNIQD_E_PROTOCOL, "does not know"},
    {"more roles than arrays", BYTE_OF(roles, 0), 0xff, UNIQD_E_PROTOCOL, "truncated"},
    {"missing parameters", BYTE_OF(parameter_count, 0), 1, UNIQD_E_PROTOCOL, "truncated"},
    {"missing text", BYTE_OF(text_bytes, 0), 9, UNIQD_E_PROTOCOL, "truncated"},
    {"billions of parameters", BYTE_OF(parameter_count, 3), 0xf0, UNIQD_E_LIMIT, "limit"},
    {"gigabytes of text", BYTE_OF(text_bytes, 3), 0xff, UNIQD_E_LIMIT, "limit"},
    {"a NUL in the text", BYTE_OF(text_bytes, 0), 8, UNIQD_E_INVALID, "NUL"},
    {"an unknown operation", BYTE_OF(operation, 0), 200, UNIQD_E_INVALID, "unknown operation"},
    {"an unknown place", BYTE_OF(on, 0), 200, UNIQD_E_INVALID, "unknown place"},
    {"the caller's stream", BYTE_OF(on, 0), UNIQD_ON_STREAM, UNIQD_E_INVALID, "place"},
    {"an unknown kind of value", BYTE_OF(value_kind, 0), 4, UNIQD_E_INVALID, "unknown kind"},
    {"no type", BYTE_OF(type, 0), 0, UNIQD_E_INVALID, "no type"},
    {"an unknown type", BYTE_OF(type, 0), 200, UNIQD_E_INVALID, "type"},
    {"records", BYTE_OF(type, 0), UNIQD_RECORD, UNIQD_E_INVALID, "record"},
    {"one element too many", BYTE_OF(length, 0), 9, UNIQD_E_INVALID, "out of range"},
    {"an unknown handle", BYTE_OF(handle, 0), 1, UNIQD_E_HANDLE, "unknown handle"},
};

static void expect_plain_service(struct wire *wire) {
    struct {
        uint32_t marker, gpu;
        uint64_t id, count, index;
        uint16_t ran_on, found, equal, has_errors;
    } result;
    wire_send(wire, &plain_count, sizeof plain_count, -1);
    ck_assert_uint_eq(wire_receive(wire), sizeof result);
    memcpy(&result, wire->frame, sizeof result);
    ck_assert(result.marker == UINT32_MAX && result.id == PLAIN_ID && !result.has_errors);
    ck_assert_uint_eq(result.count, 6);
}

START_TEST(a_malformed_plain_job_names_its_fault) {
    struct wire wire = wire_open(fixture, _i);
    for (size_t i = 0; i < COUNT_OF(plain_faults); i++) {
        struct plain_count frame = plain_count;
        ((uint8_t *)&frame)[plain_faults[i].at] = plain_faults[i].byte;
        wire_send(&wire, &frame, sizeof frame, -1);
        EXPECT_ROW(plain_faults[i].name, reply_to(&wire, PLAIN_ID), plain_faults[i].status,
                   plain_faults[i].words);
        expect_plain_service(&wire);
    }
    for (size_t size = 0; size < BYTE_OF(payload, 0); size++) {
        wire_send(&wire, &plain_count, size, -1);
        EXPECT(reply_to(&wire, size < BYTE_OF(handle, 0) ? 0 : PLAIN_ID), UNIQD_E_PROTOCOL,
               "truncated");
    }
    expect_plain_service(&wire);
    wire_close(&wire);
}
END_TEST

START_TEST(tcp_refuses_a_plain_job_before_and_after_a_good_token) {
    struct wire wire = wire_open(fixture, TEST_TCP);
    for (int i = 0; i < 2; i++) {
        wire_send(&wire, &plain_count, sizeof plain_count, -1);
        EXPECT(reply_to(&wire, PLAIN_ID), UNIQD_E_DENIED, "needs a token");
        expect_service(&wire);
    }
    wire_close(&wire);
}
END_TEST

void add_frame_tests(Suite *suite) {
    TCase *tcase = fixture_case(suite, "frames", fixture_open);
    add_for_each_transport(tcase, an_unreadable_frame_is_answered_with_id_0);
    add_for_each_transport(tcase, a_request_cut_short_anywhere_is_refused);
    add_for_each_transport(tcase, payloads_stop_at_the_stated_limit);
    add_for_nng(tcase, a_huge_nng_message_closes_only_its_pipe);
    add_for_each_transport(tcase, a_newer_clients_field_is_refused_at_any_depth);
    add_for_each_transport(tcase, a_message_of_tiny_fields_is_refused);
    add_for_each_transport(tcase, a_senseless_request_names_its_fault);
    add_for_each_transport(tcase, every_mutated_request_gets_one_reply);
    tcase_add_loop_test(tcase, a_malformed_plain_job_names_its_fault, TEST_UNIX, TEST_TCP);
    tcase_add_test(tcase, tcp_refuses_a_plain_job_before_and_after_a_good_token);
}
