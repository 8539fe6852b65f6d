/* A message that is read or written as a repeat must mean what it would to protobuf-c. */
#include <math.h>
#include <stdlib.h>

#include "proto/wire/codec.h"
#include "proto/wire/message.h"
#include "proto/wire/recent.h"
#include "proto/wire/stencil.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum { ROUNDS = 20000, PAYLOAD_BYTES = 5 };

struct bytes {
    uint8_t all[2 * RECENT_MAX_HEAD];
    size_t size;
};

/* Few and alike, so that numbers are often absent, equal, or to be found inside one another. */
static uint64_t confusing_number(struct rng *rng) {
    return rng_below(rng, 3) << 8 * rng_below(rng, 3);
}

static uint64_t any_number(struct rng *rng) { return rng_next(rng) | 1; }

/* It lasts until the next call. */
static Uniqd__Request *request_of(unsigned shape, struct rng *rng,
                                  uint64_t (*number)(struct rng *)) {
    const uniqd_array array = {UNIQD_I32, number(rng), .handle = number(rng), number(rng)};
    const uniqd_array other = {UNIQD_F32, number(rng), .handle = number(rng)};
    const uniqd_scalar value = {UNIQD_SIGNED + shape % 3, .as.u = number(rng)};
    const uniqd_job jobs[] = {
        {.operation = UNIQD_OP_COUNT, array, .predicate = {UNIQD_EQ, .value = value}},
        {.operation = UNIQD_OP_FIND, array, .predicate = {UNIQD_EQ, .value = value}},
        {.operation = UNIQD_OP_EQUAL, array, other, .timeout_us = number(rng)},
        {.operation = UNIQD_OP_UNIQUE, other, .output = array},
        {.operation = UNIQD_OP_COUNT, array, .predicate = {UNIQD_LT, .value = value}},
        {.operation = UNIQD_OP_COUNT, array, .predicate = {0, {0}, "x > $0", &value, 1}},
    };
    static struct job_message message;
    job_encode(&jobs[shape % COUNT_OF(jobs)], &message);
    static Uniqd__Request request;
    uniqd__request__init(&request);
    request.id = number(rng);
    request.kind_case = UNIQD__REQUEST__KIND_JOB;
    request.job = &message.job;
    return &request;
}

static struct bytes frame_of(unsigned shape, struct rng *rng, uint64_t (*number)(struct rng *)) {
    struct bytes frame = {0};
    frame.size = frame_write_head(&request_of(shape, rng, number)->base, frame.all) + PAYLOAD_BYTES;
    return frame;
}

static struct bytes packed(const ProtobufCMessage *message) {
    struct bytes bytes = {0};
    bytes.size = protobuf_c_message_pack(message, bytes.all);
    return bytes;
}

/* Gives whether it could be read. */
static bool reads_as_if_unpacked(struct recent *recent, struct bytes *bytes) {
    const ProtobufCMessageDescriptor *type = &uniqd__request__descriptor;
    struct frame got, want = {0};
    const bool was_read = recent_read(recent, type, bytes->all, bytes->size, &got);
    const bool is_sound =
        frame_read(type, NULL, bytes->all, bytes->size, &want, NULL) == UNIQD_OK &&
        message_check_known(want.message, NULL) == UNIQD_OK;
    bool agrees = was_read == is_sound;
    if (was_read && is_sound) {
        const struct bytes ours = packed(got.message), theirs = packed(want.message);
        agrees = ours.size == theirs.size && memcmp(ours.all, theirs.all, ours.size) == 0 &&
                 got.payload == want.payload && got.payload_size == want.payload_size;
    }
    protobuf_c_message_free_unpacked(want.message, NULL);
    if (!agrees) ck_abort_msg("read %d, sound %d, or another message", was_read, is_sound);
    return was_read;
}

START_TEST(each_shape_is_unpacked_once_whatever_its_numbers) {
    struct rng rng = rng_for(0);
    struct recent recent = {0};
    for (int round = 0; round < 1000; round++) {
        struct bytes frame = frame_of(rng_below(&rng, RECENT_MESSAGES), &rng, any_number);
        ck_assert(reads_as_if_unpacked(&recent, &frame));
    }
    ck_assert_uint_eq(recent.unpacked_count, RECENT_MESSAGES);
}
END_TEST

START_TEST(confusing_numbers_and_damage_change_no_message) {
    struct rng rng = rng_for(1);
    struct recent recent = {0};
    unsigned read = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct bytes frame = frame_of(round / 200 + rng_one_in(&rng, 4), &rng,
                                      rng_one_in(&rng, 4) ? any_number : confusing_number);
        if (rng_one_in(&rng, 8)) rng_fill(&rng, frame.all + rng_below(&rng, frame.size), 1);
        if (rng_one_in(&rng, 50)) frame.size = rng_below(&rng, frame.size);
        read += reads_as_if_unpacked(&recent, &frame);
    }
    ck_assert_uint_lt(read, ROUNDS);
    ck_assert_uint_lt(recent.unpacked_count, read - ROUNDS / 10);
}
END_TEST

