/* What uniqd_enqueue() takes and refuses. */
#include <math.h>
#include <stdlib.h>

#include "tests/device/cases.h"
#include "tests/device/probe.h"

#define REFUSED(job, result, words)                                                                \
    EXPECT(uniqd_enqueue(client, job, result, &err), UNIQD_E_INVALID, words)
#define REFUSED_JOB(words, ...) REFUSED(&UNIQD_JOB(__VA_ARGS__), NULL, words)

START_TEST(a_job_that_would_have_to_wait_is_refused) {
    if (!open_gpu()) return;
    const uniqd_array steps = device_steps(PLAIN, SMALL), host = host_steps(SMALL);
    uniqd_array skewed = uniqd_subarray(steps, 0, 9);
    skewed.offset = 2;
    const uniqd_operation count = UNIQD_OP_COUNT, unique = UNIQD_OP_UNIQUE, equal = UNIQD_OP_EQUAL;
    REFUSED_JOB("input is in host memory", .operation = count, .input = host);
    REFUSED_JOB("other is in host memory", .operation = equal, .input = steps, .other = host);
    REFUSED_JOB("output is in host memory", .operation = unique, .input = steps, .output = host);
    REFUSED_JOB("no device array", .operation = count, .input = uniqd_subarray(host, 0, 0));
    REFUSED_JOB("in place", .operation = unique, .input = steps, .output = steps);
    REFUSED_JOB("other has 999", .operation = equal, .input = steps,
                .other = uniqd_subarray(steps, 1, SMALL));
    REFUSED_JOB("not aligned for i32", .operation = count, .input = skewed);
    REFUSED_JOB("UNIQD_NO_STREAM", .operation = count,
                .input = uniqd_on_device(steps, UNIQD_NO_STREAM));
    REFUSED_JOB("timeout", .operation = count, .input = steps, .timeout_us = 1000000);
    REFUSED_JOB("should_stop", .operation = count, .input = steps,
                .should_stop = stop_at_the_third);
    for (uniqd_place on = UNIQD_ON_GPU; on <= UNIQD_ON_CALLER; on++)
        REFUSED_JOB(uniqd_place_name(on), .operation = count, .input = steps, .on = on);
    expect_runs(client, steps);
    free(host.data);
}
END_TEST

START_TEST(mistakes_are_refused) {
    if (!open_gpu()) return;
    const struct probe probe = probe_new(LISTING, SMALL, NULL);
    uniqd_job job = probe.job;
    int64_t on_host;
    REFUSED(NULL, NULL, "job");
    REFUSED(&job, &UNIQD_DEVICE_RESULT(.count = &on_host), "count");
    REFUSED(&job, &UNIQD_DEVICE_RESULT(.nans = (void *)((char *)probe.count + 1)), "not aligned");
    REFUSED(&job, &(uniqd_device_result){.count = probe.count}, "size");
    job.allocator = &(uniqd_allocator){0};
    REFUSED(&job, NULL, "allocator");
    job = count_runs(probe.job.input);
    job.input.length = GIB;
    REFUSED(&job, NULL, "of a CUDA allocation");
    job.input = uniqd_on_device(UNIQD_VIEW(&on_host, 1), NULL);
    REFUSED(&job, NULL, "no CUDA memory");
    probe_try(&probe);
}
END_TEST

START_TEST(a_clients_place_counts_but_not_its_timeout) {
    if (!open_gpu()) return;
    const struct probe probe = probe_new(REDUCTION, SMALL, NULL);
    uniqd_close(client);
    client = connect_with(OPTIONS(.address = "embedded", .on = UNIQD_ON_CALLER));
    EXPECT(probe_enqueue(&probe), UNIQD_E_INVALID, "not caller");
    uniqd_close(client);
    client = connect_with(OPTIONS(.address = "embedded", .timeout_us = 1));
    MUST(probe_enqueue(&probe));
    probe_expect(&probe, NULL);
}
END_TEST

START_TEST(a_result_from_another_header_is_read_as_far_as_its_size) {
    if (!open_gpu()) return;
    const struct probe probe = probe_new(REDUCTION, SMALL, NULL);
    struct {
        uniqd_device_result result;
        uint64_t new_field;
    } given = {{sizeof given, .count = probe.count}, 1};
    REFUSED(&probe.job, &given.result, "does not know");
    given.result.size = offsetof(uniqd_device_result, index);
    given.result.index = (int64_t *)&given;
    MUST(uniqd_enqueue(client, &probe.job, &given.result, &err));
    probe_expect(&probe, NULL);
}
END_TEST

#define WHOLE(n)                                                                                   \
    {                                                                                              \
        UNIQD_SIGNED, { .i = (n) }                                                                 \
    }
