/* What a program that was built against another version of the headers can rely on. */
#include "tests/client/cases.h"
#include "tests/client/fixture.h"

#define SIZE(type, bytes)                                                                          \
    { "the size of " #type, sizeof(type), bytes }
#define AT(type, field, bytes)                                                                     \
    { #type "." #field, offsetof(type, field), bytes }

/* The layout of libuniqd.so.1 on LP64. Rows are added; to change one takes a new soname. What
 * begins with its size may lengthen, as may a uniqd_named, which the library allocates. */
static const struct {
    const char *name;
    size_t got, want;
} layout[] = {
    /* clang-format off */
    SIZE(uniqd_error, 256), AT(uniqd_error, message, 0),

    SIZE(uniqd_field, 24), AT(uniqd_field, name, 0), AT(uniqd_field, type, 8),
    AT(uniqd_field, offset, 12), AT(uniqd_field, count, 16),

    SIZE(uniqd_record, 16), AT(uniqd_record, size, 0), AT(uniqd_record, field_count, 4),
    AT(uniqd_record, fields, 8),

    SIZE(uniqd_reference, 32), AT(uniqd_reference, name, 0), AT(uniqd_reference, member, 8),
    AT(uniqd_reference, form, 16), AT(uniqd_reference, version, 24),

    SIZE(uniqd_array, 80), AT(uniqd_array, type, 0), AT(uniqd_array, length, 8),
    AT(uniqd_array, data, 16), AT(uniqd_array, handle, 24), AT(uniqd_array, offset, 32),
    AT(uniqd_array, stride, 40), AT(uniqd_array, record, 48), AT(uniqd_array, named, 56),
    AT(uniqd_array, stream, 64), AT(uniqd_array, children, 72),

    SIZE(uniqd_member, 120), AT(uniqd_member, name, 0), AT(uniqd_member, array, 8),
    AT(uniqd_member, shape, 88), AT(uniqd_member, rank, 96), AT(uniqd_member, note, 104),
    AT(uniqd_member, units, 112),

    SIZE(uniqd_time_unit, 12), AT(uniqd_time_unit, base, 0), AT(uniqd_time_unit, multiple, 4),
    AT(uniqd_time_unit, has_zone, 8),

    SIZE(uniqd_column, 248), AT(uniqd_column, name, 0), AT(uniqd_column, values, 8),
    AT(uniqd_column, offsets, 88), AT(uniqd_column, missing, 168),

    SIZE(uniqd_scalar, 16), AT(uniqd_scalar, kind, 0), AT(uniqd_scalar, as, 8),

    SIZE(uniqd_predicate, 48), AT(uniqd_predicate, comparison, 0), AT(uniqd_predicate, value, 8),
    AT(uniqd_predicate, text, 24), AT(uniqd_predicate, parameters, 32),
    AT(uniqd_predicate, parameter_count, 40),

    AT(uniqd_job, size, 0), AT(uniqd_job, operation, 8), AT(uniqd_job, input, 16),
    AT(uniqd_job, other, 96), AT(uniqd_job, predicate, 176), AT(uniqd_job, equality, 224),
    AT(uniqd_job, on, 228), AT(uniqd_job, rtol, 232), AT(uniqd_job, atol, 240),
    AT(uniqd_job, min_length, 248), AT(uniqd_job, output, 256), AT(uniqd_job, carry, 336),
    AT(uniqd_job, carried, 416), AT(uniqd_job, counts, 496), AT(uniqd_job, indices, 576),
    AT(uniqd_job, inverse, 656), AT(uniqd_job, row_length, 736), AT(uniqd_job, offsets, 744),
    AT(uniqd_job, output_offsets, 824), AT(uniqd_job, row_counts, 904),
    AT(uniqd_job, row_indices, 984), AT(uniqd_job, row_equal, 1064),
    AT(uniqd_job, timeout_us, 1144), AT(uniqd_job, should_stop, 1152),
    AT(uniqd_job, stop_context, 1160), AT(uniqd_job, allocator, 1168),
    AT(uniqd_job, nosync, 1176), AT(uniqd_job, unsorted, 1177), AT(uniqd_job, min_count, 1184), AT(uniqd_job, set, 1192),
    AT(uniqd_job, invert, 1272), AT(uniqd_job, mask, 1280), AT(uniqd_job, bins, 1360),
    AT(uniqd_job, whole_rows, 1368), AT(uniqd_job, results, 1376),

    SIZE(uniqd_allocator, 24), AT(uniqd_allocator, allocate, 0), AT(uniqd_allocator, release, 8),
    AT(uniqd_allocator, context, 16),

    AT(uniqd_device_result, size, 0), AT(uniqd_device_result, count, 8),
    AT(uniqd_device_result, index, 16), AT(uniqd_device_result, found, 24),
    AT(uniqd_device_result, equal, 32), AT(uniqd_device_result, max_abs, 40),
    AT(uniqd_device_result, max_rel, 48), AT(uniqd_device_result, max_abs_index, 56),
    AT(uniqd_device_result, max_rel_index, 64), AT(uniqd_device_result, nans, 72),
    AT(uniqd_device_result, fill_value, 80), AT(uniqd_device_result, carried_fill_value, 96),
    AT(uniqd_device_result, skips_padding, 112), AT(uniqd_device_result, finite, 120),
    AT(uniqd_device_result, mean_abs, 128), AT(uniqd_device_result, rmse, 136),
    AT(uniqd_device_result, rel_l2, 144), AT(uniqd_device_result, cosine, 152),
    AT(uniqd_device_result, input_rms, 160), AT(uniqd_device_result, other_rms, 168),
    AT(uniqd_device_result, max_ulps, 176),

    AT(uniqd_options, size, 0), AT(uniqd_options, address, 8), AT(uniqd_options, token, 16),
    AT(uniqd_options, on, 24), AT(uniqd_options, timeout_us, 32), AT(uniqd_options, ca_file, 40),

    SIZE(uniqd_result, 192), AT(uniqd_result, count, 0), AT(uniqd_result, index, 8),
    AT(uniqd_result, found, 16), AT(uniqd_result, equal, 17), AT(uniqd_result, ran_on, 20),
    AT(uniqd_result, gpu, 24), AT(uniqd_result, max_abs, 32), AT(uniqd_result, max_rel, 40),
    AT(uniqd_result, max_abs_index, 48), AT(uniqd_result, max_rel_index, 56),
    AT(uniqd_result, nans, 64), AT(uniqd_result, finite, 72), AT(uniqd_result, mean_abs, 80),
    AT(uniqd_result, rmse, 88), AT(uniqd_result, rel_l2, 96), AT(uniqd_result, cosine, 104),
    AT(uniqd_result, input_rms, 112), AT(uniqd_result, other_rms, 120),
    AT(uniqd_result, max_ulps, 128),

    SIZE(uniqd_completion, 496), AT(uniqd_completion, ticket, 0), AT(uniqd_completion, status, 8),
    AT(uniqd_completion, result, 16), AT(uniqd_completion, error, 208),

    SIZE(uniqd_entry, 512), AT(uniqd_entry, name, 0), AT(uniqd_entry, owner, 121),
    AT(uniqd_entry, uid, 188), AT(uniqd_entry, is_public, 192), AT(uniqd_entry, member_count, 196),
    AT(uniqd_entry, bytes, 200), AT(uniqd_entry, stored_at, 208), AT(uniqd_entry, version, 216),
    AT(uniqd_entry, damage, 224),

    AT(uniqd_named, entry, 0), AT(uniqd_named, members, 512),

    SIZE(uniqd_listing, 64), AT(uniqd_listing, count, 0), AT(uniqd_listing, entries, 8),
    AT(uniqd_listing, other_arrays, 16), AT(uniqd_listing, other_bytes, 24),

    SIZE(uniqd_job_entry, 88), AT(uniqd_job_entry, id, 0), AT(uniqd_job_entry, operation, 8),
    AT(uniqd_job_entry, uid, 12), AT(uniqd_job_entry, pid, 16), AT(uniqd_job_entry, place, 20),
    AT(uniqd_job_entry, gpu, 24), AT(uniqd_job_entry, state, 28), AT(uniqd_job_entry, age_us, 32),
    AT(uniqd_job_entry, done, 40), AT(uniqd_job_entry, total, 48),

    SIZE(uniqd_job_listing, 64), AT(uniqd_job_listing, count, 0), AT(uniqd_job_listing, entries, 8),
    AT(uniqd_job_listing, other_jobs, 16), AT(uniqd_job_listing, other_running, 24),

    SIZE(uniqd_usage, 264), AT(uniqd_usage, uid, 0), AT(uniqd_usage, used, 8),
    AT(uniqd_usage, limit, 136),

    SIZE(uniqd_device_report, 224), AT(uniqd_device_report, place, 0),
    AT(uniqd_device_report, gpu, 4), AT(uniqd_device_report, name, 8),
    AT(uniqd_device_report, lanes, 104), AT(uniqd_device_report, memory_used, 112),
    AT(uniqd_device_report, memory_limit, 120), AT(uniqd_device_report, jobs_done, 128),
    AT(uniqd_device_report, memory_cached, 136), AT(uniqd_device_report, memory_pinned, 144),
    AT(uniqd_device_report, jobs_queued, 152), AT(uniqd_device_report, is_released, 160),
    AT(uniqd_device_report, is_shared, 164),

    SIZE(uniqd_report, 21440), AT(uniqd_report, version, 0), AT(uniqd_report, pid, 32),
    AT(uniqd_report, uptime_s, 40), AT(uniqd_report, connections, 48), AT(uniqd_report, arrays, 56),
    AT(uniqd_report, jobs_active, 64), AT(uniqd_report, no_gpu_reason, 72),
    AT(uniqd_report, device_count, 328), AT(uniqd_report, devices, 336),
    AT(uniqd_report, user_count, 4144), AT(uniqd_report, users, 4152),
    AT(uniqd_report, others, 21048),
    /* clang-format on */
};

_Static_assert((int)UNIQD_RESOURCE_COUNT <= (int)UNIQD_MAX_RESOURCES, "uniqd_usage is full");

START_TEST(no_field_has_moved) {
    for (size_t i = 0; i < COUNT_OF(layout); i++)
        ck_assert_msg(layout[i].got == layout[i].want, "%s is %zu, not %zu", layout[i].name,
                      layout[i].got, layout[i].want);
}
END_TEST

START_TEST(a_job_from_a_newer_header_runs_unless_it_sets_a_new_field) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    struct {
        uniqd_job job;
        uint64_t new_field;
    } newer = {count_runs(uniqd_view(UNIQD_U8, "aab", 3)), 0};
    newer.job.size = sizeof newer;
    uniqd_result result;
    MUST(uniqd_run(fixture.client, &newer.job, &result, &err));
    ck_assert_uint_eq(result.count, 2);
    newer.new_field = 1;
    EXPECT(uniqd_run(fixture.client, &newer.job, &result, &err), UNIQD_E_INVALID, "does not know");
    fixture_close(fixture);
}
END_TEST

START_TEST(a_job_from_an_older_header_is_read_no_further_than_its_size) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    uniqd_job job = uniqd_make_job(UNIQD_OP_UNIQUE_COUNT, uniqd_view(UNIQD_U8, "aab", 3));
    job.size = offsetof(uniqd_job, row_length);
    memset((char *)&job + job.size, 0xff, sizeof job - job.size);
    uniqd_result result;
    MUST(uniqd_run(fixture.client, &job, &result, &err));
    ck_assert_uint_eq(result.count, 2);
    job.operation = UNIQD_OP_DISTINCT; /* whose capacity depends on its rows */
    ck_assert_uint_eq(uniqd_output_capacity(fixture.client, &job, 1), 3);
    job.size = 0;
    ck_assert_uint_eq(uniqd_output_capacity(fixture.client, &job, 1), 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(options_from_a_newer_header_connect_unless_they_set_a_new_field) {
    struct {
        uniqd_options options;
        uint64_t new_field;
    } newer = {{sizeof newer, .address = "embedded"}, 0};
    uniqd_client *client;
    MUST(uniqd_connect(&newer.options, &client, &err));
    uniqd_close(client);
    newer.new_field = 1;
    EXPECT(uniqd_connect(&newer.options, &client, &err), UNIQD_E_INVALID, "does not know");
}
END_TEST

START_TEST(an_array_of_numbers_with_children_is_refused) {
    const struct client_fixture fixture = fixture_open(_i);
    uniqd_client *client = fixture.client;
    const uniqd_array plain = uniqd_view(UNIQD_U8, "aab", 3);
    uniqd_array newer = uniqd_view(UNIQD_U8, (char[]){"xyz"}, 3), out;
    newer.children = &plain;
    const uniqd_job job = count_runs(uniqd_subarray(newer, 1, 2));
    uniqd_result result;
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID, "input is made of other");
    EXPECT(uniqd_submit(client, &job, NULL, &err), UNIQD_E_INVALID, "input is made of other");
    EXPECT(uniqd_copy(client, plain, newer, &err), UNIQD_E_INVALID, "output is made of other");
    ck_assert_str_eq(newer.data, "xyz");
    EXPECT(uniqd_upload(client, newer, UNIQD_ON_AUTO, &out, &err), UNIQD_E_INVALID,
           "made of other");
    EXPECT(uniqd_put(client, "a", newer, UNIQD_PRIVATE, &err), UNIQD_E_INVALID, "made of other");
    ck_assert_uint_eq(uniqd_output_capacity(client, &job, 1), 0);
    fixture_close(fixture);
}
END_TEST

#define EXPECT_ZERO(words)                                                                         \
    for (size_t i = 0; i < COUNT_OF(words); i++) ck_assert_uint_eq((words)[i], 0)

/* So a newer program can tell a field that this library does not fill. */
START_TEST(reserved_words_come_back_zero) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_job job = count_runs(uniqd_view(UNIQD_U8, "aab", 3));
    struct {
        uniqd_result result;
        uniqd_completion completion;
        uniqd_report report;
    } got;
    memset(&got, 0xff, sizeof got);
    MUST(uniqd_run(fixture.client, &job, &got.result, &err));
    submit(fixture.client, job);
    MUST(uniqd_collect(fixture.client, -1, &got.completion, &err));
    MUST(uniqd_get_report(fixture.client, &got.report, &err));
    EXPECT_ZERO(got.result.reserved);
    EXPECT_ZERO(got.completion.reserved);
    EXPECT_ZERO(got.completion.result.reserved);
    EXPECT_ZERO(got.report.reserved);
    EXPECT_ZERO(got.report.devices[0].reserved);
    fixture_close(fixture);
}
END_TEST

void add_abi_tests(TCase *tcase) {
    tcase_add_test(tcase, no_field_has_moved);
    tcase_add_test(tcase, a_job_from_a_newer_header_runs_unless_it_sets_a_new_field);
    tcase_add_test(tcase, a_job_from_an_older_header_is_read_no_further_than_its_size);
    tcase_add_test(tcase, options_from_a_newer_header_connect_unless_they_set_a_new_field);
    tcase_add_loop_test(tcase, an_array_of_numbers_with_children_is_refused, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, reserved_words_come_back_zero, 0, ALL_TRANSPORTS);
}
