/* Arrays of structs. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fields.h"
#include "tests/client/fixture.h"

START_TEST(the_macro_describes_a_struct_in_c_and_in_cpp) {
    const uniqd_field want[] = {{"flag", UNIQD_BOOL, 0, 0},  {"bytes", UNIQD_U8, 1, 3},
                                {"one", UNIQD_I16, 4, 1},    {"slope", UNIQD_I32, 8, 0},
                                {"fixed", UNIQD_U32, 12, 0}, {"big", UNIQD_I64, 16, 0},
                                {"at.y", UNIQD_F32, 28, 0},  {"pair", UNIQD_F64, 32, 2}};
    const uniqd_record *record = _i ? sample_record_from_cpp() : &sample_record;
    ck_assert_uint_eq(record->size, sizeof(struct sample_struct));
    ck_assert_uint_eq(record->field_count, COUNT_OF(want));
    for (size_t i = 0; i < COUNT_OF(want); i++) {
        const uniqd_field *got = &record->fields[i];
        ck_assert_str_eq(got->name, want[i].name);
        ck_assert_msg(got->type == want[i].type && got->offset == want[i].offset &&
                          got->count == want[i].count,
                      "%s: %u of type %d at %u", got->name, got->count, got->type, got->offset);
    }
}
END_TEST

/* Twelve bytes, so that no chunk holds a whole number of them. */
struct sensor_reading {
    uint8_t kind;
    int32_t step;
    uint32_t serial; /* not a field */
};
UNIQD_DEFINE_RECORD(reading_record, struct sensor_reading, kind, step);

static uniqd_array host_readings(const uniqd_record *record, uint64_t length) {
    struct sensor_reading *readings = test_alloc(length * sizeof *readings);
    for (uint32_t i = 0; i < length; i++)
        readings[i] = (struct sensor_reading){1, (int32_t)(i / STEP), i};
    return uniqd_view_records(record, readings, length);
}

static void expect_firsts(uniqd_array array, uint64_t count) {
    const struct sensor_reading *readings = array.data;
    uint64_t i = 0;
    while (i < count && readings[i].step == (int32_t)i && readings[i].serial == i * STEP) i++;
    ck_assert_uint_eq(i, count);
}

START_TEST(records_live_in_every_kind_of_array) {
    const struct client_fixture fixture = fixture_open(_i / 2);
    const uniqd_array host = host_readings(&reading_record, _i % 2 ? LARGE : SMALL);
    uniqd_array kinds[3] = {[2] = host};
    MUST(uniqd_upload(fixture.client, host, UNIQD_ON_AUTO, &kinds[0], &err));
    MUST(uniqd_alloc_shared_like(fixture.client, host, &kinds[1], &err));
    MUST(uniqd_copy(fixture.client, kinds[0], kinds[1], &err));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        uniqd_result result;
        ck_assert_uint_eq(uniqd_element_size(kinds[i]), sizeof(struct sensor_reading));
        MUST(uniqd_find_if(fixture.client, uniqd_subarray(kinds[i], 3, host.length),
                           uniqd_where("x.step == 5"), &result, &err));
        ck_assert_uint_eq(result.index, 5 * STEP - 3);
        MUST(uniqd_unique(fixture.client, kinds[i], &result, &err));
        ck_assert_uint_eq(result.count, host.length / STEP);
        const uniqd_array back = uniqd_view_records(
            &reading_record, test_alloc(result.count * sizeof(struct sensor_reading)),
            result.count);
        MUST(uniqd_copy(fixture.client, uniqd_subarray(kinds[i], 0, result.count), back, &err));
        expect_firsts(back, result.count);
        free(back.data);
    }
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_submitted_job_needs_only_its_arrays) {
    const struct client_fixture fixture = fixture_open(_i / 2);
    struct description {
        uniqd_record record;
        uniqd_field fields[2];
        char text[32];
        uniqd_scalar zero;
    } *description = test_alloc(sizeof *description);
    *description = (struct description){reading_record,
                                        {reading_record.fields[0], reading_record.fields[1]},
                                        "a - b == $0",
                                        uniqd_int(0)};
    description->record.fields = description->fields;
    const uniqd_array keys = host_steps(_i % 2 ? LARGE : SMALL);
    const uniqd_array values = host_readings(&description->record, keys.length);
    submit(fixture.client,
           UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = keys, .output = keys, .carry = values,
                     .carried = values,
                     .predicate = uniqd_where_with(description->text, &description->zero, 1)));
    explicit_bzero(description, sizeof *description);
    free(description);
    const uniqd_completion done = collect(fixture.client);
    MUST(done.status);
    ck_assert_uint_eq(done.result.count, keys.length / STEP);
    expect_steps(keys, done.result.count, 1);
    expect_firsts(values, done.result.count);
    free(keys.data);
    free(values.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(the_largest_layouts_fit_a_message) {
    const struct client_fixture fixture = fixture_open(_i);
    static char names[UNIQD_MAX_FIELDS][UNIQD_MAX_FIELD_NAME + 1], text[UNIQD_MAX_TEXT + 1];
    static uniqd_field fields[UNIQD_MAX_FIELDS];
    static uint32_t a[2][UNIQD_MAX_FIELDS],
        b[2][UNIQD_MAX_FIELDS] = {[1][UNIQD_MAX_FIELDS - 1] = 1};
    uniqd_scalar parameters[UNIQD_MAX_PARAMETERS];
    for (unsigned i = 0; i < UNIQD_MAX_FIELDS; i++) {
        snprintf(names[i], sizeof names[i], "f%0*u", UNIQD_MAX_FIELD_NAME - 1, i);
        fields[i] = (uniqd_field){names[i], UNIQD_U32, i * sizeof(uint32_t), 0};
        parameters[i % UNIQD_MAX_PARAMETERS] = uniqd_uint(UINT64_MAX);
    }
    const char *last = names[UNIQD_MAX_FIELDS - 1];
    memset(text, ' ', UNIQD_MAX_TEXT);
    text[sprintf(text, "a.%s == b.%s", last, last)] = ' ';
    const uniqd_record record = {sizeof *a, UNIQD_MAX_FIELDS, fields};
    uniqd_result result;
    MUST(uniqd_mismatch_if(
        fixture.client, uniqd_view_records(&record, a, 2), uniqd_view_records(&record, b, 2),
        uniqd_where_with(text, parameters, UNIQD_MAX_PARAMETERS), &result, &err));
    ck_assert(result.found && result.index == 1);
    fixture_close(fixture);
}
END_TEST

void add_record_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, the_macro_describes_a_struct_in_c_and_in_cpp, 0, 2);
    tcase_add_loop_test(tcase, records_live_in_every_kind_of_array, 0, 2 * ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_submitted_job_needs_only_its_arrays, 0, 2 * ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, the_largest_layouts_fit_a_message, 0, ALL_TRANSPORTS);
}