START_TEST(a_long_message_is_left_to_the_caller) {
    char token[RECENT_MAX_HEAD] = "";
    memset(token, 'x', sizeof token - 1);
    Uniqd__Request request = UNIQD__REQUEST__INIT;
    request.token = token;
    struct bytes frame;
    frame.size = frame_write_head(&request.base, frame.all);
    struct recent recent = {0};
    ck_assert(
        !recent_read(&recent, request.base.descriptor, frame.all, frame.size, &(struct frame){0}));
}
END_TEST

static void check_written(struct stencils *stencils, const Uniqd__Request *request) {
    static uint8_t head[FRAME_MAX_HEAD];
    const size_t size = stencils_write_head(stencils, &request->base, head);
    struct frame frame;
    if (frame_read(request->base.descriptor, NULL, head, size, &frame, NULL) != UNIQD_OK)
        ck_abort_msg("what was written cannot be read");
    const struct bytes ours = packed(frame.message), theirs = packed(&request->base);
    protobuf_c_message_free_unpacked(frame.message, NULL);
    if (frame.payload_size || memcmp(&ours, &theirs, sizeof ours) != 0)
        ck_abort_msg("another message was written");
}

START_TEST(each_shape_is_packed_once_whatever_its_numbers) {
    struct rng rng = rng_for(2);
    struct stencils stencils = {0};
    for (int round = 0; round < 1000; round++)
        check_written(&stencils, request_of(rng_below(&rng, STENCILS), &rng, any_number));
    ck_assert_uint_eq(stencils.packed_count, STENCILS);
}
END_TEST

START_TEST(a_stencil_serves_no_message_of_another_shape) {
    struct rng rng = rng_for(3);
    struct stencils stencils = {0};
    char token[2] = "";
    for (unsigned round = 0; round < ROUNDS; round++) {
        Uniqd__Request *request = request_of(round / 200 + rng_one_in(&rng, 4), &rng,
                                             rng_one_in(&rng, 4) ? any_number : confusing_number);
        token[0] = "\0ab"[rng_below(&rng, 3)];
        if (rng_one_in(&rng, 10)) request->token = token;
        if (rng_one_in(&rng, 10)) request->job->input = NULL;
        if (rng_one_in(&rng, 10)) {
            request->kind_case = UNIQD__REQUEST__KIND_RELEASE;
            request->release = any_number(&rng); /* where the job's pointer was */
        }
        check_written(&stencils, request);
    }
    ck_assert_uint_lt(stencils.packed_count, ROUNDS - ROUNDS / 10);
}
END_TEST

/* A result has flags, enums and doubles among its numbers, and its reply may have a text. */
START_TEST(a_result_arrives_as_it_was_sent) {
    static const double errors[] = {0, 1, 0x1p-1074, INFINITY, NAN};
    static uint8_t head[FRAME_MAX_HEAD];
    struct rng rng = rng_for(4);
    struct stencils stencils = {0};
    struct recent recent = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t (*number)(struct rng *) = rng_one_in(&rng, 2) ? any_number : confusing_number;
        Uniqd__Result result;
        result_encode(&(uniqd_result){.count = number(&rng),
                                      .index = number(&rng),
                                      .found = rng_one_in(&rng, 8),
                                      .gpu = rng_one_in(&rng, 8),
                                      .max_abs = errors[rng_below(&rng, COUNT_OF(errors))],
                                      .max_rel = errors[rng_below(&rng, COUNT_OF(errors))],
                                      .nans = number(&rng)},
                      &result);
        Uniqd__Reply reply = UNIQD__REPLY__INIT;
        reply.id = number(&rng);
        reply.kind_case = UNIQD__REPLY__KIND_RESULT;
        reply.result = &result;
        if (rng_one_in(&rng, 10)) reply.message = rng_one_in(&rng, 2) ? "one" : "two";
        struct frame frame;
        const size_t size = stencils_write_head(&stencils, &reply.base, head);
        if (!recent_read(&recent, reply.base.descriptor, head, size, &frame))
            ck_abort_msg("what was written cannot be read");
        const struct bytes got = packed(frame.message), sent = packed(&reply.base);
        if (memcmp(&got, &sent, sizeof got) != 0) ck_abort_msg("another reply arrived");
    }
    ck_assert_uint_lt(recent.unpacked_count, ROUNDS / 2);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("repeats");
    TCase *tcase = test_case(suite, "repeats");
    tcase_add_test(tcase, each_shape_is_unpacked_once_whatever_its_numbers);
    tcase_add_test(tcase, confusing_numbers_and_damage_change_no_message);
    tcase_add_test(tcase, a_long_message_is_left_to_the_caller);
    tcase_add_test(tcase, each_shape_is_packed_once_whatever_its_numbers);
    tcase_add_test(tcase, a_stencil_serves_no_message_of_another_shape);
    tcase_add_test(tcase, a_result_arrives_as_it_was_sent);
    return suite;
}