#define REAL(n)                                                                                    \
    {                                                                                              \
        UNIQD_REAL, { .f = (n) }                                                                   \
    }

static const struct fill {
    uniqd_type type;
    uniqd_scalar value;
    uint64_t bits, ignored_bits;
    const char *refusal;
} fills[] = {
    {UNIQD_I8, WHOLE(-128), .bits = 0x80},
    {UNIQD_I8, WHOLE(128), .refusal = "i8 cannot hold"},
    {UNIQD_U32, WHOLE(-1), .refusal = "u32 cannot hold"},
    {UNIQD_I64, {UNIQD_UNSIGNED, {.u = UINT64_MAX}}, .refusal = "i64 cannot hold"},
    {UNIQD_I32, REAL(3), .bits = 3},
    {UNIQD_I32, REAL(0.5), .refusal = "i32 cannot hold"},
    {UNIQD_I32, REAL(NAN), .refusal = "i32 cannot hold"},
    {UNIQD_BOOL, WHOLE(1), .bits = 1},
    {UNIQD_BOOL, WHOLE(2), .refusal = "bool cannot hold"},
    {UNIQD_F32, REAL(0.1), .bits = 0x3dcccccd},
    {UNIQD_F32, REAL(-0.0), .bits = 0x80000000},
    {UNIQD_F32, REAL(NAN), .bits = 0x7fc00000, .ignored_bits = 0x803fffff},
    {UNIQD_F16, WHOLE(2049), .bits = 0x6800},
    {UNIQD_F16, REAL(-INFINITY), .bits = 0xfc00},
    {UNIQD_F16, REAL(1e6), .refusal = "f16 cannot hold"},
    {UNIQD_TIME, REAL(NAN), .bits = UINT64_C(1) << 63},
    {UNIQD_DURATION, WHOLE(UNIQD_NAT), .bits = UINT64_C(1) << 63},
    {UNIQD_TIME, WHOLE(7), .bits = 7},
    {UNIQD_RECORD, WHOLE(0), .bits = 0},
    {UNIQD_RECORD, WHOLE(1), .refusal = "must be 0"},
};

/* Nothing is selected from zeros, so the one element of output, or of carried, is padding. */
static void try_fill(const struct fill *fill, bool is_carried, void *zeros, void *padded) {
    static const uniqd_record three_bytes = {.size = 3};
    uniqd_array source = uniqd_on_device(uniqd_view(fill->type, zeros, 1), NULL);
    source.record = fill->type == UNIQD_RECORD ? &three_bytes : NULL;
    uniqd_array target = source;
    target.data = padded;
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_SELECT,
                              .input = uniqd_on_device(uniqd_view(UNIQD_U8, zeros, 1), NULL));
    *(is_carried ? &job.carry : &job.input) = source;
    *(is_carried ? &job.carried : &job.output) = target;
    uniqd_device_result result = UNIQD_DEVICE_RESULT();
    *(is_carried ? &result.carried_fill_value : &result.fill_value) = fill->value;
    if (fill->refusal) {
        REFUSED(&job, &result, fill->refusal);
        ck_assert(after_prefix(err.message, is_carried ? "carried_fill_value" : "fill_value"));
        return;
    }
    uint64_t bits = 0;
    CUDA(fill_bytes(padded, 0x11, sizeof bits, NULL));
    MUST(uniqd_enqueue(client, &job, &result, &err));
    device_copy(&bits, padded, uniqd_element_size(target), NULL);
    ck_assert_msg((bits & ~fill->ignored_bits) == fill->bits, "fill %td gave %zx", fill - fills,
                  bits);
}

START_TEST(a_fill_value_is_rounded_for_a_float_and_else_exact) {
    if (!open_gpu()) return;
    void *zeros = device_steps(PLAIN, STEP).data, *padded = device_alloc(PLAIN, sizeof(uint64_t));
    for (const struct fill *fill = fills; fill < fills + COUNT_OF(fills); fill++) {
        if (fill->type != UNIQD_RECORD) try_fill(fill, false, zeros, padded);
        try_fill(fill, true, zeros, padded);
    }
}
END_TEST

void add_enqueue_tests(TCase *tcase, bool is_on_gpu) {
    tcase_add_test(tcase, a_job_that_would_have_to_wait_is_refused);
    tcase_add_test(tcase, mistakes_are_refused);
    tcase_add_test(tcase, a_clients_place_counts_but_not_its_timeout);
    tcase_add_test(tcase, a_result_from_another_header_is_read_as_far_as_its_size);
    tcase_add_test(tcase, a_fill_value_is_rounded_for_a_float_and_else_exact);
}
